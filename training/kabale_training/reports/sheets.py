"""What the terminal, the notebook, the report and `--table` all show of results."""

from collections.abc import Iterator, Sequence

from kabale_env.episodes import GAVE_UP
from kabale_training.reports.tables import Part, Sheet, sheet_of
from kabale_training.results.intervals import Estimate
from kabale_training.results.model import DEAL_VERDICTS, Entry, Scores, Setting
from kabale_training.results.ranking import MOST_STEPS
from kabale_training.results.rows import (
    Difference,
    Row,
    differences,
    leading_rows,
    proven_verdicts,
    share_of_winnable,
)

_ALWAYS_TOLD = ("requests", "unusable_replies")  # of a language model's usage, even if they are 0


def title_of(setting: Setting) -> str:
    deals = f"{setting.games:,} {setting.deals_in_words}" if setting.games else "not scored yet"
    return f"{setting.rules_in_words}; {deals}"


def parts_of(scores: Scores) -> Iterator[Part]:
    """Beside shipped results the differences join the first table, so that all fits one screen."""
    rows, parts = shown_rows(scores), list[Sheet]()
    pairs = list(differences(scores, rows))
    if any(row.shipped for row in rows):
        parts.append(score_sheet(scores, rows, pairs))
    elif rows:
        parts += [score_sheet(scores, rows), play_sheet(list(scores.entries.values()))]
        parts += [_difference_sheet(scores.setting, pairs)] * bool(pairs)
    parts += [validation_sheet(scores)] if scores.unscored else []
    yield from (title_of(scores.setting), parts[0])
    for sheet in parts[1:]:
        yield from ("", sheet)
    if lines := list(remarks(scores, rows)):
        yield from ("", *lines)


def shown_rows(scores: Scores) -> list[Row]:
    """A row with more against it than the others comes after them. Shipped ones go by score."""

    def place(row: Row) -> tuple[bool, int, float]:
        return row.shipped, len(row.unranked), -row.shipped * measure_of(scores.setting, row).mean

    return sorted(leading_rows(scores), key=place)


def measure_of(setting: Setting, of: Row | Difference) -> Estimate:
    """The game's own: money, or else wins."""
    return of.mean_return if setting.is_for_money and of.mean_return else of.win_rate


def percent(rate: Estimate) -> str:
    ends = " ({:.1f}–{:.1f})".format(*(100 * n for n in rate.interval)) if rate.interval else ""
    return f"{rate.mean:.1%}{ends}"


def signed(mean: Estimate | None, scale: float = 1, digits: int = 2) -> str:
    if mean is None:
        return ""
    first, *ends = (f"{scale * n:+.{digits}f}" for n in (mean.mean, *(mean.interval or ())))
    return first + (" ({} to {})".format(*ends) if ends else "")


def _with_margin(mean: Estimate, scale: float) -> str:
    margin = max((abs(end - mean.mean) for end in mean.interval or ()), default=None)
    return f"{scale * mean.mean:+.1f}" + ("" if margin is None else f" ±{scale * margin:.1f}")


def return_name(setting: Setting) -> str:
    """Empty unless a reward was asked for."""
    reward = setting.options.get("reward", "")
    return "money a game" if setting.is_for_money else reward and f"mean {reward} return"


def score_sheet(scores: Scores, rows: Sequence[Row], pairs: Sequence[Difference] = ()) -> Sheet:
    """With `pairs` it is brief, and has a column for each row that is set against others."""
    setting, verdicts = scores.setting, proven_verdicts(scores)
    columns = {"agent": [row.label + "*" * row.shipped for row in rows]}
    if not pairs or any(row.games != setting.games for row in rows):
        columns["games"] = [f"{row.games:,}" for row in rows]
    if setting.is_for_money:
        columns["money a game (95%)"] = [signed(row.mean_return) for row in rows]
    if not (pairs and setting.is_for_money):
        columns["won (95%)"] = [percent(row.win_rate) for row in rows]
    for pair in pairs:
        is_less = bool(scores.baseline)
        heading = f"this less\n{pair.baseline.label}" if is_less else f"{pair.row.label}\nless this"
        cells = columns.setdefault(heading, [""] * len(rows))
        place = [row.label for row in rows].index((pair.row if is_less else pair.baseline).label)
        cells[place] = _with_margin(measure_of(setting, pair), 1 if setting.is_for_money else 100)
    if not pairs:
        if name := return_name(setting):
            columns[f"{name} (95%)"] = [signed(row.mean_return) for row in rows]
        shares = (share_of_winnable(row, verdicts) for row in rows)
        columns["share of\nwinnable"] = [f"{share.mean:.1%}" if share else "" for share in shares]
        columns["runs"] = [f"{len(row.runs)}" * (row.label in scores.groups) for row in rows]
    columns["steps"] = [f"{row.steps / 1e6:.1f}M" * (row.steps > 0) for row in rows]
    return sheet_of(columns | {"track": [row.track for row in rows]}, "track")


