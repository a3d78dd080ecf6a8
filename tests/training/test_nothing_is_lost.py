"""No ordinary command destroys a user's work."""

import json
import os
import select
import shutil
from pathlib import Path

import filelock
import pytest

from helpers import COMMAND, IS_WINDOWS, Process, count_lines, shuffled, start, wait_for
from kabale_agents.human.storage import Storage
from kabale_env import Position, to_text
from kabale_training import benchmark

STORED = Path(__file__).parents[1] / "stored"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "__pycache__" not in path.parts}


def play(line, *screens):
    """`kabale play` in a terminal. A screen is the words or file to wait for, and keys to type."""
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": "100", "LINES": "30", "TERM": "xterm"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process, shown = Process([*COMMAND, "play", *line.split()], env=environment, **pipes), []

    def has_come(sign):
        while select.select([ours], [], [], 0)[0]:
            shown.append(os.read(ours, 1 << 16))
        return sign.exists() if isinstance(sign, Path) else sign.encode() in b"".join(shown)

    for sign, keys in screens:
        wait_for(lambda sign=sign: has_come(sign), process)
        os.write(ours, keys.encode())
    wait_for(lambda: has_come("\x1b[?1049l"), process)  # it leaves the alternate screen
    process.wait()
    os.close(ours), os.close(theirs)
    assert process.returncode == 0


def saved_game(folder):
    saved = Storage(folder / ".xdg_data_home/kabale").load_game("klondike")
    return saved.recorded.episode, saved.statistics[3].played


@pytest.mark.slow
def test_play_goes_on_with_the_game_as_it_was_left(folder):
    play("klondike", ("Arrows point", "11x"))
    left, played = saved_game(folder)
    assert (left.actions, played) == ([156, 156], 0)
    play("klondike", ("Arrows point", "x"))
    assert saved_game(folder) == (left, 0)
    play("klondike --seed 1", ("Arrows point", "x"))
    fresh, played = saved_game(folder)
    assert (fresh.actions, played) == ([], 1)


@pytest.mark.slow
def test_a_task_is_played_on_too_and_leaves_the_saved_scoring_alone(folder):
    saved = folder / ".xdg_data_home/kabale/options.json"
    play("VegasDraw3 --agent greedy", ("Arrows point", "1o"), ("Sound", " \x1b"), (saved, "x"))
    left = saved_game(folder)
    assert (left[0].actions, left[0].options["passes"]) == ([156], 3)
    options = json.loads(saved.read_text("utf-8"))
    assert (options["sound"], options["scoring"], options["agent"]) == (
        False,
        "standard",
        "heuristic",
    )
    play("VegasDraw3", ("Arrows point", "x"))
    assert saved_game(folder) == left


@pytest.mark.parametrize(
    "line",
    [
        "benchmark kabale --agent greedy --games 600",
        "benchmark kabale --agent random --games 5",
        "solve kabale --games 2",
        "analyse episodes.jsonl",
    ],
)
def test_finished_games_are_dropped_only_on_request(kabale, folder, line):
    shutil.copy(STORED / "journal-2.partial", "r.json.partial")
    shutil.copy(STORED / "format-1/episodes.jsonl", folder)
    before, line = contents(folder), f"{line} --jobs 0 --json r.json"
    assert "--resume to go on from them, or --restart" in kabale(line, status=2).err
    assert contents(folder) == before
    kabale(f"{line} --restart")
    assert not Path("r.json.partial").exists()


def test_a_run_with_no_output_keeps_its_finished_games_too(folder):
    played = []

    def agent(observation, mask):
        return None

    def reset(seed):
        played.append(seed)
        if len(played) == 60:
            raise KeyboardInterrupt

    agent.reset = reset
    with pytest.raises(KeyboardInterrupt):
        benchmark("kabale", agent, games=70, jobs=0)
    with pytest.raises(ValueError, match="finished games of an interrupted run"):
        benchmark("kabale", agent, games=70, jobs=0)
    assert len(played) == 60


def test_a_damaged_line_of_a_journal_costs_no_other_chunk(kabale, folder):
    header, chunk = (STORED / "journal-2.partial").read_bytes().splitlines(True)
    chunk = json.loads(chunk)
    chunk["result"]["seconds"] = 6e6
    Path("r.json.partial").write_bytes(header + b"damaged\n" + json.dumps(chunk).encode() + b"\n")
    kabale("benchmark kabale --agent greedy --games 600 --jobs 0 --json r.json --resume")
    assert json.loads(Path("r.json").read_text("utf-8"))["results"][0]["seconds_per_game"] >= 1e4


