"""PQN with masked actions (Gallici and others, 2024), in plain PyTorch."""

import argparse

import torch
from torch import nn

from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()

ENVS = 256  # games side by side
LENGTH = 16  # steps of each game between two updates
BATCH = 256
GAMMA = 0.95
LAMBDA = 0.65
RATE = 1e-3

run = TrainingRun("KlondikeDraw3", f"runs/pqn/seed-{args.seed}", seed=args.seed, budget=args.steps)
envs = run.make_envs(ENVS, autoreset_mode="SameStep", stall_limit=12)
scale = torch.tensor(envs.single_observation_space.high)


class Q(nn.Sequential):
    def forward(self, observations, masks):
        values = super().forward(torch.as_tensor(observations) / scale)
        return values.masked_fill(torch.as_tensor(masks) == 0, -1e8)

    def act_batch(self, observations, masks, games):
        return self(observations, masks).argmax(dim=1)

    def reset_batch(self, seeds):
        """It remembers nothing."""


@torch.no_grad()
def rollout(q, observations, masks, epsilon):
    """Play on. Returns the new observations and masks, and the samples with their Q(λ) targets."""
    taken = []
    outcomes = []
    for _ in range(LENGTH):
        values = q(observations, masks)
        explores = torch.rand(ENVS, 1) < epsilon
        noise = torch.rand(ENVS, 157) + masks  # highest for a random legal action
        actions = torch.where(explores, noise, values).argmax(dim=1)
        taken.append((observations, masks, actions))
        observations, rewards, ended, _, info = envs.step(actions.numpy())
        observations = torch.tensor(observations)
        masks = torch.tensor(info["action_mask"])
        rewards = 10 * torch.tensor(rewards).float()
        outcomes.append((values.amax(dim=1), rewards, GAMMA * torch.tensor(~ended)))

    next_value = q(observations, masks).amax(dim=1)
    target = next_value
    targets = []
    for value, rewards, discount in reversed(outcomes):
        target = rewards + discount * (LAMBDA * target + (1 - LAMBDA) * next_value)
        targets.insert(0, target)
        next_value = value
    samples = [torch.cat(column) for column in (*zip(*taken, strict=True), targets)]
    return observations, masks, samples


def update(q, optimizer, observations, masks, actions, targets):
    """Two passes over the samples."""
    for batch in torch.randperm(2 * len(actions)).remainder(len(actions)).split(BATCH):
        values = q(observations[batch], masks[batch]).gather(1, actions[batch, None])[:, 0]
        optimizer.zero_grad()
        (values - targets[batch]).square().mean().backward()
        optimizer.step()


torch.manual_seed(args.seed)
q = Q(
    nn.Linear(282, 64),
    nn.LayerNorm(64),
    nn.ReLU(),
    nn.Linear(64, 64),
    nn.LayerNorm(64),
    nn.ReLU(),
    nn.Linear(64, 157),
)
optimizer = torch.optim.RAdam(q.parameters())
observations, info = envs.reset()
observations = torch.tensor(observations)
masks = torch.tensor(info["action_mask"])
while run.steps < run.budget:
    left = 1 - run.steps / run.budget
    epsilon = max(5 * left - 4, 0.05)  # it falls from 1 in the first fifth of the run
    observations, masks, samples = rollout(q, observations, masks, epsilon)
    optimizer.param_groups[0]["lr"] = RATE * left
    update(q, optimizer, *samples)
    if run.validation_is_due:
        print(run.validate(q))
print(run.score(q, games=args.games))
