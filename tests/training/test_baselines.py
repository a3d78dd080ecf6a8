"""The shipped results are those of today's agents and trainer."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from kabale_env.tasks import BUDGET, TASKS
from kabale_training import benchmark, compare
from kabale_training.learning.settings import Settings
from kabale_training.results import shipped as shipped_module
from kabale_training.results.shipped import shipped_file, shipped_scores
from kabale_training.results.writing import record_of

NAMES = [task.name for task in TASKS]
REMAKE = "remake the shipped results with benchmarks/baselines.py"
ROOT = Path(__file__).parent.parent.parent
BASELINES = runpy.run_path(str(ROOT / "benchmarks/baselines.py"))


@pytest.mark.parametrize("name", NAMES)
def test_the_baselines_bring_no_warning_to_a_users_screen(kabale, name):
    assert not kabale(f"benchmark {name} --agent random --games 2 --jobs 0 --baselines").err


def test_they_are_small():
    assert sum(shipped_file(name).stat().st_size for name in NAMES) < 1_000_000


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_sample_of_each_agents_games_is_played_again_alike(name, folder):
    shipped = shipped_scores(name)
    runs = {run for group in shipped.groups.values() for run in group}
    for agent in shipped.entries.keys() - runs - BASELINES["PLANNERS"].keys():
        entry = shipped.entries[agent]
        assert entry.totals.games == 10_000
        results = benchmark(name, agent, games=6 if agent == "search" else 30, jobs=0)
        assert results.as_dict()["results"][0]["digest"] == entry.digest, REMAKE
        for column in entry.outcomes.dtype.names:
            now = getattr(results[agent], column)
            np.testing.assert_equal(now, entry.outcomes[column][: len(now)], REMAKE)


@pytest.mark.slow
def test_the_examples_that_plan_still_play_their_shipped_games(folder):
    shipped = shipped_scores("KlondikeDraw3").entries
    for label, agent in BASELINES["PLANNERS"].items():
        assert label in shipped, REMAKE
        now = benchmark("KlondikeDraw3", {label: agent}, games=4, jobs=0)[label]
        np.testing.assert_equal(now.foundation, shipped[label].outcomes["foundation"][:4], REMAKE)
        assert shipped[label].simulated_steps > 0


@pytest.fixture
def remake(folder, monkeypatch):
    """`baselines.py` on a copy of the shipped KlondikePlain, with a row's results file at hand."""
    copy = Path(shutil.copy(shipped_file("KlondikePlain"), folder))
    monkeypatch.setattr(shipped_module, "shipped_file", lambda task: copy)
    monkeypatch.setitem(BASELINES["main"].__globals__, "shipped_file", lambda task: copy)
    (folder / "KlondikePlain").mkdir()

    def remake(label, record):
        (folder / f"KlondikePlain/{label}.json").write_text(json.dumps(record))
        BASELINES["main"]([".", "KlondikePlain", "--row", label])
        return record_of(shipped_module.read_shipped("KlondikePlain"))

    return remake


@pytest.mark.slow
def test_one_row_is_replaced_or_added_and_the_others_stay(remake):
    before = record_of(shipped_module.read_shipped("KlondikePlain"))
    old = {result["agent"]: result for result in before["results"]}
    timed_anew = old["random"] | {"seconds_per_game": 5.0}
    after = remake("random", before | {"results": [timed_anew], "groups": []})
    assert {result["agent"]: result for result in after["results"]} == old | {"random": timed_anew}
    assert (after["groups"], after["ceiling"]) == (before["groups"], before["ceiling"])

    runs = [result for name, result in old.items() if name.startswith("PPO-MLP")]
    group = BASELINES["relabelled"](before | {"results": runs}, "MaskablePPO-2M")
    for _ in range(2):
        labels = [row["label"] for row in remake("MaskablePPO-2M", group)["groups"]]
        assert sorted(labels) == ["MaskablePPO-2M", "PPO-MLP-2M", "PPO-cards-2M"]


def test_a_partial_row_is_not_shipped(remake):
    partial = benchmark("KlondikePlain", "random", games=5, jobs=0).as_dict()
    with pytest.raises(ValueError, match="not of all the test deals"):
        remake("random", partial)
    assert shipped_scores("KlondikePlain").entries["random"].totals.games == 10_000


@pytest.mark.parametrize("name", NAMES)
def test_the_curves_are_those_of_the_trainers_defaults_at_the_budget(name):
    shipped = shipped_scores(name)
    assert shipped.groups
    for label, runs in shipped.groups.items():
        for seed, run in zip(range(3), runs, strict=True):
            training = shipped.entries[run].training
            assert (training.seed, training.curve[-1].steps) == (seed, BUDGET)
            if label.startswith("PPO-"):
                settings = Settings.checked({"game": name, "policy": label.split("-")[1]})
                assert training.policy == settings.policy
                assert training.settings == settings.of_the_method(), REMAKE
                assert not Path(shlex.split(training.command)[-1]).is_absolute()


def test_curves_beside_the_baselines_end_at_the_budget(folder):
    benchmark("KlondikeDraw3", "random", games=5, jobs=0, json="r.json")
    compare("r.json", baselines=True, curves="c.svg")
    legend = set(re.findall("<!-- (.*?) -->", (folder / "c.svg").read_text("utf-8")))
    assert "PPO-cards-2M, 3 runs" in legend
    assert not legend & {"td", "search", "cards", "ppo"}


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
    assert "only for the tasks" in kabale("benchmark kabale --baselines", status=2).err
