"""The report: a page with the tables, charts of their figures, and sample games to replay."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from kabale_env.episodes import Episode
from kabale_env.page import page_of
from kabale_env.page.data import game_data
from kabale_env.support.files import write_text
from kabale_training.reports import sheets
from kabale_training.reports.cells import name_of, pair_name, points, signed
from kabale_training.reports.remarks import remarks, shared_reasons
from kabale_training.results.intervals import Estimate
from kabale_training.results.model import SAMPLES, Entry, Scores, Setting
from kabale_training.results.rows import (
    Difference,
    Row,
    difference,
    differences,
    proven_verdicts,
    share_of_winnable,
)

_FEWEST_GAMES = 10  # on which a lead may be called clear
_LONGEST_NAME = 200  # of an agent above a sample game


def write_report(path: Path, scores: Scores, more_keys: Mapping[str, Any]) -> None:
    setting = scores.setting
    rows = sheets.shown_rows(scores)
    verdicts = proven_verdicts(scores)
    # The runs of a shipped group are not listed one by one.
    runs = [run for row in rows for run in row.runs if len(row.runs) == 1 or not row.shipped]
    tables = []
    if rows:
        tables += [sheets.score_sheet(scores, rows), sheets.play_sheet(runs)]
    if scores.unscored:
        tables.append(sheets.validation_sheet(scores))
    report = {
        **more_keys,
        "title": sheets.title_of(setting),
        "verdict": " ".join(_verdict(setting, rows)),
        "remarks": list(remarks(scores, rows)),
        "tables": [table._asdict() for table in tables],
        "money": setting.is_for_money,
        "returnName": sheets.return_name(setting),
        "rows": [_row_bar(row, verdicts) for row in rows],
        "pairs": [_difference_bar(pair) for pair in differences(scores, rows)],
        "runs": [_run_details(run) for run in runs],
    }
    assets = files(__package__) / "assets"
    style = (assets / "report.css").read_text("utf-8")
    script = (assets / "report.js").read_text("utf-8")
    write_text(path, page_of(_samples(scores, runs), {"report": report}, style, script))


def _row_bar(row: Row, verdicts: list[str]) -> dict[str, Any]:
    return {
        "name": name_of(row),
        "wins": row.win_rate,
        "return": row.mean_return,
        "adjusted": row.adjusted,
        "shipped": row.shipped,
        "share": share_of_winnable(row, verdicts),
    }


def _difference_bar(pair: Difference) -> dict[str, Any]:
    return {
        "name": pair_name(pair),
        "wins": pair.win_rate,
        "return": pair.mean_return,
        "adjusted": pair.adjusted,
    }


def _run_details(run: Entry) -> dict[str, Any]:
    analysis = run.analysis.model_dump() if run.analysis else None
    return {"agent": name_of(run), "analysis": analysis}


def _samples(scores: Scores, runs: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    for number, run in enumerate(runs):
        games = scores.samples.get(run.agent) or _first_games(scores.episodes.get(run.agent, ()))
        for game in games:
            yield game | {"row": number, "agent": run.agent[:_LONGEST_NAME]}


def _first_games(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    """The first wins and the first losses, as the page takes them."""
    wins = [index for index, episode in enumerate(episodes) if episode.won]
    losses = [index for index, episode in enumerate(episodes) if not episode.won]
    return [game_data(index, episodes[index]) for index in wins[:SAMPLES] + losses[:SAMPLES]]


def _verdict(setting: Setting, rows: Sequence[Row]) -> Iterator[str]:
    """The user's best row, against its nearest rival. A row with faults of its own is neither."""
    shared = shared_reasons(rows)
    fair = [row for row in rows if set(row.unranked) <= set(shared)]
    if not fair:
        return
    fair.sort(key=lambda row: -sheets.measure_of(setting, row).mean)
    place = next((place for place, row in enumerate(fair) if not row.shipped), 0)
    best = fair[place]
    name = name_of(best)
    score = _score_in_words(setting, best)
    if len(fair) == 1:
        yield f"{name} has {score}."
    elif place == 0:
        yield f"{name} is best here, with {score}."
        yield from _gap_in_words(setting, best, fair[1], "lead over")
    else:
        others = "the other row" if len(fair) == 2 else f"{place} of the {len(fair) - 1} other rows"
        yield f"{name} has {score}, and is behind {others}."
        yield from _gap_in_words(setting, best, fair[place - 1], "gap to")


def _is_in_money(setting: Setting, row: Row) -> bool:
    return setting.is_for_money and row.mean_return is not None


def _score_in_words(setting: Setting, row: Row) -> str:
    mean = sheets.measure_of(setting, row).mean
    score = f"{mean:+.2f} a game" if _is_in_money(setting, row) else f"{mean:.1%} won"
    if len(row.runs) > 1:
        score += f" over its {len(row.runs)} runs"
    return score


def _gap_in_words(setting: Setting, row: Row, rival: Row, relation: str) -> Iterator[str]:
    """Nothing where the two have no paired interval."""
    pair = difference(setting, row, rival)
    if pair is None:
        return
    name = name_of(rival)
    plain = sheets.measure_of(setting, pair)
    if plain.interval is None:
        return
    size = _size_in_words(setting, row, plain)
    yield f"Its {relation} {name} is {_clarity(plain, pair.games)}: {size} on the same deals."
    if pair.adjusted:
        size = _size_in_words(setting, row, pair.adjusted)
        yield f"Adjusted for luck, the difference is {_clarity(pair.adjusted, pair.games)}: {size}."


def _clarity(gap: Estimate, games: int) -> str:
    low, high = gap.interval or (0, 0)
    is_clear = (low > 0 or high < 0) and games >= _FEWEST_GAMES
    return "clear" if is_clear else "not clear"


def _size_in_words(setting: Setting, row: Row, gap: Estimate) -> str:
    if _is_in_money(setting, row):
        return f"{signed(gap)} a game"
    return f"{points(gap)} points"
