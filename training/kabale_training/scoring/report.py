"""The benchmark's report: charts of its figures, and sample games to replay."""

import json
from collections.abc import Iterator
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

from kabale_env.episodes import Episode
from kabale_env.page import page_of
from kabale_env.page.data import game_data
from kabale_env.support.files import write_text
from kabale_training.chunks.journal import Journal
from kabale_training.scoring import shown
from kabale_training.scoring.standings import Standings, difference

SAMPLES = 3  # wins, and losses, that it shows for each agent


def write_report(path: Path, summary: dict[str, Any], standings: Standings) -> None:
    results = [{key: r[key] for key in r if key != "outcomes"} for r in shown.rows_of(summary)]
    samples = (
        game | {"row": row, "agent": result["agent"][:200]}
        for row, result in enumerate(results)
        for game in standings.samples.get(result["agent"], ())
    )
    report = summary | {
        "title": shown.setting_in_words(summary),
        "dealt": shown.deals_in_words(summary),
        "verdict": " ".join(_verdicts(summary, standings)),
        "money": shown.is_for_money(summary),
        "results": results,
        "pairs": shown.pairs_of(summary),
        "remarks": list(shown.remarks(summary)),
    }
    style, script = (
        (files(__package__) / "assets" / name).read_text("utf-8")
        for name in ("report.css", "report.js")
    )
    write_text(path, page_of(samples, {"report": report}, style, script))


def _verdicts(summary: dict[str, Any], standings: Standings) -> Iterator[str]:
    """Who is best by the game's own measure, and whether the lead is clear. Groups come first."""
    is_money = shown.is_for_money(summary) and all(r["endings"] for r in summary["results"])
    measure = "mean_return" if is_money else "win_rate"
    groups, singles = summary.get("groups", []), shown.singles_of(summary)

    def score(entry: dict[str, Any]) -> str:
        figure = f"{entry[measure]:+.2f} a game" if is_money else f"{entry[measure]:.1%} won"
        return figure + f" over its {len(entry['agents'])} runs" * (len(entry["agents"]) > 1)

    def lead(best: dict[str, Any], second: dict[str, Any]) -> str:
        runs = standings.runs_of(best["agents"]), standings.runs_of(second["agents"])
        if not all(runs):
            return (
                f"Without outcomes deal by deal, its lead over {second['label']} has no interval."
            )
        pair, key = difference(*runs), "return_difference" if is_money else "difference"
        scale, digits, unit = (1, 2, "a game") if is_money else (100, 1, "points")
        gain, low, high = (f"{scale * n:+.{digits}f}" for n in (pair[key], *pair[f"{key}_ci95"]))
        clarity = "clear" if pair[f"{key}_ci95"][0] > 0 else "not clear, and could be luck"
        return (
            f"Its lead over {second['label']} is {clarity}: {gain.lstrip('+')} {unit} on the same "
            f"deals, with a 95% interval from {low} to {high}."
        )

    def best_of(entries: list[dict[str, Any]], among: str) -> Iterator[str]:
        best, *others = sorted(entries, key=lambda entry: -entry[measure])
        if not others:
            yield f"{best['label']} has {score(best)}."
        elif best[measure] == others[0][measure]:
            yield f"{best['label']} and {others[0]['label']} are level, with {score(best)}."
        else:
            yield f"{best['label']} is best{among}, with {score(best)}. {lead(best, others[0])}"

    if groups:
        yield from best_of(groups, " of the groups")
    if singles:
        rivals = singles + groups * (len(groups) == 1)
        yield from best_of(rivals, " of the single agents" * (len(groups) > 1))


def samples_in(journal: Journal, number: int) -> Iterator[dict[str, Any]]:
    """An agent's first wins, and its first losses of winnable deals, numbered by their deals."""
    wanted = {True: SAMPLES, False: SAMPLES}
    losses = list(journal.entries(number, "losses"))
    kept = zip(journal.entries(number, "kept"), journal.entries(number, "episodes"), strict=True)
    for index, line in takewhile(lambda pair: pair[0] < len(losses), kept):
        is_won = (verdict := losses[index]["verdict"]) == "won"
        if wanted[is_won] and verdict in ("won", "lost by a move", "still winnable"):
            wanted[is_won] -= 1
            yield game_data(index, Episode.from_record(json.loads(line)), losses[index])
