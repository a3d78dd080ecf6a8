"""Remake the shipped results of the tasks: python benchmarks/baselines.py FOLDER [TASK...]

FOLDER keeps each agent's results file. One that is there is not made again, so delete those of the
agents that have changed. From nothing, the six tasks take some hours of one core.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from kabale_env.support.files import replacing, write_json
from kabale_env.tasks import TASKS, Task, find_task
from kabale_training import benchmark, compare, train
from kabale_training.results.shipped import shipped_file

EXAMPLES = Path(__file__).parent.parent / "docs/examples"
POLICIES = {"mlp": "PPO-MLP-2M", "cards": "PPO-cards-2M"}
# Of KlondikeDraw3: each example, the folder that it writes, and its row.
ALGORITHMS = [
    ("ppo.py", "ppo", "plain-PPO-2M"),
    ("pqn.py", "pqn", "PQN-2M"),
    ("with_sb3.py", "sb3", "MaskablePPO-2M"),
]


def agents_of(task: Task) -> list[str]:
    if not task.help:
        return ["random"]
    cards = [] if "passes" in task.rules else ["cards"]
    return ["random", "greedy", "heuristic", "ppo", *cards, "td", "search"]


def policies_of(task: Task) -> tuple[str, ...]:
    return ("mlp",) if "passes" in task.rules else ("mlp", "cards")


def relabelled(record: dict, label: str) -> dict:
    """One group's results, named without its folder."""
    for number, result in enumerate(record["results"], 1):
        result["agent"] = f"{label} {number}"
    record["groups"] = [{"label": label, "agents": [r["agent"] for r in record["results"]]}]
    return record


def made_files(task: Task, folder: Path) -> list[Path]:
    files = []
    for agent in agents_of(task):
        files.append(file := folder / f"{agent}.json")
        if not file.exists():
            benchmark(task.name, agent, ceiling=agent == "random", json=file, resume=True)
    for policy in policies_of(task):
        files.append(file := folder / f"train-{policy}.json")
        if not file.exists():
            runs = folder / policy
            train(task.name, runs, policy=policy, seeds=[0, 1, 2], resume=runs.exists())
            benchmark(task.name, {POLICIES[policy]: runs}, json=file, resume=True)
    for script, name, label in ALGORITHMS if task.name == "KlondikeDraw3" else ():
        files.append(file := folder / f"example-{name}.json")
        if not file.exists():
            for seed in "012":
                command = [sys.executable, EXAMPLES.resolve() / script, "--seed", seed]
                subprocess.run(command, cwd=folder, check=True)
            write_json(file, relabelled(compare(folder / "runs" / name).as_dict(), label))
    return files


def remake(task: Task, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record = compare(made_files(task, folder)).as_dict()
    del record["made_by"]
    record = {key: value for key, value in record.items() if not key.endswith("differences")}
    with replacing(shipped_file(task.name), "wb") as shipped:
        shipped.write(gzip.compress(json.dumps(record).encode(), mtime=0))


if __name__ == "__main__":
    root, *names = sys.argv[1:]
    for wanted in [find_task(name) or sys.exit(f"{name} is no task") for name in names] or TASKS:
        remake(wanted, Path(root, wanted.name))
