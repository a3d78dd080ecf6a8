"""Stable-Baselines3's MaskablePPO with its default settings, as a recorded run."""

import argparse

from sb3_contrib import MaskablePPO

from kabale_env.sb3 import PatienceVecEnv
from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()

out = f"runs/sb3/seed-{args.seed}"
run = TrainingRun("KlondikeDraw3", out, seed=args.seed, budget=args.steps)
envs = PatienceVecEnv("KlondikeDraw3", 16, stall_limit=12)
model = MaskablePPO("MlpPolicy", envs, seed=args.seed * 16)  # game i deals from seed + i
while run.steps < run.budget:
    model.learn(1, reset_num_timesteps=False)  # one rollout and its update
    run.steps = model.num_timesteps  # the env is not the run's own, so it cannot count them
    if run.validation_is_due:
        model.save(f"{out}/model.zip")
        print(run.validate(f"sb3:{out}/model.zip"))
print(run.score(f"sb3:{out}/model.zip", games=args.games))
