"""A resumed run gives the results of an unbroken one, or is refused."""

import json
import re
import shutil
from pathlib import Path

import pytest

from helpers import count_lines, read_results
from kabale_env import read_episodes
from kabale_training import analyse, benchmark
from kabale_training.workers.journal import Journal, journal_path, open_journal
from kabale_training.workers.workload import Chunk, Request, Workload

STORED = Path(__file__).parents[1] / "stored"


def workloads_run(monkeypatch):
    """A list that gains a workload's name for each chunk that is finished from now on."""
    names = []
    add = Journal.add

    def add_and_note(journal, workload, *arguments):
        names.append(workload.name)
        add(journal, workload, *arguments)

    monkeypatch.setattr(Journal, "add", add_and_note)
    return names


def without_times(text):
    """Greedy's time stands before its `uses`. A table's rules grow with it."""
    return re.sub(r"\S+(?= +a fixed rule)|─", "", text).split()


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("benchmark KlondikeDraw3", "benchmark klondike", "task = KlondikeDraw3, not None"),
        ("benchmark klondike", "benchmark KlondikeDraw3", "task = None, not KlondikeDraw3"),
        ("benchmark klondike --passes 2", "benchmark klondike", "options = "),
        ("benchmark klondike --ceiling", "benchmark klondike", "ceiling_seconds = 1.0"),
        ("benchmark klondike --seed 3", "benchmark klondike", "seed = 3, not 0"),
        ("benchmark klondike", "benchmark klondike --report r.html", "keep = nothing"),
    ],
)
def test_another_request_is_refused_and_changes_nothing(kabale, interrupt, first, second, cause):
    flags = "--agent random --games 510 --jobs 0 --json r.json"
    interrupt(1)
    kabale(f"{first} {flags}", status=130)
    journal = Path("r.json.partial").read_bytes()
    assert cause in kabale(f"{second} {flags} --resume", status=2).err
    assert (
        "is of `kabale benchmark`" in kabale("solve klondike --json r.json --resume", status=2).err
    )
    assert Path("r.json.partial").read_bytes() == journal


def test_an_old_journal_of_a_game_is_refused_for_a_task_and_stays_as_it_was(kabale):
    shutil.copy(STORED / "journal-3.partial", "r.json.partial")
    line = "benchmark KabaleDraw3 --agent greedy --games 600 --jobs 0 --json r.json --resume"
    assert "task = None, not KabaleDraw3" in kabale(line, status=2).err
    assert Path("r.json.partial").read_bytes() == (STORED / "journal-3.partial").read_bytes()


def test_an_old_journal_is_migrated_once(kabale, interrupt):
    shutil.copy(STORED / "journal-2.partial", "r.json.partial")
    line = "benchmark kabale --agent greedy --games 600 --jobs 0"
    interrupt(1)
    kabale(f"{line} --json r.json --resume", status=130)
    header, *chunks = map(json.loads, Path("r.json.partial").read_text("utf-8").splitlines())
    assert (header["format"], header["command"]) == (4, "benchmark")
    assert [(chunk["first"], chunk["size"]) for chunk in chunks] == [(0, 500), (500, 100)]
    kabale(f"{line} --json r.json --resume")
    kabale(f"{line} --json fresh.json")
    assert read_results("r.json", "stopped") == read_results("fresh.json", "stopped")