def test_a_file_system_without_locks_still_gets_its_journal(kabale, folder, monkeypatch):
    def refuse(*arguments, **keywords):
        raise NotImplementedError

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    shutil.copy(STORED / "journal-2.partial", "r.json.partial")
    kabale("benchmark kabale --agent greedy --games 600 --jobs 0 --json r.json --resume")
    storage = Storage(folder)
    storage.claim("kabale")
    assert storage.load_game("kabale") is None


@pytest.mark.parametrize("flags", ["", pytest.param("--seeds 0,1", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_folder_that_a_run_is_writing_is_not_touched(kabale, folder, flags):
    tiny = (
        "--policy mlp --threads 1 --set envs=32,rollout_steps=8,batch_size=128,validation_games=5"
    )
    line, inner = f"train kabale {tiny} --steps 10000000000", "run/seed-0" if flags else "run"
    live = start(f"{line} {flags} --out run")
    try:
        # These stay as they are until the second validation, which this run never reaches.
        files = [Path(inner, name) for name in ("best.npz", "progress.csv", "settings.toml")]
        wait_for(lambda: files[0].exists() and count_lines(files[1]) > 1, live)
        before = [(path.stat().st_ino, path.read_bytes()) for path in files]
        for more in ("--overwrite", "--resume"):
            for where in (f"{flags} --out run", f"--out {inner}"):
                assert "another run is writing" in kabale(f"{line} {where} {more}", status=2).err
        assert [(path.stat().st_ino, path.read_bytes()) for path in files] == before
    finally:
        live.kill()
        live.communicate()


MINE = """
import helper
open("table.txt").close()
def play(observation, mask, file=None):
    return mask.argmax()
"""
BENCHMARK = "benchmark KabaleDraw3 --games 2"


@pytest.mark.parametrize(
    "line",
    [
        f"{BENCHMARK} --agent run --json run/best.npz",
        f"{BENCHMARK} --agent run --episodes run/progress.csv",
        pytest.param(
            f"{BENCHMARK} --agent run --json link",
            marks=pytest.mark.skipif(IS_WINDOWS, reason="a symbolic link needs a privilege"),
        ),
        f"{BENCHMARK} --agent greedy --group all=run/[bl]*.npz --report run/last.npz",
        f"{BENCHMARK} --agent sb3:model.zip --jobs 0 --json model.zip",
        f"{BENCHMARK} --agent mine:play --json mine.py",
        f"{BENCHMARK} --agent mine.py:play --json helper.py",
        f"{BENCHMARK} --agent mine:play --json table.txt",
        f"{BENCHMARK} --agent mine:play@file=deals.txt --json deals.txt",
        "advise KabaleDraw3 position.txt --agent run --json run/best.npz",
        "advise KabaleDraw3 position.txt --agent mine.py:play --json mine.py",
        "deals kabale --deals deals.txt --out deals.txt",
        "solve kabale --deals deals.txt --winnable deals.txt",
        "analyse episodes.jsonl --json episodes.jsonl",
        "compare results.json --json results.json",
        "train kabale --deals mine/deals.txt --out mine --overwrite",
        "train KabaleDraw3 --config run/settings.toml --out run --overwrite",
    ],
)
def test_no_output_replaces_a_file_that_the_command_reads(kabale, folder, line):
    shutil.copytree(STORED / "release-0.3.0", folder, dirs_exist_ok=True)
    position = to_text("kabale", Position("kabale", shuffled(0)).observation)
    texts = {"mine.py": MINE, "helper.py": "", "table.txt": "1", "position.txt": position}
    texts |= dict.fromkeys(("deals.txt", "mine/deals.txt"), shuffled(0))
    Path("mine").mkdir()
    for name, text in texts.items():
        Path(name).write_text(text)
    if line.endswith("link"):
        Path("link").symlink_to("run/best.npz")
    before = contents(folder)
    cause = "belongs to no run" if "--out mine" in line else "is read by this command"
    assert cause in kabale(line, status=2).err
    assert contents(folder) == before


@pytest.mark.parametrize("output", ["--json a.json", "--report a.html", "--curves a.png"])
def test_compare_replaces_only_an_earlier_comparison(kabale, folder, output):
    shutil.copy(STORED / "release-0.3.0/results.json", "b.json")
    other = Path(shutil.copy("b.json", output.split()[1]))
    assert "no earlier comparison" in kabale(f"compare {output} b.json", status=2).err
    assert other.read_bytes() == Path("b.json").read_bytes()
    other.unlink()
    for _ in range(2):
        kabale(f"compare {output} b.json")
