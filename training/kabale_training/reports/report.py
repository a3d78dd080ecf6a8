"""The report: a page with the tables, charts of their figures, and sample games to replay."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from kabale_env.page import page_of
from kabale_env.support.files import write_text
from kabale_training.reports import sheets
from kabale_training.results.model import Scores, Setting
from kabale_training.results.rows import (
    Difference,
    Row,
    difference,
    differences,
    proven_verdicts,
    share_of_winnable,
)

_FEWEST_GAMES = 10  # on which a lead may be called clear


def write_report(path: Path, scores: Scores, more_keys: Mapping[str, Any]) -> None:
    rows, verdicts = sheets.shown_rows(scores), proven_verdicts(scores)
    runs = [run for row in rows for run in row.runs if len(row.runs) == 1 or not row.shipped]
    tables = [sheets.score_sheet(scores, rows), sheets.play_sheet(runs)] if rows else []
    tables += [sheets.validation_sheet(scores)] if scores.unscored else []

    def bar(name: str, of: Row | Difference) -> dict[str, Any]:
        return {"name": name, "wins": of.win_rate, "return": of.mean_return}

    report = {
        **more_keys,
        "title": sheets.title_of(scores.setting),
        "verdict": " ".join(_verdict(scores.setting, rows)),
        "remarks": list(sheets.remarks(scores, rows)),
        "tables": [table._asdict() for table in tables],
        "money": scores.setting.is_for_money,
        "returnName": sheets.return_name(scores.setting),
        "rows": [
            bar(row.label + "*" * row.shipped, row)
            | {"shipped": row.shipped, "share": share_of_winnable(row, verdicts)}
            for row in rows
        ],
        "pairs": [bar(f"{p.row.label} − {p.baseline.label}", p) for p in differences(scores, rows)],
        "runs": [{"agent": run.agent, "analysis": run.analysis or None} for run in runs],
    }
    samples = (
        game | {"row": number, "agent": run.agent[:200]}
        for number, run in enumerate(runs)
        for game in scores.samples.get(run.agent, ())
    )
    style, script = (
        (files(__package__) / "assets" / name).read_text("utf-8")
        for name in ("report.css", "report.js")
    )
    write_text(path, page_of(samples, {"report": report}, style, script))


def _verdict(setting: Setting, rows: Sequence[Row]) -> Iterator[str]:
    """The user's best row, against its nearest rival. A row with faults of its own is neither."""
    fair = [row for row in rows if all(set(row.unranked) <= set(o.unranked) for o in rows)]
    fair.sort(key=lambda row: -sheets.measure_of(setting, row).mean)
    if not (own := [row for row in fair if not row.shipped] or fair):
        return
    best, is_money = own[0], setting.is_for_money and own[0].mean_return
    mean, place = (
        sheets.measure_of(setting, best).mean,
        [row.label for row in fair].index(best.label),
    )
    score = f"{mean:+.2f} a game" if is_money else f"{mean:.1%} won"
    score += f" over its {len(best.runs)} runs" * (len(best.runs) > 1)
    if len(fair) == 1:
        yield f"{best.label} has {score}."
        return
    rank = f"is number {place + 1} of {len(fair)}" if place else "is best"
    yield f"{best.label} {rank}, with {score}."
    rival = fair[place - 1 if place else 1]
    if (pair := difference(setting, best, rival)) and (gap := sheets.measure_of(setting, pair))[1]:
        low, high = gap.interval or (0, 0)
        is_clear = (low > 0 or high < 0) and pair.games >= _FEWEST_GAMES
        size = (
            sheets.signed(gap) + " a game" if is_money else sheets.signed(gap, 100, 1) + " points"
        )
        clarity = "clear" if is_clear else "not clear, and could be luck"
        relation = "gap to" if place else "lead over"
        yield f"Its {relation} {rival.label} is {clarity}: {size} on the same deals."
