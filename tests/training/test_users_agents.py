"""Scoring a user's agent, from the command and from Python."""

import contextlib
import json
import os
import random
import shlex
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import (
    COMMAND,
    LONGEST_WAIT,
    python,
    read_results,
    shuffled,
    start,
    stop_signals,
    wait_for,
)
from kabale_agents.core.playing import agent_seed
from kabale_env import read_episodes
from kabale_training import benchmark
from kabale_training.scoring.single import play_one
from kabale_training.workers.process import Worker, _users_frames

SPOILT = [game for game in range(8) if agent_seed(game) % 4 == 0]


def actions_in(episodes):
    return [episode.actions for episode in episodes]


def test_batched_or_single_command_or_python_any_jobs_the_games_are_the_same(kabale, user_agents):
    names = ["user_agents:Batched", "user_agents:Single"]
    agents = f"--agent {names[0]} --agent {names[1]}"
    kabale(f"benchmark klondike {agents} --games 60 --jobs 2 --episodes e.jsonl --json r.json")
    results = benchmark("klondike", names, games=60, jobs=0, episodes=True)
    games = actions_in(read_episodes("e.jsonl"))
    assert games[:60] == games[60:] == actions_in(results.episodes(names[0]))
    Path("python.json").write_text(json.dumps(results.as_dict()))
    assert read_results("python.json", "digest") == read_results("r.json", "digest")
    assert results.as_dict().keys() == json.loads(Path("r.json").read_text("utf-8")).keys()


@pytest.mark.slow
def test_objects_are_agents_and_results_give_outcomes_by_deal(folder):
    class Local:
        def __init__(self, game, options):
            assert options == {"draw": 1, "reward": "vegas"}

        def act(self, observation, mask):
            return mask.argmax()

    agents = {"<b>": lambda observation, mask: mask.argmax(), "class": Local, "theirs": "heuristic"}
    options, deals = {"draw": 1, "reward": "vegas"}, [shuffled(seed) for seed in range(30)]
    results = benchmark(
        "klondike", agents, deals=deals, options=options, baseline="theirs", episodes=True
    )
    summary, theirs = results.as_dict(), results["theirs"]
    np.testing.assert_array_equal(results["<b>"].end, results["class"].end)
    np.testing.assert_array_equal(theirs.returns, 5 * theirs.foundation.astype(int) - 52)
    assert [game.won for game in results.episodes("theirs")] == theirs.won.tolist()
    assert summary["results"][2]["mean_return"] == pytest.approx(theirs.returns.mean())
    assert [(d["agent"], d["baseline"]) for d in summary["differences"]] == [
        ("<b>", "theirs"),
        ("class", "theirs"),
    ]
    for shown in (str(results), repr(results), results._repr_html_()):
        assert "reward=vegas" in shown
        assert f"{theirs.won.mean():.1%}" in shown
    assert "<b>" not in results._repr_html_()


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_resumes_only_with_the_same_object(folder):
    script = """
from kabale_training import benchmark
import kabale_training.workers.journal as journal
journal.remove = lambda path: None
class Mine:
    def act(self, observation, mask):
        return {}
print(repr(benchmark("kabale", Mine(), games=3, json="r.json", resume=True)))
"""
    first, same, other = (
        python(script.format(move)) for move in ("mask.argmax()",) * 2 + ("None",)
    )
    assert "3 deals from seed 0; Mine" in first.stdout == same.stdout
    assert "Mine changed since" in other.stderr


def test_a_group_is_scored_as_one_method(kabale, folder):
    agents = "--agent heuristic@is_lost=-1 --agent heuristic@is_lost=-2 --agent greedy"
    shown = kabale(
        f"benchmark kabale {agents} --group h=heuristic@* --games 50 --jobs 1 --json r.json"
    )
    summary = json.loads((folder / "r.json").read_text("utf-8"))
    [group], rates = summary["groups"], [result["win_rate"] for result in summary["results"]]
    assert (group["label"], len(group["agents"])) == ("h", 2)
    assert group["win_rate"] == pytest.approx(np.mean(rates[:2]))
    assert "both the seeds and the deals" in shown.out


