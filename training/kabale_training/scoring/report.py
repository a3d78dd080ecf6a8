"""The benchmark's report: charts of its figures, and sample games to replay."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

from kabale_env.episodes import Episode
from kabale_env.options import rules_in_words
from kabale_env.page import page_of
from kabale_env.page.data import game_data
from kabale_env.support.files import write_text
from kabale_training.chunks.journal import Journal
from kabale_training.intervals import paired_difference
from kabale_training.scoring.summary import Outcomes, Score

SAMPLES = 3  # wins, and losses, that it shows for each agent


def write_report(
    path: Path, summary: dict[str, Any], scores: Sequence[Score], journal: Journal
) -> None:
    outcomes = [score.outcomes for score in scores]
    samples = (
        game | {"task": task} for task in range(len(outcomes)) for game in _samples(journal, task)
    )
    title = rules_in_words(summary["game"], summary["options"])
    report = summary | {"title": title, "verdict": _verdict(summary["results"], outcomes)}
    style, script = (
        (files(__package__) / "assets" / name).read_text("utf-8")
        for name in ("report.css", "report.js")
    )
    write_text(path, page_of(samples, {"report": report}, style, script))


def _verdict(results: list[dict[str, Any]], outcomes: Sequence[Outcomes]) -> str:
    """Who is best, and whether the lead is clear."""
    best, *others = sorted(range(len(results)), key=lambda agent: -results[agent]["won"])
    name, rate = results[best]["agent"], results[best]["win_rate"]
    if not others:
        return f"{name} won {rate:.1%} of its games."
    second = results[others[0]]["agent"]
    gain, (low, high) = paired_difference(outcomes[best].won, outcomes[others[0]].won)
    if gain == 0:
        return f"{name} and {second} are level at the top, with {rate:.1%} won."
    return (
        f"{name} is best, with {rate:.1%} won. Its lead over {second} is "
        f"{'clear' if low > 0 else 'not clear, and could be luck'}: {100 * gain:.1f} points on the "
        f"same deals, with a 95% interval from {100 * low:+.1f} to {100 * high:+.1f}."
    )


def _samples(journal: Journal, task: int) -> Iterator[dict[str, Any]]:
    """An agent's first wins, and its first losses of winnable deals, numbered by their deals."""
    wanted = {True: SAMPLES, False: SAMPLES}
    losses = list(journal.entries(task, "losses"))
    kept = zip(journal.entries(task, "kept"), journal.entries(task, "episodes"), strict=True)
    for index, line in takewhile(lambda pair: pair[0] < len(losses), kept):
        is_won = (verdict := losses[index]["verdict"]) == "won"
        if wanted[is_won] and verdict in ("won", "lost by a move", "still winnable"):
            wanted[is_won] -= 1
            yield game_data(index, Episode.from_record(json.loads(line)), losses[index])
