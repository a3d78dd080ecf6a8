"""What follows from the facts: a row for each agent and group, their differences, the ceiling."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from kabale_env.jit import Array
from kabale_training.results.intervals import (
    Estimate,
    bounded_mean,
    over_seeds_and_deals,
    paired_difference,
    wilson_interval,
)
from kabale_training.results.model import DEAL_VERDICTS, Entry, Scores, Setting
from kabale_training.results.outcomes import is_whole
from kabale_training.results.ranking import standing, why_not_seeds


class Row(NamedTuple):
    """An agent, or a group of runs."""

    label: str
    runs: list[Entry]
    games: int
    win_rate: Estimate
    mean_return: Estimate | None
    track: str
    unranked: list[str]

    @property
    def shipped(self) -> bool:
        return all(run.shipped for run in self.runs)

    @property
    def steps(self) -> int:
        return max(run.training.steps or 0 if run.training else 0 for run in self.runs)


class Difference(NamedTuple):
    """`row` less `baseline`, on the deals that both played."""

    row: Row
    baseline: Row
    games: int
    win_rate: Estimate
    mean_return: Estimate | None


def row_of(scores: Scores, label: str) -> Row:
    runs = [scores.entries[name] for name in scores.groups.get(label, [label])]
    totals, games = [run.totals for run in runs], min(run.totals.games for run in runs)
    means = [total.mean_return for total in totals if total.mean_return is not None]
    wins = Estimate(float(np.mean([total.win_rate for total in totals])), None)
    returns = Estimate(float(np.mean(means)), None) if len(means) == len(runs) else None
    if len(runs) == 1:
        wins = wins._replace(interval=totals[0].win_rate_ci95)
        returns = returns and returns._replace(interval=totals[0].mean_return_ci95)
    elif all(len(run.outcomes) for run in runs) and not why_not_seeds(runs):
        table, limits = _table(runs, games), scores.setting.return_range
        wins = over_seeds_and_deals(table["end"] == "won", None, (0, 1))
        returns = returns and over_seeds_and_deals(table["returns"], None, limits)
    verdict = standing(scores.setting, runs, len(scores.unscored.get(label, ())))
    return Row(label, runs, games, wins, returns, *verdict)


def leading_rows(scores: Scores) -> list[Row]:
    """The groups, and the agents that are in none. A group with the baseline in it is opened."""
    groups = {label: runs for label, runs in scores.groups.items() if scores.baseline not in runs}
    labels = [*groups, *(label for label in scores.entries if label not in chain(*groups.values()))]
    return [row_of(scores, label) for label in labels]


def differences(scores: Scores, rows: Sequence[Row]) -> Iterator[Difference]:
    """Each row less the baseline; or else each of the user's rows less every other row."""
    pairs = [(row, other) for other, row in combinations(sorted(rows, key=_is_own), 2)]
    pairs = [pair for pair in pairs if _is_own(pair[0])]
    if scores.baseline:
        baseline = row_of(scores, scores.baseline)
        pairs = [(row, baseline) for row in rows if row.label != baseline.label]
    return filter(None, (difference(scores.setting, *pair) for pair in pairs))


def _is_own(row: Row) -> bool:
    return not row.shipped


def difference(setting: Setting, row: Row, baseline: Row) -> Difference | None:
    """None if one of them has no outcomes deal by deal."""
    if not (games := min(len(run.outcomes) for run in (*row.runs, *baseline.runs))):
        return None
    ours, theirs = _table(row.runs, games), _table(baseline.runs, games)
    wins, returns = (
        [t["end"] == "won" for t in (ours, theirs)],
        [ours["returns"], theirs["returns"]],
    )
    low, high = setting.return_range
    if len(ours) == len(theirs) == 1:
        in_wins = paired_difference(wins[0][0], wins[1][0])
        in_return = bounded_mean(returns[0][0] - returns[1][0], (low - high, high - low))
    else:
        in_wins = over_seeds_and_deals(wins[0], wins[1], (-1, 1))
        in_return = over_seeds_and_deals(returns[0], returns[1], (low - high, high - low))
    if why_not_seeds(row.runs) or why_not_seeds(baseline.runs):
        in_wins, in_return = Estimate(in_wins.mean, None), Estimate(in_return.mean, None)
    has_returns = is_whole(ours) and is_whole(theirs)
    return Difference(row, baseline, games, in_wins, in_return if has_returns else None)


def _table(runs: Sequence[Entry], games: int) -> Array:
    """Outcomes by run and deal."""
    return np.stack([run.outcomes[:games] for run in runs])


def proven_verdicts(scores: Scores) -> list[str]:
    """The solver's, where a win by any agent is a proof too."""
    wins = (np.flatnonzero(entry.outcomes["end"] == "won") for entry in scores.entries.values())
    won = set(chain(*(deals.tolist() for deals in wins)))
    return ["winnable" if deal in won else verdict for deal, verdict in enumerate(scores.verdicts)]


def share_of_winnable(row: Row, verdicts: list[str]) -> Estimate | None:
    winnable, _, unknown = map(verdicts[: row.games].count, DEAL_VERDICTS)
    if not winnable or row.games > len(verdicts):
        return None
    won = min(row.runs[0].totals.won, winnable)
    interval = wilson_interval(won, winnable + unknown)[0], wilson_interval(won, winnable)[1]
    share = sum(run.totals.won for run in row.runs) / len(row.runs) / winnable
    return Estimate(share, interval if len(row.runs) == 1 else None)