def test_a_batch_that_fails_costs_only_the_games_that_fail(kabale, user_agents):
    agents = "--agent user_agents:Batched@fails_for=4 --agent user_agents:Batched"
    kabale(f"benchmark kabale {agents} --games 8 --episodes e.jsonl", status=1)
    episodes = list(read_episodes("e.jsonl"))
    for game in range(8):
        assert (episodes[game].end == "error") == (game in SPOILT)
        assert (episodes[game].actions == episodes[8 + game].actions) == (game not in SPOILT)


def test_the_likely_cause_of_a_hopeless_score_is_named(kabale, user_agents):
    agents = "--agent user_agents:forgets_to_return --agent user_agents:only_turns --agent random"
    err = kabale(f"benchmark klondike {agents} --games 9 --jobs 1").err
    assert "forgets_to_return: it gave up 9 of 9 games before moving a card" in err
    assert "only_turns: 9 of 9 games stalled" in err
    assert "@direct=true" in err
    assert "random" not in err


@pytest.mark.parametrize(
    ("source", "status", "place"),
    [
        ("1 / 0", 2, "line 1, in <module>"),
        (
            "class Mine:\n    def __init__(self, game, options):\n        1 / 0",
            2,
            "line 3, in __init__",
        ),
        (
            "def helper():\n    1 / 0\ndef Mine(observation, mask):\n    helper()",
            1,
            "line 2, in helper",
        ),
    ],
)
@pytest.mark.slow
def test_an_exception_comes_with_the_users_part_of_its_traceback(folder, source, status, place):
    (folder / "mine.py").write_text(source)
    process = start("benchmark kabale --agent mine.py:Mine --games 2")
    err = process.communicate()[1]
    assert process.returncode == status
    assert f'mine.py", {place}' in err
    assert "ZeroDivisionError" in err
    assert "kabale_agents" not in err


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [
        ("exits", "ended its process, with status 0"),
        ("crashes", "crashed its process"),
        ("cancels", "CancelledError"),
        ("sleeps", "TimeoutError"),
        ("holds_the_GIL", "TimeoutError"),
        ("moves", None),
    ],
)
@pytest.mark.slow
def test_an_agent_spoils_only_its_own_game(kabale, user_agents, misdeed, cause):
    agents = f"--agent user_agents:Spoiler@misdeed={misdeed} --agent user_agents:first_legal"
    files = "--json r.json --episodes e.jsonl"
    line = f"benchmark kabale {agents} --games 8 --jobs 1 --timeout 1 {files}"
    kabale(line, status=int(bool(cause)))
    episodes, failures = list(read_episodes("e.jsonl")), read_results("r.json")[0]["failures"]
    assert SPOILT
    assert [(f["game"], f["step"]) for f in failures] == [(game, 2) for game in SPOILT if cause]
    assert all(cause in failure["error"] for failure in failures)
    assert all("user_agents.py" in f["traceback"] for f in failures if misdeed != "exits")
    for game in range(8):
        steps = 2 if cause and game in SPOILT else None
        assert episodes[game].actions == episodes[8 + game].actions[:steps]


@pytest.mark.slow
def test_an_agent_that_prints_into_a_closed_pipe_loses_nothing(user_agents):
    line = "benchmark kabale --agent user_agents:Spoiler@misdeed=prints --jobs 1 --json r.json"
    subprocess.run(
        f"{shlex.join(COMMAND)} {line} 2>&1 | head -n 1",
        shell=True,
        capture_output=True,
        timeout=LONGEST_WAIT,
    )
    assert read_results("r.json")[0]["errors"] == 0


@pytest.mark.parametrize("stop", stop_signals("SIGTERM", "SIGKILL"))
@pytest.mark.slow
def test_no_worker_outlives_the_command_even_inside_a_c_call(user_agents, stop):
    process = start("benchmark kabale --agent user_agents:Spoiler@misdeed=holds_the_GIL --jobs 1")
    wait_for(lambda: Path("hanging").exists() and Path("hanging").read_text("utf-8"), process)
    process.send_signal(stop)
    process.communicate()
    status = Path(f"/proc/{Path('hanging').read_text('utf-8')}/status")
    for _ in range(500):
        if not status.exists() or "zombie" in status.read_text("utf-8"):
            return
        time.sleep(0.02)
    pytest.fail("the worker lives on")


