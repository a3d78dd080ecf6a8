import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    GAMES,
    IS_WINDOWS,
    KILL,
    KILLED,
    count_lines,
    make,
    raises_in_torch,
    read_results,
    shuffled,
    start,
    stop_signals,
    wait_for,
)
from kabale_env import read_episodes
from kabale_env.episodes import ENDINGS
from kabale_env.jit.threads import available_cores
from kabale_training import benchmark
from kabale_training.progress import new_progress
from kabale_training.reports.tables import as_text
from kabale_training.results.intervals import (
    over_seeds_and_deals,
    paired_difference,
    wilson_interval,
)

tells_a_kill_from_an_exit = pytest.mark.skipif(
    IS_WINDOWS, reason="on Windows a killed process only has an exit status"
)


@pytest.mark.parametrize("game", GAMES)
def test_the_statistics_are_those_of_the_episodes(kabale, folder, game):
    shown = kabale(f"benchmark {game} --games 40 --jobs 1 --json r.json --episodes e.jsonl").out
    summary, episodes = (
        json.loads((folder / "r.json").read_text("utf-8")),
        list(read_episodes("e.jsonl")),
    )
    assert (summary["format"], summary["seed"]) == (2, 0)
    assert [r["agent"] for r in summary["results"]] == ["random", "greedy", "heuristic", "ppo"]
    for index, result in enumerate(summary["results"]):
        own = episodes[40 * index : 40 * index + 40]
        ends = [episode.last_position() for episode in own]
        assert [episode.deal for episode in own] == [episode.deal for episode in episodes[:40]]
        assert (result["games"], result["won"]) == (40, sum(end.won for end in ends))
        assert result["mean_foundation"] == pytest.approx(np.mean([e.foundation for e in ends]))
        assert result["mean_face_down"] == pytest.approx(np.mean([e.face_down for e in ends]))
        assert f"{result['win_rate']:.1%}" in shown
        assert result["endings"] == {end: [e.end for e in own].count(end) for end in ENDINGS}
    assert len(summary["differences"]) == 6
    kabale(f"benchmark {game} --games 40 --jobs 1 --json batched.json")
    assert read_results("batched.json") == read_results("r.json")
    assert not list(folder.glob("*.partial"))


