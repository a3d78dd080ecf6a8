"""Intervals for win rates."""

import functools
import math
from statistics import NormalDist

import numpy as np

from kabale_env.jit import Array

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(won: int, games: int) -> tuple[float, float]:
    """The 95% score interval of a share."""
    if games == 0:
        return 0.0, 1.0
    centre = won + _Z**2 / 2
    margin = _Z * math.sqrt(won * (games - won) / games + _Z**2 / 4)
    low, high = ((centre + sign * margin) / (games + _Z**2) for sign in (-1, 1))
    return 0.0 if won == 0 else low, 1.0 if won == games else high


def mean_with_interval(tally: Array) -> tuple[float, tuple[float, float]]:
    """The mean and its 95% normal interval, where `tally[n]` games had the value `n`."""
    values, games = np.arange(len(tally)), int(tally.sum())
    mean = int(tally @ values) / games
    margin = _Z * math.sqrt(tally @ (values - mean) ** 2 / max(games - 1, 1) / games)
    return mean, (max(mean - margin, 0.0), mean + margin)


def paired_difference(wins: Array, baseline_wins: Array) -> tuple[float, tuple[float, float]]:
    """The gain in win rate on the same deals, and its 95% interval (Agresti and Min).

    Half a game is added to each of the four outcomes, which keeps the interval honest when the
    agents seldom differ.
    """
    gained, lost = int((wins & ~baseline_wins).sum()), int((baseline_wins & ~wins).sum())
    games = len(wins) + 2
    centre = (gained - lost) / games
    margin = _Z * math.sqrt(gained + lost + 1 - (gained - lost) * centre) / games
    return (gained - lost) / len(wins), (max(centre - margin, -1.0), min(centre + margin, 1.0))


def sample_mean(values: Array) -> tuple[float, tuple[float, float]]:
    """The mean and its 95% normal interval."""
    mean = float(values.mean())
    margin = _Z * float(values.std(ddof=len(values) > 1)) / math.sqrt(len(values))
    return mean, (mean - margin, mean + margin)


def group_interval(wins: Array) -> tuple[float, float]:
    """The 95% interval of a method's win rate over seeds and deals, from `wins[seed, deal]`."""
    _, (low, high) = over_seeds_and_deals(wins)
    least, most = wilson_interval(int(wins.sum()), wins.size)  # never narrower, even with no wins
    return max(min(low, least), 0.0), min(max(high, most), 1.0)


def over_seeds_and_deals(
    values: Array, baseline: Array | None = None, least_margin: float = 0.0
) -> tuple[float, tuple[float, float]]:
    """The mean of `values[seed, deal]`, less that of `baseline`, and its 95% interval.

    The spread of a method's runs holds the luck of training and of single games, and gets
    Student's quantile. It misses how hard the deals are for all its runs alike, so that is added.
    """
    by_deal = values.mean(axis=0) - (0 if baseline is None else baseline.mean(axis=0))
    deals, of_seeds, noise = len(by_deal), 0.0, 0.0
    for runs in (values, baseline):
        if runs is not None and (seeds := len(runs)) > 1:
            by_seed = runs.mean(axis=1)
            residue = np.square(runs - by_seed[:, None] - runs.mean(axis=0) + runs.mean()).sum()
            noise += residue / max((seeds - 1) * (deals - 1), 1) / seeds
            of_seeds += _student(seeds - 1) ** 2 * by_seed.var(ddof=1) / seeds
    of_deals = max(by_deal.var(ddof=deals > 1) - noise, 0) / deals
    mean, margin = float(by_deal.mean()), max(math.sqrt(of_seeds + _Z**2 * of_deals), least_margin)
    return mean, (mean - margin, mean + margin)


@functools.cache
def _student(freedom: int) -> float:
    """The 97.5% quantile. The angle `arctan(t / sqrt(freedom))` has a cosine's power as density."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = (np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))