@pytest.mark.parametrize("changed", ["mine.py", "helper.py", "late.py", "weights.txt", "key"])
@pytest.mark.slow
def test_resume_refuses_an_agent_that_has_changed(kabale, folder, monkeypatch, changed):
    monkeypatch.setattr("kabale_training.workers.journal.remove", lambda path: None)
    for name in ("helper.py", "late.py", "weights.txt", "unused.py"):
        (folder / name).write_text("1\n")
    (folder / "mine.py").write_text(
        "import helper\ndef act(o, mask, file, p):\n    import late\n    return mask.argmax()\n"
    )

    def resume(p):
        agent = {"mine": f"mine:act@file=weights.txt,p={p}"}
        benchmark("kabale", agent, games=3, json="r.json", resume=True)

    resume(1)
    (folder / "unused.py").write_text("2\n")
    resume(1)
    with (folder / changed).open("a") as file:
        file.write("2\n")
    with pytest.raises(ValueError, match=f"{changed.replace('key', 'mine')} changed since"):
        resume(2 if changed == "key" else 1)


@pytest.mark.slow
def test_two_agents_keep_their_own_helpers_of_one_name(kabale, folder):
    for name, answer in (("a", "None"), ("b", "mask.argmax()")):
        (folder / name).mkdir()
        (folder / name / "helper.py").write_text(
            f"def act(observation, mask):\n    return {answer}"
        )
        (folder / name / "agent.py").write_text("from helper import act")
    kabale(
        "benchmark kabale --games 3 --jobs 1 --json r.json --agent a/agent.py:act",
        "--agent=b/agent.py:act",
    )
    assert [result["endings"]["gave up"] for result in read_results("r.json")] == [3, 0]


def test_compiling_is_not_timed(folder):
    """The clock jumps by an hour while the agent's own function is being compiled."""
    (folder / "slow.py").write_text(
        "import time, numba, numba.extending\n"
        "def choose(mask): ...\n"
        "@numba.extending.overload(choose)\n"
        "def _(mask):\n"
        "    now = time.perf_counter\n"
        "    time.perf_counter = lambda: now() + 3600\n"
        "    return lambda mask: mask.argmax()\n"
        "act = numba.njit(lambda observation, mask: choose(mask))\n"
    )
    assert (
        0
        < benchmark("kabale", "slow:act", games=2).as_dict()["results"][0]["seconds_per_game"]
        < 600
    )


def test_giving_up_at_once_does_not_save_the_vegas_stake(folder):
    agents = {"declines": lambda *_: None, "turns": lambda _, mask: 156 if mask[156] else None}
    results = benchmark("klondike", agents, games=5, passes=1, options={"reward": "vegas"}, jobs=0)
    assert [result["mean_return"] for result in results.as_dict()["results"]] == [-52, -52]


def test_a_path_or_a_patterns_match_always_means_the_files(folder):
    for name in ("ppo", "ppo2"):
        shutil.copytree(Path(__file__).parents[1] / "stored/release-0.2.0/moves", name)
    agents = {"shipped": "ppo", "path": Path("ppo"), "folder": "./ppo"}
    results = benchmark("klondike", agents, group={"runs": "pp*"}, games=60, jobs=0)
    assert results.as_dict()["groups"][0]["agents"] == ["ppo", "ppo2"]
    wins = {label: results[label].won.tolist() for label in results}
    assert wins["path"] == wins["folder"] == wins["ppo"] == wins["ppo2"] != wins["shipped"]
    both = benchmark("klondike", ["ppo", Path("ppo")], games=60, jobs=0)
    assert [both[label].won.tolist() for label in both] == [wins["shipped"], wins["path"]]
    with pytest.raises(ValueError, match="no run's folder or weights file greedy"):
        benchmark("klondike", Path("greedy"))
    [other] = benchmark("klondike", Path("ppo"), games=1, draw=1, jobs=0).as_dict()["results"]
    assert other["warnings"] == ["it was trained on other rules: Klondike, draw 3"]


@pytest.mark.parametrize("name", ["llm", "search", "cards"])
@pytest.mark.slow
def test_a_name_decides_nothing(folder, name):
    def play(observation, mask):
        return mask.argmax()

    play.__name__, play.uses = name, ["search", "hand-made features"]
    results = benchmark("kabale", [play, lambda _, mask: mask.argmax()], games=5, jobs=0)
    np.testing.assert_array_equal(results[name].foundation, results["<lambda>"].foundation)
    assert "usage" not in results.as_dict()["results"][0]


