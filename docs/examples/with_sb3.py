"""A stock MaskablePPO of Stable-Baselines3, with its defaults but for the batch sizes."""

import argparse

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from kabale_env.sb3 import PatienceVecEnv
from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--task", default="KlondikeDraw3")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()

out = f"runs/sb3/seed-{args.seed}"
run = TrainingRun(args.task, out, seed=args.seed, budget=args.steps)
envs = PatienceVecEnv(args.task, 64)
if envs.stock == "direct":
    envs.stall_limit = 12  # which ends a game that goes in circles
# Where the task gives no help, the likeliest move goes in circles too, so the moves are drawn.
agent = f"sb3:{out}/model.zip@temperature={0 if envs.prune else 1}"


class Record(BaseCallback):
    """After each update it tells the run its steps, and validates when that is due."""

    def _on_step(self):
        return True

    def _on_rollout_start(self):
        run.steps = self.model.num_timesteps  # the env is not the run's, which cannot count them
        if run.validation_is_due:
            self.model.save(f"{out}/model.zip")
            print(run.validate(agent))

    _on_training_end = _on_rollout_start


seed = args.seed * envs.num_envs  # since game i deals from seed + i
model = MaskablePPO("MlpPolicy", envs, n_steps=128, batch_size=512, seed=seed)
model.learn(run.budget, callback=Record())  # in one call, so that a schedule spans the whole run
model.save(f"{out}/model.zip")
print(run.score(agent, games=args.games))