@pytest.mark.parametrize(
    "line",
    [
        "benchmark KabaleDraw3 --agent greedy --games 2 --ceiling --seconds 60",
        "benchmark KabaleDraw3 --agent greedy --games 2 --report r.html --seconds 60",
        "solve kabale --games 2 --seconds 60",
        "analyse episodes.jsonl --seconds 60",
        "dataset KabaleDraw3 --agent greedy --games 2 --chat c.jsonl",
        "dataset klondike --agent solver --games 1 --seed 3 --seconds 60 --out . --id a-v0",
    ],
)
def test_each_command_finds_and_resumes_its_journal_of_format_3(kabale, folder, monkeypatch, line):
    """Release 0.4.0 wrote them, most of them in its cache. Each holds all its games."""
    if "--id" in line:
        pytest.importorskip("minari")
    shutil.copytree(STORED / "journals-3", folder, dirs_exist_ok=True)
    shutil.copy(STORED / "format-1/episodes.jsonl", folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    redone = workloads_run(monkeypatch)
    resumed = kabale(f"{line} --jobs 0 --resume")
    assert "no interrupted run" not in resumed.err
    assert [name for name in redone if not name.startswith("verdicts")] == []
    fresh = kabale(f"{line} --jobs 0", *(["--overwrite"] if "--id" in line else []))
    assert without_times(resumed.out) == without_times(fresh.out)


def test_an_old_journals_reviews_are_redone(kabale):
    """They lack the luck and the timeline."""
    old = next(
        p for p in (STORED / "journals-3/kabale").iterdir() if "episodes_" in p.read_text("utf-8")
    )
    text = old.read_text("utf-8").replace('"seconds": 60.0', '"seconds": 60.0, "review": true', 1)
    Path("a.json.partial").write_text(text)
    shutil.copy(STORED / "format-1/episodes.jsonl", ".")
    line = "analyse episodes.jsonl --seconds 60 --review --jobs 0 --json a.json --resume"
    assert "they are redone" in kabale(line).err
    assert "timeline" in Path("a.json").read_text("utf-8")


def test_a_journal_of_format_4_resumes_with_every_kind_of_chunk(kabale, monkeypatch):
    shutil.copy(STORED / "journal-4.partial", "r.json.partial")
    line = "benchmark KabaleDraw3 --agent greedy --games 3 --luck --ceiling --seconds 60"
    redone = workloads_run(monkeypatch)
    kabale(f"{line} --report r.html --jobs 0 --json r.json --resume")
    assert redone == []
    kabale(f"{line} --report r.html --jobs 0 --json fresh.json")
    of_the_value = ("luck", "adjusted", "adjusted_ci95")  # which later weights may change
    assert read_results("r.json", *of_the_value) == read_results("fresh.json", *of_the_value)
    assert read_results("r.json")[0]["adjusted"] is not None


def test_a_journal_of_format_4_resumes_with_its_reviews(kabale, monkeypatch):
    shutil.copy(STORED / "journal-4-review.partial", "a.json.partial")
    shutil.copy(STORED / "format-1/episodes.jsonl", ".")
    redone = workloads_run(monkeypatch)
    kabale("analyse episodes.jsonl --seconds 60 --review --jobs 0 --json a.json --resume")
    assert redone == []
    assert "timeline" in Path("a.json").read_text("utf-8")


@pytest.mark.slow
def test_a_report_that_is_added_on_resuming_gives_each_game_its_own_verdict(folder, interrupt):
    def first_legal(observation, mask):
        return mask.argmax()

    def run(name, **more):
        files = {"episodes": f"{name}.jsonl", "json": f"{name}.json"}
        benchmark("KabaleDraw3", first_legal, games=70, seconds=60, jobs=0, **files, **more)

    interrupt(1)
    with pytest.raises(KeyboardInterrupt):
        run("resumed")
    assert count_lines("resumed.json.partial") == 2
    run("resumed", report="resumed.html", resume=True)
    run("unbroken", report="unbroken.html")

    [resumed] = read_results("resumed.json")
    [totals] = analyse(read_episodes("resumed.jsonl"), seconds=60, jobs=0).as_dict()["agents"]
    assert resumed["analysis"]["games"] == 70
    assert resumed["analysis"]["verdicts"] == totals["verdicts"]
    assert [resumed] == read_results("unbroken.json")


def test_a_random_seed_is_kept_on_resuming(kabale, interrupt):
    line = "benchmark kabale --agent random --games 510 --seed random --jobs 0 --json r.json"
    interrupt(1)
    kabale(line, status=130)
    header = json.loads(Path("r.json.partial").read_text("utf-8").splitlines()[0])
    kabale(f"{line} --resume")
    assert json.loads(Path("r.json").read_text("utf-8"))["seed"] == header["items"]["seed"]


def test_a_journal_of_a_newer_release_is_refused(kabale):
    header = {"format": 5, "command": "solve", "request": {}, "items": {}}
    Path("r.json.partial").write_text(json.dumps(header) + "\n")
    assert "from a newer kabale" in kabale("solve kabale --json r.json --resume", status=2).err


class Word(Chunk):
    text: str


class Words(Workload[Word]):
    chunk_type = Word


class WordsRequest(Request):
    command = "words"


def test_equal_runs_with_no_output_go_on_side_by_side(folder):
    path = journal_path(None, {})
    with (
        open_journal(path, WordsRequest(), {}, resume=False, restart=False) as first,
        open_journal(path, WordsRequest(), {}, resume=False, restart=False) as second,
    ):
        first.add(Words(), 0, 1, Word(text="first"))
        second.add(Words(), 0, 1, Word(text="second"))
        chunks = [*first.chunks(Words()), *second.chunks(Words())]
    assert [chunk.text for chunk in chunks] == ["first", "second"]
    assert list(path.parent.iterdir()) == []