def test_in_this_process_the_callers_generators_are_left_as_they_were(user_agents):
    def draws(between):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        between()
        return random.random(), np.random.random(), torch.rand(1).item()

    def run():
        benchmark("kabale", "user_agents:unseeded", games=2, jobs=0)

    assert draws(run) == draws(lambda: None)


def test_keeping_episodes_ends_no_batch_of_an_agent_that_explains_batches(folder):
    class Batched:
        def reset_batch(self, seeds):
            self.size = len(seeds)

        def act_batch(self, observations, masks, games):
            self.games = games
            return masks.argmax(axis=1)

        def explain(self):
            return {"text": f"alone in {self.size}"}

    class Explaining(Batched):
        def explain_batch(self):
            return [{"text": f"{game} of {self.size}"} for game in self.games]

    results = benchmark("kabale", [Batched, Explaining], games=3, jobs=0, episodes=True)
    said = [{note["text"] for note in game.notes} for game in results.episodes()]
    assert said == [{"alone in 1"}] * 3 + [{"0 of 3"}, {"1 of 3"}, {"2 of 3"}]


def test_a_worker_outlives_the_thread_that_started_it():
    with contextlib.closing(Worker()) as worker:
        with ThreadPoolExecutor(1) as threads:
            first = threads.submit(worker.call, os.getpid).result(LONGEST_WAIT)
        time.sleep(0.2)
        assert worker.call(os.getpid) == first


def test_a_c_stack_after_the_python_one_hides_no_frame():
    dump = (
        'Current thread 0x1 (most recent call first):\n  File "mine.py", line 3 in act\n\n'
        "Current thread's C stack trace (most recent call first):\n"
        '  Binary file "python", at +0x1\n'
    )
    assert _users_frames(dump).splitlines()[1:] == ['  File "mine.py", line 3 in act']


def test_the_generators_are_kept_on_apple_silicon_too(monkeypatch):
    """Before torch 2.13, `fork_rng` takes its devices for CUDA's unless it is told their type."""
    asked = []
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("mps"))

    def fork_rng(devices, device_type="cuda"):
        return contextlib.nullcontext(asked.append((list(devices), device_type)))

    monkeypatch.setattr(torch.random, "fork_rng", fork_rng)
    benchmark("kabale", "greedy", games=1, jobs=0)
    assert asked == [([0], "mps")]


def test_runs_are_labelled_with_slashes_on_every_system(folder):
    seeds = Path("runs", "m")
    for name in ("seed-0", "seed-1"):
        shutil.copytree(Path(__file__).parents[1] / "stored/release-0.2.0/moves", seeds / name)
    labels = ["runs/m/seed-0", "runs/m/seed-1"]
    for asked in (
        {"agents": str(seeds)},
        {"agents": seeds},
        {"group": {"runs/m": f"{seeds / '*'}"}},
    ):
        results = benchmark("klondike", **asked, baseline=str(seeds), games=1, jobs=0)
        [group] = results.as_dict()["groups"]
        assert (group["label"], group["agents"], list(results)) == ("runs/m", labels, labels)


@pytest.mark.slow
def test_a_trained_network_that_stalls_is_told_of_the_temperature(kabale):
    tiny = "--steps 64 --threads 1 --set envs=8,rollout_steps=8,batch_size=64,validation_games=2"
    kabale(f"train KlondikePlain --policy mlp {tiny} --out run")
    line = "benchmark KlondikePlain --games 9 --jobs 0 --agent run"
    assert "add @temperature=1" in kabale(line).err
    assert "add @temperature" not in kabale(f"{line}@temperature=0.001").err


def test_one_game_is_the_benchmarks_even_for_an_agent_that_remembers_earlier_games(folder, caplog):
    Path("counting.py").write_text(
        "class Player:\n"
        "    games = 0\n"
        "    def reset(self, seed):\n"
        "        self.games += 1\n"
        "    def act(self, observation, mask):\n"
        "        assert self.games != 4\n"
        "        return mask.nonzero()[0][self.games % mask.sum()]\n"
    )
    agent = "counting:Player"
    games = benchmark("KabaleDraw3", agent, games=55, jobs=1, episodes=True).episodes()
    caplog.clear()
    for index in (2, 52, 53):
        assert play_one("KabaleDraw3", agent, index) == games[index]
    assert caplog.text.count("failed at step") == 1
