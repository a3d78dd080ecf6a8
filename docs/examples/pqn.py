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
ENVS, LENGTH, BATCH, GAMMA, LAMBDA, RATE = 256, 16, 256, 0.95, 0.65, 1e-3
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


torch.manual_seed(args.seed)
hidden = (nn.Linear(282, 64), nn.LayerNorm(64), nn.ReLU(), nn.Linear(64, 64), nn.LayerNorm(64))
q = Q(*hidden, nn.ReLU(), nn.Linear(64, 157))
optimizer = torch.optim.RAdam(q.parameters())
observations, info = envs.reset()
while run.steps < run.budget:
    left, steps = 1 - run.steps / run.budget, []
    with torch.no_grad():
        for _ in range(LENGTH):
            seen = torch.tensor(observations), torch.tensor(info["action_mask"])
            values, explores = q(*seen), torch.rand(ENVS, 1) < max(5 * left - 4, 0.05)
            actions = torch.where(explores, torch.rand(ENVS, 157) + seen[1], values).argmax(dim=1)
            observations, rewards, ended, _, info = envs.step(actions.numpy())
            outcome = 10 * torch.tensor(rewards).float(), GAMMA * torch.tensor(~ended)
            steps.append([*seen, actions, values.amax(dim=1), *outcome])
        target = following = q(observations, info["action_mask"]).amax(dim=1)
        for step in reversed(steps):  # Q(λ) returns
            best, reward, discount = step[3:]
            target = reward + discount * (LAMBDA * target + (1 - LAMBDA) * following)
            step[3:], following = [target], best
    *seen, actions, targets = map(torch.cat, zip(*steps, strict=True))
    optimizer.param_groups[0]["lr"] = RATE * left
    for batch in torch.randperm(2 * len(actions)).remainder(len(actions)).split(BATCH):
        values = q(*(part[batch] for part in seen)).gather(1, actions[batch, None])[:, 0]
        optimizer.zero_grad()
        (values - targets[batch]).square().mean().backward()
        optimizer.step()
    if run.validation_is_due:
        print(run.validate(q))
print(run.score(q, games=args.games))
