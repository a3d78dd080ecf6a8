"""What the terminal, the notebook, the report and `--table` all show of results."""

from collections.abc import Iterator, Sequence

from kabale_env.episodes import ENDINGS, GAVE_UP
from kabale_env.run_record import RunRecord
from kabale_training.reports.cells import (
    count_of,
    milliseconds,
    name_of,
    pair_name,
    percent,
    points,
    signed,
    steps_in_brief,
    with_margin,
)
from kabale_training.reports.remarks import remarks
from kabale_training.reports.tables import Part, Sheet, sheet_of
from kabale_training.results.intervals import Estimate
from kabale_training.results.model import Entry, Scores, Setting
from kabale_training.results.rows import (
    Difference,
    Row,
    differences,
    leading_rows,
    proven_verdicts,
    share_of_winnable,
)

_ADAPTER_GAVE_UP = "adapter\ngave up"
_AGENT_GAVE_UP = "agent\ngave up"
_WAYS_TO_LOSE = (*(end for end in ENDINGS if end != "won"), _ADAPTER_GAVE_UP, _AGENT_GAVE_UP)


def title_of(setting: Setting) -> str:
    deals = f"{setting.games:,} {setting.deals_in_words}" if setting.games else "not scored yet"
    return f"{setting.rules_in_words}; {deals}"


def parts_of(scores: Scores) -> Iterator[Part]:
    """Beside shipped results the differences join the first table, so that all fits one screen."""
    rows = shown_rows(scores)
    pairs = differences(scores, rows)
    sheets = []
    has_shipped = any(row.shipped for row in rows)
    if has_shipped:
        sheets.append(score_sheet(scores, rows, pairs))
        if adjusted := [pair for pair in pairs if pair.adjusted]:
            sheets.append(_difference_sheet(scores.setting, adjusted))
    elif rows:
        sheets.append(score_sheet(scores, rows))
        sheets.append(play_sheet(list(scores.entries.values())))
        if pairs:
            sheets.append(_difference_sheet(scores.setting, pairs))
    if scores.unscored:
        sheets.append(validation_sheet(scores))

    yield title_of(scores.setting)
    yield sheets[0]
    for sheet in sheets[1:]:
        yield ""
        yield sheet
    lines = list(remarks(scores, rows))
    if has_shipped and pairs:
        unit = "money a game" if scores.setting.is_for_money else "points of win rate"
        if not scores.baseline:
            lines.append("A difference is your score minus that row's, on the deals both played.")
        lines.append(f"Differences are in {unit}, with a 95% margin.")
    if lines:
        yield ""
        yield from lines


def shown_rows(scores: Scores) -> list[Row]:
    """A row with more against it than the others comes after them. Shipped ones go by score."""

    def place(row: Row) -> tuple[bool, int, float]:
        score = measure_of(scores.setting, row).mean if row.shipped else 0
        return row.shipped, len(row.unranked), -score

    return sorted(leading_rows(scores), key=place)


def measure_of(setting: Setting, of: Row | Difference) -> Estimate:
    """The game's own: money, or else wins."""
    return of.mean_return if setting.is_for_money and of.mean_return else of.win_rate


def return_name(setting: Setting) -> str:
    """Empty unless a reward was asked for."""
    if setting.is_for_money:
        return "money a game"
    reward = setting.options.get("reward")
    return f"mean {reward} return" if reward else ""


def _adjusted_heading(setting: Setting) -> str:
    measure = "money" if setting.is_for_money else "win rate"
    return f"luck-adjusted\n{measure} (95%)"


