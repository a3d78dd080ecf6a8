"""The README and the docs run as written, and point at things that exist."""

import itertools
import re
import runpy
import shlex
from pathlib import Path

import pytest

from helpers import GAMES
from kabale_agents.moves.games import move_tools_of
from kabale_env import __version__, games
from kabale_env.jit import dtype_of
from kabale_training.learning.settings import SETTING_NAMES

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# What in an example shows that it needs an extra.
OPTIONAL = {"import jax": "jax", ".mp4": "av", "kabale dataset": "minari"}


def examples(page):
    """Blocks marked `python`, `sh` or `text`. Slow commands and installs have no mark."""
    return re.findall(r"^```(python|sh|text)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, kabale, folder, monkeypatch):
    monkeypatch.setattr("kabale_training.workers.running.available_cores", lambda: 1)
    for language, code in examples(page):
        for sign, module in OPTIONAL.items():
            if sign in code:
                pytest.importorskip(module)
        if language == "python":
            name = re.match(r"# (\w+\.py)\n", code)
            (folder / (name[1] if name else "mine.py")).write_text(code, "utf-8")
            code = re.sub(r"\bsteps=[\d_]{6,}", "steps=4096, validation_games=20", code)
            code = re.sub(r"total_timesteps=[\d_]+", "total_timesteps=8192", code)
            exec(compile(code, page.name, "exec"), {"__name__": "__main__"})
        elif language == "text":
            (folder / "position.txt").write_text(code, "utf-8")
        else:
            code = re.sub(r"--steps \d{6,}", "--steps 4096 --set validation_games=20", code)
            for line in (
                re.sub(r"--games \d{4,}", "--games 50", code).replace("\\\n", "").splitlines()
            ):
                kabale("", *shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_worked_decision_prints_what_the_page_says(capsys):
    page = ROOT / "docs/played-and-scored.md"
    [(_, code)] = examples(page)
    exec(code, {})
    printed = capsys.readouterr().out.strip()
    assert f"```console\n{printed}\n```" in page.read_text("utf-8")


def test_the_site_and_the_readme_list_every_page():
    navigation = (ROOT / "zensical.toml").read_text("utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    for page in ROOT.glob("docs/*.md"):
        assert f'"docs/{page.name}"' in navigation
        assert f"(docs/{page.name})" in readme


def test_the_architecture_page_matches_the_tree():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = {ROOT / path for path in re.findall(r"`([\w.]+/[\w./]*)`", text)}
    assert [path for path in named if not path.exists()] == []
    patterns = ("kabale_env/*/__init__.py", "agents/*/*/__init__.py", "training/*/*/__init__.py")
    assert {file.parent for file in itertools.chain(*map(ROOT.glob, patterns))} <= named


@pytest.mark.parametrize("game", GAMES)
def test_the_documented_observation_is_the_real_one(game):
    text = (ROOT / f"docs/{game}.md").read_text("utf-8")
    record = dtype_of(games.GAMES[game].observation)
    real = [(str(record.fields[n][1]), str(record[n].itemsize), n) for n in record.names]
    lines = re.findall(r"^\| (\d+) \| (\d+)(?: each)? \| ([\w`, ]+)", text, re.M)
    assert real == [
        (str(int(start) + number * int(size)), size, name)
        for start, size, names in lines
        for number, name in enumerate(re.findall(r"\w+", names))
    ]


def test_the_api_reference_is_that_of_the_docstrings():
    pytest.importorskip("jax")
    built = runpy.run_path(str(ROOT / "docs/build_api.py"))["reference"]()
    assert (ROOT / "docs/api.md").read_text("utf-8") == built, "run make docs"


def test_the_scoreboard_is_that_of_the_results():
    built = runpy.run_path(str(ROOT / "docs/build_scoreboard.py"))["scoreboard"]()
    assert (ROOT / "docs/scoreboard.md").read_text("utf-8") == built, "run make docs"


@pytest.mark.parametrize("game", GAMES)
def test_the_documented_heuristic_is_the_real_one(game):
    text = (ROOT / "docs/heuristic.md").read_text("utf-8").partition(f"## {game.capitalize()}")[2]
    listed = re.findall(r"^\| `(\w+)` \| (\S+) \|", text.partition("\n## ")[0], re.M)
    assert {name: float(weight) for name, weight in listed} == move_tools_of(
        games.GAMES[game]
    ).heuristic


def test_every_training_setting_has_a_sentence():
    text = (ROOT / "docs/training-reference.md").read_text("utf-8")
    explained = re.findall(r"\w+", " ".join(re.findall(r"^\| ([`\w, ]+) \|.*\. \|$", text, re.M)))
    assert set(explained) >= set(SETTING_NAMES) - {"game"}


def test_the_citation_names_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.slow
def test_the_notebook_runs_and_shows_pictures_tables_and_the_player(folder):
    nbclient = pytest.importorskip("nbclient")
    nbformat = pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "docs/examples/tour.ipynb", 4)
    nbclient.execute(notebook, timeout=900)
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out
    ]
    assert "image/png" in shown[0]
    assert [re.search("<table|<iframe", data["text/html"])[0] for data in shown[2:]] == [
        *["<table"] * 2,
        "<iframe",
    ]
