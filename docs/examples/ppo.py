"""PPO in plain PyTorch on the raw cards: a template for your own algorithm."""

import argparse

import torch
from torch.distributions import Categorical

from kabale_agents.cards import CardNetwork
from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()
ENVS, LENGTH, BATCH = 512, 32, 512  # games side by side, steps of each per update, minibatch
GAMMA, LAMBDA, CLIP = 0.998, 0.85, 0.2


class Network(CardNetwork):
    """With these two methods it is also an agent, which plays its likeliest move."""

    def reset_batch(self, seeds):
        """It remembers nothing."""

    @torch.no_grad()
    def act_batch(self, observations, masks, games):
        return self(torch.tensor(observations), torch.tensor(masks))[0].argmax(dim=1)


def state_of(observations, info):
    return torch.tensor(observations), torch.tensor(info["action_mask"])


@torch.no_grad()
def rollout(network, envs, state):
    """Play on from `state`. Returns the new state, and the samples to learn from."""
    steps = []
    for _ in range(LENGTH):
        logits, values = network(*state)
        policy = Categorical(logits=logits, validate_args=False)
        actions = policy.sample()
        observations, rewards, ended, _, info = envs.step(actions.numpy())
        outcome = torch.tensor(rewards).float(), torch.tensor(~ended)
        steps.append((*state, actions, policy.log_prob(actions), values, *outcome))
        state = state_of(observations, info)
    *seen, values, rewards, goes_on = map(torch.stack, zip(*steps, strict=True))

    advantages, advantage, later = torch.zeros_like(values), 0, network(*state)[1]
    for step in reversed(range(LENGTH)):
        future = GAMMA * goes_on[step] * (later + LAMBDA * advantage)
        advantages[step] = advantage = rewards[step] + future - values[step]
        later = values[step]
    return state, [column.flatten(0, 1) for column in (*seen, advantages, advantages + values)]


def loss_of(network, entropy_weight, samples):
    *state, actions, before, advantages, returns = samples
    logits, values = network(*state)
    policy = Categorical(logits=logits, validate_args=False)
    ratio = (policy.log_prob(actions) - before).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return (3 * (values - returns) ** 2 - gain - entropy_weight * policy.entropy()).mean()


run = TrainingRun("KlondikeDraw3", f"runs/ppo/seed-{args.seed}", seed=args.seed, budget=args.steps)
envs = run.make_envs(ENVS, autoreset_mode="SameStep", stall_limit=12)
torch.manual_seed(args.seed)
network = Network("klondike")
optimizer = torch.optim.Adam(network.parameters(), eps=1e-5)

state = state_of(*envs.reset())
while run.steps < run.budget:
    left = 1 - run.steps / run.budget
    optimizer.param_groups[0]["lr"] = 0.005 * left
    state, samples = rollout(network, envs, state)
    for batch in torch.randperm(ENVS * LENGTH).split(BATCH):
        optimizer.zero_grad()
        loss_of(network, 0.03 * left, [column[batch] for column in samples]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
    if run.validation_is_due:
        print(run.validate(network))
print(run.score(network, games=args.games))
