"""A stock MaskablePPO of Stable-Baselines3, with its defaults but for the batch sizes."""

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
envs = PatienceVecEnv("KlondikeDraw3", 64, stall_limit=12)
seed = args.seed * envs.num_envs  # since game i deals from seed + i
model = MaskablePPO("MlpPolicy", envs, n_steps=128, batch_size=512, seed=seed)
while run.steps < run.budget:
    model.learn(1, reset_num_timesteps=False)  # one rollout and its update
    run.steps = model.num_timesteps  # the env is not the run's own, so it cannot count them
    if run.validation_is_due:
        model.save(f"{out}/model.zip")
        print(run.validate(f"sb3:{out}/model.zip"))
print(run.score(f"sb3:{out}/model.zip", games=args.games))
