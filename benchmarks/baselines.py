"""Remake the shipped results of the tasks, or only some of their rows.

    python benchmarks/baselines.py FOLDER                 # everything: some hours of one core
    python benchmarks/baselines.py FOLDER KlondikeDraw3 --row td --row search

A row that is named replaces the shipped one, or is added, and the others stay as they are.
Run `make docs` afterwards.

FOLDER keeps each row's runs and results file, so that an interrupted command can be repeated. What
is there is not made again: delete a row's file and runs if its agent or its trainer has changed.
"""

import argparse
import contextlib
import json
import lzma
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from kabale_env.support.files import replacing, write_json
from kabale_env.tasks import TASKS, Task, find_task
from kabale_training import benchmark, compare, train
from kabale_training.results.joining import add_scores, joined
from kabale_training.results.model import Scores
from kabale_training.results.rows import leading_rows
from kabale_training.results.shipped import read_shipped, shipped_file
from kabale_training.results.writing import record_of

EXAMPLES = Path(__file__).resolve().parent.parent / "docs/examples"
SEEDS = [0, 1, 2]
CEILING = "ceiling"  # the solver's verdicts, which are remade as a row is
BUILT_IN = ["random", "greedy", "heuristic", "ppo", "cards", "td", "search"]
POLICIES = {"PPO-MLP-2M": "mlp", "PPO-cards-2M": "cards"}
# The examples that plan, as `--agent` takes them. They have rows at KlondikeDraw3.
PLANNERS = {
    "expectimax": f"{EXAMPLES}/expectimax.py:Expectimax",
    "rollout": f"{EXAMPLES}/rollout.py:Rollout",
}
# The examples that learn: each one's script, the folder that it writes, and its tasks.
ALGORITHMS = {
    "plain-PPO-2M": ("ppo.py", "runs/ppo", ["KlondikeDraw3"]),
    "PQN-2M": ("pqn.py", "runs/pqn", ["KlondikeDraw3"]),
    "MaskablePPO-2M": ("with_sb3.py", "runs/sb3", ["KlondikeDraw3", "KlondikePlain"]),
}

# The endings of the keys that follow from the outcomes, and that a results file may lack.
DERIVED = (
    "differences",
    "endings",
    "mean_return",
    "mean_return_ci95",
    "share_of_winnable",
    "share_of_winnable_ci95",
    "track",
    "unranked",
)
XZ_FOR_BASE64 = {"id": lzma.FILTER_LZMA2, "lc": 0, "pb": 0}  # no letter predicts the next

Recipe = Callable[[Task, str, Path], None]  # writes the results file of the row with that label


def recipes_of(task: Task) -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {CEILING: solve_deals}
    built_in = BUILT_IN if task.help else ["random"]
    for name in built_in:
        recipes[name] = partial(score_agent, name)
    if task.name == "KlondikeDraw3":
        for label, agent in PLANNERS.items():
            recipes[label] = partial(score_agent, agent)
    for label, policy in POLICIES.items():
        recipes[label] = partial(train_policy, policy)
    for label, (script, runs, tasks) in ALGORITHMS.items():
        if task.name in tasks:
            recipes[label] = partial(run_example, script, runs)
    return recipes


def solve_deals(task: Task, label: str, file: Path) -> None:
    benchmark(task.name, "random", ceiling=True, json=file, resume=True)


def score_agent(agent: str | Path, task: Task, label: str, file: Path) -> None:
    benchmark(task.name, {label: agent}, json=file, resume=True)


def train_policy(policy: str, task: Task, label: str, file: Path) -> None:
    runs = Path(policy)
    train(task.name, runs, policy=policy, seeds=SEEDS, resume=runs.exists())
    score_agent(runs, task, label, file)


def run_example(script: str, runs: str, task: Task, label: str, file: Path) -> None:
    for seed in SEEDS:
        if Path(runs, f"seed-{seed}", "results.json").exists():
            continue
        command = [sys.executable, str(EXAMPLES / script), "--seed", str(seed)]
        if task.name != "KlondikeDraw3":
            command += ["--task", task.name]
        subprocess.run(command, check=True)
    write_json(file, relabelled(compare(runs).as_dict(), label))


def relabelled(record: dict[str, Any], label: str) -> dict[str, Any]:
    """One group's results, named without its folder."""
    for number, result in enumerate(record["results"], 1):
        result["agent"] = f"{label} {number}"
    members = [result["agent"] for result in record["results"]]
    return record | {"groups": [{"label": label, "agents": members}]}


def remake(task: Task, labels: list[str], folder: Path) -> None:
    """Each row is shipped as soon as it is made."""
    recipes = recipes_of(task)
    folder.mkdir(parents=True, exist_ok=True)
    for label in labels:
        file = Path(f"{label}.json")
        # A run records its command, which must not have a path of this machine in it.
        with contextlib.chdir(folder):
            if not file.exists():
                recipes[label](task, label, file)
        made = joined([folder / file])
        scores = (
            read_shipped(task.name) if shipped_file(task.name).exists() else Scores(made.setting)
        )
        if made.setting != scores.setting:
            raise ValueError(f"{folder / file} is not of all the test deals of {task.name}")
        if label == CEILING:
            scores.verdicts = made.verdicts
        else:
            replace_row(scores, label, made)
        ship(task, scores)


def replace_row(scores: Scores, label: str, made: Scores) -> None:
    rows = leading_rows(made)
    if [row.label for row in rows] != [label]:
        raise ValueError(f"the results file of {label} must hold that row, and no other")
    if rows[0].unranked:
        raise ValueError(f"{label} is unranked: {'; '.join(rows[0].unranked)}")
    for run in scores.groups.pop(label, [label]):
        scores.entries.pop(run, None)
    add_scores(scores, made, label)


def ship(task: Task, scores: Scores) -> None:
    """All the shipped results must fit in a megabyte, so what a reader works out is left out."""
    record = without_derived(record_of(scores))
    record["results"] = [without_derived(result) for result in record["results"]]
    record["groups"] = [{"label": label, "agents": runs} for label, runs in scores.groups.items()]
    rounded = json.loads(json.dumps(record), parse_float=to_six_digits)
    text = json.dumps(rounded, separators=(",", ":"))
    with replacing(shipped_file(task.name), "wb") as shipped:
        shipped.write(lzma.compress(text.encode(), filters=[XZ_FOR_BASE64]))


def without_derived(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if not key.endswith(DERIVED)}


def to_six_digits(number: str) -> float:
    """The further digits of times and means do not compress. The outcomes keep theirs."""
    return float(f"{float(number):.6g}")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help="[default: all]")
    parser.add_argument("--row", action="append", help="a row's label; repeat it [default: all]")
    args = parser.parse_args(arguments)

    tasks = [find_task(name) or parser.error(f"{name} is no task") for name in args.tasks] or TASKS
    known = dict.fromkeys(label for task in tasks for label in recipes_of(task))
    for label in args.row or ():
        if label not in known:
            parser.error(f"{label} is none of the rows {', '.join(known)}")
    for task in tasks:
        labels = [label for label in recipes_of(task) if label in (args.row or known)]
        remake(task, labels, args.folder / task.name)


if __name__ == "__main__":
    main(sys.argv[1:])
