"""How fast this version learns beside version 0.2: python benchmarks/learning_speed.py OLD

OLD is a checkout of version 0.2. The two train side by side, on one core each, so this needs two
idle cores, for ten minutes. This version then scores all the runs of `cards` on the same deals.
"""

import csv
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kabale_training import benchmark

MLP = "--policy mlp --steps 1966080"
# Each length is a run of its own, since the length of a run is also its schedule.
OLD_RUNS = {"0.2 mlp": MLP, "0.2, 8 minutes": "--policy cards --minutes 8"}
NEW_RUNS = {"mlp": MLP} | {f"{n} minutes": f"--policy cards --minutes {n}" for n in (4, 2, 1)}


def train(checkout: Path, runs: dict[str, str], folder: Path) -> None:
    paths = os.pathsep.join(str(checkout / part) for part in ("", "agents", "training"))
    for name, flags in runs.items():
        command = [sys.executable, "-m", "kabale_training", "train", "klondike", *flags.split()]
        command += ["--threads", "1", "--set", "validations=1,validation_games=200", "--out", name]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, check=True)


def main(old: str) -> None:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder, checkouts = (
            Path(name),
            (Path(old).resolve(), Path(__file__).resolve().parent.parent),
        )
        list(pool.map(train, checkouts, (OLD_RUNS, NEW_RUNS), (folder, folder)))
        for run in OLD_RUNS | NEW_RUNS:
            *_, last = csv.DictReader((folder / run / "progress.csv").read_text().splitlines())
            steps = int(last["steps"])
            print(f"{run}: {steps:,} steps, {steps / float(last['seconds']):,.0f} a second")
        agents = {run: folder / run for run in OLD_RUNS | NEW_RUNS if "mlp" not in run}
        print(benchmark("klondike", agents, games=5000, baseline="0.2, 8 minutes"))


if __name__ == "__main__":
    main(*sys.argv[1:])
