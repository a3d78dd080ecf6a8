"""What follows from the facts: a row for each agent and group, their differences, the ceiling."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kabale_env.jit import Array
from kabale_training.results import adjust
from kabale_training.results.intervals import (
    Estimate,
    bounded_mean,
    over_seeds_and_deals,
    paired_difference,
    wilson_interval,
)
from kabale_training.results.model import Entry, Scores, Setting
from kabale_training.results.outcomes import is_whole
from kabale_training.results.ranking import standing, why_not_seeds


class Row(NamedTuple):
    """An agent, or a group of runs."""

    label: str
    runs: list[Entry]
    games: int
    win_rate: Estimate
    mean_return: Estimate | None
    adjusted: Estimate | None  # the game's own measure with the luck taken out, if it was measured
    track: str
    unranked: list[str]

    @property
    def shipped(self) -> bool:
        return all(run.shipped for run in self.runs)

    @property
    def steps(self) -> int:
        """The training steps of its longest run."""
        return max(run.training_steps for run in self.runs)

    @property
    def simulated_steps(self) -> float:
        """The mean for a game."""
        return sum(run.simulated_steps for run in self.runs) / len(self.runs)


class Difference(NamedTuple):
    """`row` less `baseline`, on the deals that both played."""

    row: Row
    baseline: Row
    games: int
    win_rate: Estimate
    mean_return: Estimate | None
    adjusted: Estimate | None


def row_of(scores: Scores, label: str) -> Row:
    runs = [scores.entries[name] for name in scores.groups.get(label, [label])]
    games = min(run.totals.games for run in runs)
    track, unranked = standing(scores.setting, runs, len(scores.unscored.get(label, ())))
    return Row(
        label=label,
        runs=runs,
        games=games,
        win_rate=_win_rate(runs, games),
        mean_return=_mean_return(scores.setting, runs, games),
        adjusted=_adjusted(scores.setting, runs, games),
        track=track,
        unranked=unranked,
    )


def _win_rate(runs: Sequence[Entry], games: int) -> Estimate:
    if len(runs) == 1:
        return Estimate(runs[0].totals.win_rate, runs[0].totals.win_rate_ci95)
    if _has_interval(runs):
        return over_seeds_and_deals(_table(runs, games)["end"] == "won", None, (0, 1))
    return Estimate(float(np.mean([run.totals.win_rate for run in runs])), None)


def _mean_return(setting: Setting, runs: Sequence[Entry], games: int) -> Estimate | None:
    means = [run.totals.mean_return for run in runs if run.totals.mean_return is not None]
    if len(means) < len(runs):
        return None
    if len(runs) == 1:
        return Estimate(means[0], runs[0].totals.mean_return_ci95)
    if _has_interval(runs):
        return over_seeds_and_deals(_table(runs, games)["returns"], None, setting.return_range)
    return Estimate(float(np.mean(means)), None)


def _adjusted(
    setting: Setting, runs: Sequence[Entry], games: int, baseline: Sequence[Entry] = ()
) -> Estimate | None:
    """Less that of `baseline`, if one is given. None unless the luck of every run is known."""
    if any(len(run.luck) < games for run in (*runs, *baseline)):
        return None
    low, high = setting.return_range if setting.is_for_money else (0, 1)
    results, luck = _results_and_luck(setting, runs, games)
    if baseline:
        theirs = _results_and_luck(setting, baseline, games)
        estimate = adjust.adjusted(results, luck, theirs, (low - high, high - low))
    else:
        estimate = adjust.adjusted(results, luck, None, (low, high))
    if _has_interval(runs) and _has_interval(baseline):
        return estimate
    return Estimate(estimate.mean, None)


def _results_and_luck(setting: Setting, runs: Sequence[Entry], games: int) -> adjust.Games:
    table = _table(runs, games)
    results = table["returns"] if setting.is_for_money else table["end"] == "won"
    return results, np.stack([run.luck[:games] for run in runs])


def _has_interval(runs: Sequence[Entry]) -> bool:
    """Only seeds of one method are a sample of anything."""
    return all(len(run.outcomes) for run in runs) and not why_not_seeds(runs)


def _table(runs: Sequence[Entry], games: int) -> Array:
    """Outcomes by run and deal."""
    return np.stack([run.outcomes[:games] for run in runs])


def leading_rows(scores: Scores) -> list[Row]:
    """The groups, and the agents that are in none. A group with the baseline in it is opened."""
    groups = {label: runs for label, runs in scores.groups.items() if scores.baseline not in runs}
    grouped = {run for runs in groups.values() for run in runs}
    singles = [label for label in scores.entries if label not in grouped]
    return [row_of(scores, label) for label in (*groups, *singles)]


def differences(scores: Scores, rows: Sequence[Row]) -> list[Difference]:
    """Each row less the baseline; or else each of the user's rows less every other row."""
    if scores.baseline:
        baseline = row_of(scores, scores.baseline)
        pairs = [(row, baseline) for row in rows if row.label != baseline.label]
    else:
        shipped_first = sorted(rows, key=lambda row: not row.shipped)
        pairs = [(row, other) for other, row in combinations(shipped_first, 2) if not row.shipped]
    found = [difference(scores.setting, row, other) for row, other in pairs]
    return [pair for pair in found if pair]


def difference(setting: Setting, row: Row, baseline: Row) -> Difference | None:
    """None if one of them has no outcomes deal by deal."""
    games = min(len(run.outcomes) for run in (*row.runs, *baseline.runs))
    if not games:
        return None
    ours = _table(row.runs, games)
    theirs = _table(baseline.runs, games)
    our_wins = ours["end"] == "won"
    their_wins = theirs["end"] == "won"
    low, high = setting.return_range
    limits = low - high, high - low
    if len(ours) == len(theirs) == 1:
        in_wins = paired_difference(our_wins[0], their_wins[0])
        in_return = bounded_mean(ours["returns"][0] - theirs["returns"][0], limits)
    else:
        in_wins = over_seeds_and_deals(our_wins, their_wins, (-1, 1))
        in_return = over_seeds_and_deals(ours["returns"], theirs["returns"], limits)
    if not (_has_interval(row.runs) and _has_interval(baseline.runs)):
        in_wins = Estimate(in_wins.mean, None)
        in_return = Estimate(in_return.mean, None)
    has_returns = is_whole(ours) and is_whole(theirs)
    return Difference(
        row=row,
        baseline=baseline,
        games=games,
        win_rate=in_wins,
        mean_return=in_return if has_returns else None,
        adjusted=_adjusted(setting, row.runs, games, baseline.runs),
    )


def proven_verdicts(scores: Scores) -> list[str]:
    """The solver's, where a win by any agent is a proof too."""
    won: set[int] = set()
    for entry in scores.entries.values():
        won.update(np.flatnonzero(entry.outcomes["end"] == "won").tolist())
    return ["winnable" if deal in won else verdict for deal, verdict in enumerate(scores.verdicts)]


def share_of_winnable(row: Row, verdicts: list[str]) -> Estimate | None:
    """The interval's low end counts every unknown deal as winnable, and its high end none."""
    winnable = verdicts[: row.games].count("winnable")
    unknown = verdicts[: row.games].count("unknown")
    if not winnable or row.games > len(verdicts):
        return None
    share = sum(run.totals.won for run in row.runs) / len(row.runs) / winnable
    if len(row.runs) > 1:
        return Estimate(share, None)
    won = min(row.runs[0].totals.won, winnable)
    low, _ = wilson_interval(won, winnable + unknown)
    _, high = wilson_interval(won, winnable)
    return Estimate(share, (low, high))
