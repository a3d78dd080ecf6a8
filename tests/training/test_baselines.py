"""The shipped results are those of today's agents and trainer."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from kabale_env.tasks import BUDGET, TASKS
from kabale_training import benchmark, compare
from kabale_training.learning.settings import Settings
from kabale_training.results.shipped import shipped_file, shipped_scores

NAMES = [task.name for task in TASKS]
REMAKE = "remake the shipped results with benchmarks/baselines.py"


def test_they_are_small():
    assert sum(shipped_file(name).stat().st_size for name in NAMES) < 1_000_000


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_of_each_agents_games_is_played_again_alike(name, folder):
    shipped = shipped_scores(name)
    runs = {run for group in shipped.groups.values() for run in group}
    for agent in shipped.entries.keys() - runs:
        entry = shipped.entries[agent]
        assert entry.totals.games == 10_000
        results = benchmark(name, agent, games=6 if agent == "search" else 30, jobs=0)
        assert results.as_dict()["results"][0]["digest"] == entry.digest, REMAKE
        for column in entry.outcomes.dtype.names:
            now = getattr(results[agent], column)
            np.testing.assert_equal(now, entry.outcomes[column][: len(now)], REMAKE)


@pytest.mark.parametrize("name", NAMES)
def test_the_curves_are_those_of_the_trainers_defaults_at_the_budget(name):
    shipped = shipped_scores(name)
    assert shipped.groups
    for label, runs in shipped.groups.items():
        for seed, run in zip(range(3), runs, strict=True):
            training = shipped.entries[run].training
            assert (training.seed, training.curve[-1].steps) == (seed, BUDGET)
            if label.startswith("PPO-"):
                given = {"game": name, "policy": label.split("-")[1], "seed": seed, "threads": 1}
                out = Path(shlex.split(training.command)[-1])
                assert training.command == Settings.checked(given).command(out), REMAKE


def test_baselines_join_a_result_on_its_deals(kabale, folder):
    line = "benchmark KabaleDraw3 --agent random@direct=false --games 300"
    kabale(f"{line} --baselines --json with.json")
    kabale(f"{line} --json without.json")
    joined = compare("without.json", baselines=True, curves="c.png", report="r.html").as_dict()
    assert joined["differences"] == compare("with.json", baselines=True).as_dict()["differences"]
    games = {result["agent"]: result["games"] for result in joined["results"]}
    assert (games["ppo"], games["search"]) == (300, 300)
    assert {pair["agent"] for pair in joined["differences"]} == {"random@direct=false"}
    notices = kabale("compare without.json --baselines --curves c.png").err
    assert "no learning curve" in notices
    assert "search" not in notices
    assert "under a task" in kabale("benchmark kabale --baselines", status=2).err