def play_sheet(runs: Sequence[Entry]) -> Sheet:
    totals = [run.totals for run in runs]
    columns = {
        "agent": [run.agent for run in runs],
        "mean on\nfoundations": [f"{total.mean_foundation:.1f}" for total in totals],
        "mean\nface down": [f"{total.mean_face_down:.1f}" for total in totals],
        "won": [f"{total.won:,}" for total in totals],
    }
    endings = [_endings(run) for run in runs]
    for end in (
        "dead end",
        "stalled",
        "stopped by\nadapter",
        "resigned",
        "stopped or\nresigned",
        "error",
    ):
        columns[end] = [f"{counts[end]:,}" if counts.get(end) else "" for counts in endings]
    times = (run.seconds_per_game for run in runs)
    columns["ms a\ngame"] = [f"{1000 * t:,.{2 * (t < 0.1)}f}" if t else "" for t in times]
    return sheet_of(columns | {"uses": [", ".join(run.uses) for run in runs]}, "uses")


def _endings(run: Entry) -> dict[str, int]:
    counts = run.totals.endings or {}
    if run.stopped is None:
        return counts | {"stopped or\nresigned": counts.get(GAVE_UP, 0)}
    resigned = counts.get(GAVE_UP, 0) - run.stopped
    return counts | {"stopped by\nadapter": run.stopped, "resigned": resigned}


def _difference_sheet(setting: Setting, pairs: Sequence[Difference]) -> Sheet:
    columns = {"paired difference": [f"{p.row.label} − {p.baseline.label}" for p in pairs]}
    if name := return_name(setting):
        columns[f"{name} (95%)"] = [signed(pair.mean_return) for pair in pairs]
    columns["win rate, in points (95%)"] = [signed(pair.win_rate, 100, 1) for pair in pairs]
    return sheet_of(columns)


def validation_sheet(scores: Scores) -> Sheet:
    name, form = ("mean_return", "+.2f") if scores.setting.is_for_money else ("win_rate", ".1%")
    lines = [
        [
            label,
            f"{run.steps or 0:,}" + ", unfinished" * (not run.finished),
            format(max((getattr(point, name) or 0 for point in run.curve), default=0), form),
        ]
        for label, runs in scores.unscored.items()
        for run in runs
    ]
    return Sheet(["run without a score", "steps", "best validation"], lines)


def remarks(scores: Scores, rows: Sequence[Row]) -> Iterator[str]:
    """What the tables have no column for."""
    for reason in dict.fromkeys(reason for row in rows for reason in row.unranked):
        labels = [row.label for row in rows if reason in row.unranked]
        who = "every row" if len(labels) == len(rows) > 1 else ", ".join(labels)
        yield f"Unranked, {who}: {reason}."
    for row in rows:
        for run in () if row.shipped else row.runs:
            said = [*(w for w in run.warnings if w not in row.unranked), *_asides(scores, run)]
            yield from [f"{run.agent}: {'; '.join(said)}."] * bool(said)
    if any(len(row.runs) > 1 and row.win_rate.interval and not row.shipped for row in rows):
        yield "A group's intervals are over seeds and deals."
    if any(row.shipped for row in rows):
        yield "* marks a shipped result."
    elif verdicts := proven_verdicts(scores):
        counts = (f"{verdicts.count(verdict):,} {verdict}" for verdict in DEAL_VERDICTS)
        yield f"With every card known: {', '.join(counts)}"


def _asides(scores: Scores, run: Entry) -> Iterator[str]:
    if run.replayed:
        yield "checked by replaying its episodes"
    if training := run.training:
        if training.curve and training.scored_step not in (None, training.steps):
            yield f"the weights of step {training.scored_step:,} of {training.steps:,}"
        if training.init:
            yield f"it started from {training.init}, whose steps count too"
        if not training.steps_counted:
            yield "its steps were declared, not counted"
        if scores.setting.task and (training.steps or 0) > MOST_STEPS:
            yield f"trained for {training.steps:,} steps, beyond the task's budget"
    usage = {name: n for name, n in run.usage.items() if n or name in _ALWAYS_TOLD}
    if usage:
        yield ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in usage.items())