def test_intervals_match_published_examples():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_the_paired_interval_covers_the_true_difference():
    outcomes = np.random.default_rng(0).choice(4, (2000, 200), p=[0.55, 0.08, 0.03, 0.34])
    intervals = [paired_difference(row % 2 == 1, row >= 2)[1] for row in outcomes]
    assert 0.93 < np.mean([low <= 0.05 <= high for low, high in intervals]) < 0.98


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize(("seed_spread", "deal_spread"), [(0, 3), (0.3, 3), (0.3, 0), (0.05, 9)])
def test_a_groups_interval_covers_seeds_and_deals_at_its_stated_rate(
    seeds, seed_spread, deal_spread
):
    """Runs differ in skill, deals in hardness, and games in luck. By symmetry half are won."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        edge = rng.normal(0, seed_spread, (seeds, 1)) + rng.normal(0, deal_spread, 300)
        low, high = over_seeds_and_deals(edge + rng.logistic(size=edge.shape) > 0, None, (0, 1))[1]
        covered.append(low <= 0.5 <= high)
    assert 0.935 < np.mean(covered) <= (0.975 if seeds == 10 else 1)


def test_results_do_not_depend_on_the_jobs(kabale, user_agents):
    agents = "--agent random --agent ppo --agent user_agents:unseeded"
    for jobs in (1, 3):
        files = f"--json {jobs}.json --episodes {jobs}.jsonl"
        kabale(f"benchmark kabale {agents} --games 110 --jobs {jobs} {files}")
    assert read_results("1.json") == read_results("3.json")
    assert (user_agents / "1.jsonl").read_text("utf-8") == (user_agents / "3.jsonl").read_text(
        "utf-8"
    )


def test_the_benchmarks_deals_are_not_those_of_reset(kabale):
    env, dealt = make("klondike").unwrapped, set()
    for seed in (0, *[None] * 50, *range(50)):
        env.reset(seed=seed)
        dealt.add(env.position.deal)
    assert len(dealt | set(kabale("deals klondike --games 50").out.splitlines())) == 150


def test_a_random_seed_is_recorded(kabale, folder):
    line = "benchmark kabale --agent greedy --games 20 --jobs 1"
    seeds = []
    for name in "ab":
        kabale(f"{line} --seed random --json {name}.json")
        seeds.append(json.loads((folder / f"{name}.json").read_text("utf-8"))["seed"])
    kabale(f"{line} --seed {seeds[0]} --json again.json")
    assert seeds[0] != seeds[1]
    assert read_results("again.json") == read_results("a.json")


def test_a_failing_agent_loses_that_game_and_the_run_goes_on(kabale, user_agents):
    agents = " ".join(f"--agent user_agents:{name}" for name in ("Raises", "masked", "gives_up"))
    line = f"benchmark kabale {agents} --games 12 --jobs 1 --json r.json --episodes e.jsonl"
    err = kabale(line, status=1).err
    raises, masked, gives_up = read_results("r.json")
    assert 0 < raises["errors"] < 12
    assert (masked["errors"], gives_up["errors"], gives_up["won"]) == (12, 0, 0)
    assert f"step 2: KeyError: 'no such plan'; deal {raises['failures'][0]['deal']}" in err
    assert "step 0: ValueError: played the masked action" in err
    ends = [episode.end for episode in read_episodes("e.jsonl")]
    assert ends[12:] == ["error"] * 12 + ["gave up"] * 12


def test_the_ceiling_is_the_solvers(kabale, folder):
    kabale("solve kabale --games 60 --jobs 1 --winnable won.txt")
    kabale("benchmark kabale --agent ppo --games 60 --jobs 1 --ceiling --seconds 10 --json a.json")
    kabale("benchmark kabale --agent ppo --deals won.txt --jobs 1 --json b.json")
    (on_all,), (on_winnable,) = read_results("a.json"), read_results("b.json")
    assert 0 < on_all["share_of_winnable"] == on_winnable["win_rate"] < 1


def test_a_default_agent_that_cannot_play_is_left_out_with_a_reason(kabale):
    shown = kabale("benchmark klondike --option memory=false --games 5 --jobs 1")
    assert re.search("leaving out ppo: .* needs memory=True", shown.err)
    assert "random" in shown.out


def test_the_table_says_whose_weights_ppo_borrows(kabale):
    shown = kabale("benchmark klondike --passes 1 --agent ppo --games 5 --jobs 1")
    assert "the weights of (Klondike, draw 3, 3 passes)" in shown.out


@tells_a_kill_from_an_exit
@pytest.mark.slow
def test_a_killed_workers_chunk_is_run_again(kabale, user_agents):
    (user_agents / "die once").touch()
    kabale("benchmark kabale --agent user_agents:Troubled --games 200 --jobs 2 --json a.json")
    kabale("benchmark kabale --agent user_agents:first_legal --games 200 --jobs 1 --json b.json")
    assert count_lines("games") == 210
    assert read_results("a.json", "agent", "digest") == read_results("b.json", "agent", "digest")


@tells_a_kill_from_an_exit
@pytest.mark.slow
def test_a_chunk_that_always_kills_its_worker_stops_the_run(kabale, user_agents, monkeypatch):
    monkeypatch.setattr("kabale_training.workers.pool.RETRIES", 1)
    line = "benchmark kabale --agent user_agents:always_dies --games 51 --jobs 2"
    assert "workers died 2 times" in kabale(line, status=1).err


@pytest.mark.parametrize("stop", stop_signals("SIGINT", "SIGTERM", "SIGKILL"))
@pytest.mark.slow
def test_resume_goes_on_from_the_finished_chunks(kabale, user_agents, stop):
    line = "benchmark kabale --agent user_agents:Troubled --games 120 --jobs 1 --json r.json"
    (user_agents / "hang").touch()
    process = start(line)
    wait_for((user_agents / "hanging").exists, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (KILLED if stop == KILL else 130)
    (user_agents / "hang").unlink()
    with (user_agents / "r.json.partial").open("a") as journal:
        journal.write('{"workload": "games of')

    assert "has seed = 0, not 1" in kabale(f"{line} --resume --seed 1", status=2).err
    kabale(f"{line} --resume")
    assert count_lines("games") == 60 + 70
    resumed = read_results("r.json")
    kabale(line)
    assert read_results("r.json") == resumed


def test_a_second_run_on_the_same_output_is_refused_and_harms_nothing(kabale, user_agents):
    line = "benchmark kabale --agent user_agents:Troubled --games 70 --jobs 1 --json r.json"
    (user_agents / "hang").touch()
    first = start(line)
    wait_for((user_agents / "hanging").exists, first)
    for more in ("", "--resume"):
        second = kabale(f"benchmark kabale --agent greedy --jobs 0 --json r.json {more}", status=2)
        assert "another run is writing r.json" in second.err
    assert count_lines("r.json.partial") == 2
    (user_agents / "hang").unlink()
    first.communicate()
    assert (first.returncode, read_results("r.json")[0]["games"]) == (0, 70)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_disk_names_the_file(kabale):
    line = "benchmark kabale --agent greedy --games 2 --jobs 0"
    assert (
        "No space left on device: '/dev/full'" in kabale(f"{line} --json /dev/full", status=2).err
    )
    Path("r.json.partial").symlink_to("/dev/full")
    assert "device: 'r.json.partial'" in kabale(f"{line} --json r.json", status=2).err


def test_a_containers_quota_limits_the_workers(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib treats it as it does a quota
    assert available_cores() == 1


def test_a_notebook_is_not_taken_for_a_terminal(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert new_progress().disable


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("benchmark spider", "unknown game 'spider'"),
        ("benchmark kabale --draw 2", "draw must be 1 or 3"),
        ("benchmark kabale --passes 0", "passes"),
        ("benchmark kabale --games 0", "--games"),
        ("benchmark kabale --games 2.5", "not a whole number"),
        ("benchmark KabaleDraw3 --games 1000000000000", "--games must be a whole number from 1 to"),
        ("solve kabale --games 1e12", "--games must be a whole number from 1 to"),
        ("deals kabale --games 1e12", "--games must be a whole number from 1 to"),
        ("deals kabale --games 0", "--games must be a whole number from 1 to"),
        ("dataset kabale --chat c.jsonl --games 1e12", "--games must be a whole number from 1 to"),
        ("dataset kabale --chat c.jsonl --agent random --option memory=false", "memory=True"),
        ("dataset kabale --chat c.jsonl --agent random --option stall_limit=5", "stall_limit"),
        ("dataset kabale --chat deals.txt", "holds no chats"),
        ("benchmark kabale --seed -1", "--seed"),
        ("benchmark kabale --agent nobody", "unknown agent"),
        ("benchmark kabale --agent .", "not a training run's folder"),
        ("benchmark kabale --deals missing.txt", "cannot read missing.txt"),
        ("benchmark kabale --deals deals.txt --games 3", "not both"),
        ("benchmark kabale --deals deals.txt --json deals.txt", "is read by this command"),
        ("benchmark kabale --json r.json --episodes r.json", "named twice"),
        ("benchmark kabale --resume --restart", "not both"),
        ("benchmark kabale --json deals.txt/r.json", "cannot write"),
        ("benchmark kabale --ray nowhere", "a Ray address is"),
        ("benchmark kabale --colour", "--colour"),
        ("solve klondike --seconds 0", "--seconds"),
        ("render deals.txt --out a.gif", "deals.txt, line 1"),
        ("render deals.txt --out a.avi", "--out must end in"),
        ("render deals.txt --out a.png --fps 3", "--fps needs"),
        ("benchmark kabale --option colour=red", "unknown option 'colour'"),
        ("benchmark kabale --option memory", "KEY=VALUE"),
        ("benchmark kabale --draw 3 --option draw=1", "given twice"),
        ("benchmark kabale --agent ppo --option memory=false", "needs memory=True"),
        ("benchmark kabale --group a=nothing*", "but its pattern matches 0"),
        ("benchmark kabale --timeout 0", "--timeout"),
        ("benchmark kabale --timeout 1 --jobs 0", "--timeout works by stopping a worker"),
        ("benchmark kabale --agent llm@model=m", "url must be given"),
        ("dataset kabale --out deals.txt", "cannot write"),
        ("analyse deals.txt", "deals.txt, line 1"),
        ("advise kabale deals.txt", "deals.txt, line 1"),
        ("train kabale --out run --set width=4", "of --policy cards, and not of moves"),
        ("deals kabale --format pysol", "only Klondike"),
        ("dataset kabale --id ../up", "a dataset id"),
        ("play kabale", "needs a terminal"),
        ("train kabale --out run --minutes 1 --steps 5", "not both"),
        pytest.param(
            "train kabale --out run --device abacus", "cannot use device", marks=raises_in_torch
        ),
        ("train kabale --out run --resume", "no run of kabale train to resume"),
        ("train kabale --out .", "not empty"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(kabale, folder, line, cause):
    if "--ray" in line:
        pytest.importorskip("ray")
    if line.startswith("dataset") and "--chat" not in line:
        pytest.importorskip("minari")
    (folder / "deals.txt").write_text(shuffled(0))
    assert cause in kabale(line, status=2).err
    assert [path.name for path in folder.glob("[!.]*")] == ["deals.txt"]


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_loses_no_figure_and_no_name(folder, width):
    results = benchmark("KlondikeDraw3", ["greedy", "td"], games=20, jobs=0)
    narrow = as_text(results._parts(), width)
    assert "…" not in narrow
    assert re.findall(r"\d+\.\d+", narrow) == re.findall(r"\d+\.\d+", str(results))
    assert len(re.findall("^greedy ", narrow, re.M)) == 2
