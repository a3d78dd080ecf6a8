"""The sentences below the tables of results."""

from collections.abc import Iterator, Sequence

from kabale_env.tasks import SCORED_DEALS
from kabale_training.reports.cells import name_of
from kabale_training.results.model import DEAL_VERDICTS, Entry, Scores, Setting
from kabale_training.results.ranking import (
    AT_THE_BUDGET,
    MOST_STEPS,
    OTHER,
    are_equally_long,
    warnings_of,
    why_not_seeds,
)
from kabale_training.results.rows import Row, proven_verdicts

_ALWAYS_TOLD = ("requests", "unusable_replies")  # of a language model's usage, even if they are 0


def shared_reasons(rows: Sequence[Row]) -> list[str]:
    """The reasons for which every row is unranked."""
    if not rows:
        return []
    return [reason for reason in rows[0].unranked if all(reason in row.unranked for row in rows)]


def footnotes(rows: Sequence[Row]) -> Iterator[str]:
    """What must stand with any table of these rows. Each reason to be unranked comes once."""
    for reason in dict.fromkeys(reason for row in rows for reason in row.unranked):
        names = [name_of(row) for row in rows if reason in row.unranked]
        is_of_all = len(rows) > 1 and len(names) == len(rows)
        result = "Each result here" if is_of_all else f"The result of {', '.join(names)}"
        yield f"{result} is unranked on the scoreboard, since {reason}."
    if any(row.shipped for row in rows):
        yield "* marks a result that ships with kabale."
    if any(row.track.endswith(AT_THE_BUDGET) for row in rows):
        yield f"'{AT_THE_BUDGET}' marks a mean over 3 or more runs, each of at most 2M steps."


def remarks(scores: Scores, rows: Sequence[Row]) -> Iterator[str]:
    """What the tables have no column for."""
    setting = scores.setting
    yield from footnotes(rows)
    if setting.task and setting.is_on_test_deals and setting.games > SCORED_DEALS:
        extra = setting.games - SCORED_DEALS
        yield f"The first {SCORED_DEALS:,} deals are the test deals. The other {extra:,} are extra."
    own_rows = [row for row in rows if not row.shipped]
    if setting.task and any(row.track == OTHER for row in own_rows):
        yield "An agent's track follows from what it declares, as in uses = ['a fixed rule']."
    for row in own_rows:
        yield from _remarks_on(setting, row)
    if any(len(row.runs) > 1 and row.win_rate.interval for row in own_rows):
        yield "The interval of a mean over runs allows for both the seeds and the deals."
    if len(own_rows) == len(rows) and (verdicts := proven_verdicts(scores)):
        counts = [f"{verdicts.count(verdict):,} {verdict}" for verdict in DEAL_VERDICTS]
        yield f"The solver's verdicts on these deals: {', '.join(counts)}."


def _remarks_on(setting: Setting, row: Row) -> Iterator[str]:
    if not are_equally_long(row.runs) and not why_not_seeds(row.runs):
        fewest = min(run.training_steps for run in row.runs)
        yield f"{row.label}: its runs are not equally long, with {fewest:,} to {row.steps:,} steps."
    for run in row.runs:
        said = [warning for warning in warnings_of(setting, run) if warning not in row.unranked]
        said += _asides(setting, run)
        if said:
            yield f"{run.agent}: {'; '.join(said)}."


def _asides(setting: Setting, run: Entry) -> Iterator[str]:
    if run.replayed:
        yield "checked by replaying its episodes"
    if training := run.training:
        if training.curve and training.scored_step not in (None, training.steps):
            step = f"{training.scored_step:,} of {training.steps:,}"
            yield f"it played with the weights saved at step {step}"
        if training.init:
            yield f"it started from {training.init}, whose steps count too"
        if not training.steps_counted:
            yield "its steps were declared, not counted"
        if training.simulated_steps:
            yield f"its training also simulated {training.simulated_steps:,} steps"
        if setting.task and run.training_steps > MOST_STEPS:
            yield f"trained for {training.steps:,} steps, beyond the task's budget"
    usage = [
        f"{count:,} {name.replace('_', ' ')}"
        for name, count in run.usage.items()
        if count or name in _ALWAYS_TOLD
    ]
    if usage:
        yield ", ".join(usage)
