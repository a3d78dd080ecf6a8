"""PPO in plain PyTorch on the raw cards: a template for your own algorithm.

If the job is pre-empted, start it again: it goes on from its checkpoint.
"""

import argparse
from pathlib import Path

import torch
from torch.distributions import Categorical

from kabale_agents.cards import CardNetwork
from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()

ENVS = 512  # games side by side
LENGTH = 32  # steps of each game between two updates
BATCH = 512
GAMMA = 0.998
LAMBDA = 0.85
CLIP = 0.2


class Network(CardNetwork):
    """With these two methods it is also an agent, which plays its likeliest move."""

    def reset_batch(self, seeds):
        """It remembers nothing."""

    @torch.no_grad()
    def act_batch(self, observations, masks, games):
        logits, _ = self(torch.tensor(observations), torch.tensor(masks))
        return logits.argmax(dim=1)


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
        rewards = torch.tensor(rewards).float()
        goes_on = torch.tensor(~ended)
        steps.append((*state, actions, policy.log_prob(actions), values, rewards, goes_on))
        state = state_of(observations, info)
    columns = [torch.stack(column) for column in zip(*steps, strict=True)]
    observations, masks, actions, log_probs, values, rewards, goes_on = columns

    advantages = torch.zeros_like(values)
    advantage = 0
    _, next_values = network(*state)
    for step in reversed(range(LENGTH)):
        future = GAMMA * goes_on[step] * (next_values + LAMBDA * advantage)
        advantage = rewards[step] + future - values[step]
        advantages[step] = advantage
        next_values = values[step]
    samples = (observations, masks, actions, log_probs, advantages, advantages + values)
    return state, [column.flatten(0, 1) for column in samples]


def loss_of(network, entropy_weight, samples):
    observations, masks, actions, old_log_probs, advantages, returns = samples
    logits, values = network(observations, masks)
    policy = Categorical(logits=logits, validate_args=False)
    ratio = (policy.log_prob(actions) - old_log_probs).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return (3 * (values - returns) ** 2 - gain - entropy_weight * policy.entropy()).mean()


out = Path(f"runs/ppo/seed-{args.seed}")
run = TrainingRun("KlondikeDraw3", out, seed=args.seed, budget=args.steps, resume=True)
envs = run.make_envs(ENVS, autoreset_mode="SameStep", stall_limit=12)
torch.manual_seed(args.seed)
network = Network("klondike")
optimizer = torch.optim.Adam(network.parameters(), eps=1e-5)

# The run keeps its own steps, clock and curve. The weights are yours to keep.
checkpoint = out / "checkpoint.pt"
if checkpoint.exists():
    saved = torch.load(checkpoint)
    network.load_state_dict(saved["network"])
    optimizer.load_state_dict(saved["optimizer"])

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
    draft = out / "checkpoint.tmp"  # so that a kill cannot leave half a checkpoint
    torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict()}, draft)
    draft.replace(checkpoint)
    if run.validation_is_due:
        print(run.validate(network))
print(run.score(network, games=args.games))
