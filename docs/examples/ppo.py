"""PPO in plain PyTorch on the raw cards, and then its official score."""

import argparse

import gymnasium as gym
import torch
from torch.distributions import Categorical

from kabale_agents.cards import CardNetwork
from kabale_training import benchmark

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("steps", type=int, nargs="?", default=1_000_000)
parser.add_argument("--open-critic", action="store_true", help="the critic sees the hidden cards")
parser.add_argument("--games", type=int, default=2000, help="games to score at the end")
args = parser.parse_args()
GAMES, LENGTH, BATCH = 512, 32, 512  # games side by side, steps of each per update, minibatch
GAMMA, LAMBDA, CLIP = 0.998, 0.85, 0.2


class ActorCritic(torch.nn.Module):
    """The open critic only adds to the value, so the policy never sees a hidden card."""

    def __init__(self):
        super().__init__()
        self.actor = CardNetwork("klondike")
        self.open_critic = CardNetwork("klondike") if args.open_critic else None

    def forward(self, observations, masks, open_observations=None):
        logits, values = self.actor(observations, masks)
        if self.open_critic is not None:
            values = values + self.open_critic(open_observations, masks)[1]
        return logits, values


def state_of(envs, observations, info):
    """The network's inputs."""
    inputs = [observations, info["action_mask"]]
    if args.open_critic:
        inputs.append(envs.snapshot().open_observations)
    return [torch.tensor(array) for array in inputs]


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
        state = state_of(envs, observations, info)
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


class Player:
    direct = True  # it learnt with direct moves, so it plays behind the adapter

    def __init__(self, network):
        self.network = network

    def reset_batch(self, seeds):
        """It remembers nothing."""

    @torch.no_grad()
    def act_batch(self, observations, masks, games):
        return self.network(torch.tensor(observations), torch.tensor(masks))[0].argmax(dim=1)


torch.manual_seed(0)
options = {"stock": "direct", "prune": True, "stall_limit": 12, "illegal": "raise"}
envs = gym.make_vec("kabale_env:Klondike-v0", GAMES, autoreset_mode="SameStep", **options)
network = ActorCritic()
optimiser = torch.optim.Adam(network.parameters(), eps=1e-5)

state = state_of(envs, *envs.reset(seed=0))
for done in range(0, args.steps, GAMES * LENGTH):
    left = 1 - done / args.steps
    optimiser.param_groups[0]["lr"] = 0.005 * left
    state, samples = rollout(network, envs, state)
    for batch in torch.randperm(GAMES * LENGTH).split(BATCH):
        optimiser.zero_grad()
        loss_of(network, 0.03 * left, [column[batch] for column in samples]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
    print(f"{done + GAMES * LENGTH:,} steps", end="\r")

print(benchmark("klondike", {"greedy": "greedy", "mine": Player(network.actor)}, games=args.games))