def score_sheet(scores: Scores, rows: Sequence[Row], pairs: Sequence[Difference] = ()) -> Sheet:
    """With `pairs` it is brief, and has a column for each row that is set against others."""
    setting = scores.setting
    columns = {"agent": [name_of(row) for row in rows]}
    if not pairs or any(row.games != setting.games for row in rows):
        columns["games"] = [f"{row.games:,}" for row in rows]
    if setting.is_for_money:
        columns["money a game (95%)"] = [signed(row.mean_return) for row in rows]
    if not (pairs and setting.is_for_money):
        columns["won (95%)"] = [percent(row.win_rate) for row in rows]
    in_words = signed if setting.is_for_money else percent
    columns[_adjusted_heading(setting)] = [in_words(row.adjusted) for row in rows]
    if pairs:
        columns |= _lead_columns(scores, rows, pairs)
    else:
        if name := return_name(setting):
            columns[f"{name} (95%)"] = [signed(row.mean_return) for row in rows]
        verdicts = proven_verdicts(scores)
        shares = [share_of_winnable(row, verdicts) for row in rows]
        columns["win rate on\nwinnable deals"] = [
            f"{share.mean:.1%}" if share else "" for share in shares
        ]
        columns["runs"] = [str(len(row.runs)) if row.label in scores.groups else "" for row in rows]
    columns["training\nsteps"] = [steps_in_brief(row.steps) for row in rows]
    if not pairs or any(row.simulated_steps and not row.shipped for row in rows):
        columns["simulated\nsteps a game"] = [steps_in_brief(row.simulated_steps) for row in rows]
    columns["track"] = [row.track for row in rows]
    return sheet_of(columns, "track")


def _lead_columns(
    scores: Scores, rows: Sequence[Row], pairs: Sequence[Difference]
) -> dict[str, list[str]]:
    """Each row's lead over the baseline; or else the lead of each of the user's rows over it."""
    labels = [row.label for row in rows]
    own_rows = sum(not row.shipped for row in rows)
    scale = 1 if scores.setting.is_for_money else 100
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        if scores.baseline:
            heading = f"this row minus\n{name_of(pair.baseline)}"
            place = labels.index(pair.row.label)
        else:
            heading = f"{pair.row.label}\nminus this row" if own_rows > 1 else "difference"
            place = labels.index(pair.baseline.label)
        cells = columns.setdefault(heading, [""] * len(rows))
        cells[place] = with_margin(measure_of(scores.setting, pair), scale)
    return columns


def play_sheet(runs: Sequence[Entry]) -> Sheet:
    columns = {
        "agent": [name_of(run) for run in runs],
        "cards on\nfoundations": [f"{run.totals.mean_foundation:.1f}" for run in runs],
        "cards\nface down": [f"{run.totals.mean_face_down:.1f}" for run in runs],
        "won": [f"{run.totals.won:,}" for run in runs],
    }
    losses = [_losses(run) for run in runs]
    for way in _WAYS_TO_LOSE:
        columns[way] = [count_of(counts.get(way)) for counts in losses]
    columns["ms/\ngame"] = [milliseconds(run.seconds_per_game) for run in runs]
    columns["uses"] = [", ".join(run.uses) for run in runs]
    return sheet_of(columns, "uses")


def _losses(run: Entry) -> dict[str, int]:
    """Its games by their ending. Those given up are split by who did so, where that is known."""
    counts = dict(run.totals.endings or {})
    if run.stopped is not None and GAVE_UP in counts:
        counts[_AGENT_GAVE_UP] = counts.pop(GAVE_UP) - run.stopped
        counts[_ADAPTER_GAVE_UP] = run.stopped
    return counts


def _difference_sheet(setting: Setting, pairs: Sequence[Difference]) -> Sheet:
    columns = {"paired difference": [pair_name(pair) for pair in pairs]}
    if name := return_name(setting):
        columns[f"{name} (95%)"] = [signed(pair.mean_return) for pair in pairs]
    columns["win rate, in points (95%)"] = [points(pair.win_rate) for pair in pairs]
    in_words = signed if setting.is_for_money else points
    columns[_adjusted_heading(setting)] = [in_words(pair.adjusted) for pair in pairs]
    return sheet_of(columns)


def validation_sheet(scores: Scores) -> Sheet:
    lines = []
    for label, runs in scores.unscored.items():
        for run in runs:
            steps = f"{run.steps or 0:,}"
            if not run.finished:
                steps += ", unfinished"
            lines.append([label, steps, _best_validation(scores.setting, run)])
    return Sheet(["run without a score", "steps", "best validation"], lines)


def _best_validation(setting: Setting, run: RunRecord) -> str:
    if setting.is_for_money:
        money = max((point.mean_return or 0 for point in run.curve), default=0)
        return f"{money:+.2f}"
    win_rate = max((point.win_rate for point in run.curve), default=0)
    return f"{win_rate:.1%}"
