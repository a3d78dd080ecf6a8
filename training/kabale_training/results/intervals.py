"""95% intervals."""

import functools
import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from kabale_env.jit import Array

_Z = NormalDist().inv_cdf(0.975)
Interval = tuple[float, float]


class Estimate(NamedTuple):
    mean: float
    interval: Interval | None

    def as_keys(self, name: str) -> dict[str, Any]:
        return {name: self.mean, f"{name}_ci95": self.interval}


def wilson_interval(won: int, games: int) -> Interval:
    """The 95% score interval of a share."""
    if games == 0:
        return 0.0, 1.0
    centre = won + _Z**2 / 2
    margin = _Z * math.sqrt(won * (games - won) / games + _Z**2 / 4)
    padded_games = games + _Z**2
    low = 0.0 if won == 0 else (centre - margin) / padded_games
    high = 1.0 if won == games else (centre + margin) / padded_games
    return low, high


def bounded_mean(values: Array, limits: Interval) -> Estimate:
    """The normal interval, after one game has been added at each of the usual `limits`.

    Rare wins make most of the variance of money, and a small sample often has none.
    """
    padded = np.append(values.astype(float), limits)
    centre = padded.mean()
    margin = _Z * padded.std() / math.sqrt(len(padded))
    low, high = np.clip([centre - margin, centre + margin], padded.min(), padded.max()).tolist()
    return Estimate(float(values.mean()), (low, high))


def paired_difference(wins: Array, baseline_wins: Array) -> Estimate:
    """The gain in win rate on the same deals, and its 95% interval (Agresti and Min).

    Half a game is added to each of the four outcomes, which keeps the interval honest when the
    agents seldom differ.
    """
    gained = int((wins & ~baseline_wins).sum())
    lost = int((baseline_wins & ~wins).sum())
    games = len(wins) + 2
    centre = (gained - lost) / games
    margin = _Z * math.sqrt(gained + lost + 1 - (gained - lost) * centre) / games
    interval = max(centre - margin, -1.0), min(centre + margin, 1.0)
    return Estimate((gained - lost) / len(wins), interval)


def over_seeds_and_deals(values: Array, baseline: Array | None, limits: Interval) -> Estimate:
    """The mean of `values[seed, deal]`, less that of `baseline`, and its 95% interval.

    The spread of a method's runs holds the luck of training and of single games, and gets
    Student's quantile. It misses how hard the deals are for all its runs alike, so that is added.
    The interval is never narrower than that of the deals alone.
    """
    by_deal = values.mean(axis=0)
    if baseline is not None:
        by_deal = by_deal - baseline.mean(axis=0)
    deals = len(by_deal)

    squared_margin_of_seeds = 0.0
    game_noise = 0.0  # the part of the variance by deal that the seeds' spread already holds
    for runs in (values, baseline):
        if runs is None or len(runs) == 1:
            continue
        seeds = len(runs)
        by_seed = runs.mean(axis=1)
        residuals = runs - by_seed[:, None] - runs.mean(axis=0) + runs.mean()
        freedom = max((seeds - 1) * (deals - 1), 1)
        game_noise += np.square(residuals).sum() / freedom / seeds
        squared_margin_of_seeds += _student(seeds - 1) ** 2 * by_seed.var(ddof=1) / seeds

    variance_by_deal = by_deal.var(ddof=1) if deals > 1 else 0.0
    variance_of_deals = max(variance_by_deal - game_noise, 0) / deals
    margin = math.sqrt(squared_margin_of_seeds + _Z**2 * variance_of_deals)
    mean, interval_of_deals = bounded_mean(by_deal, limits)
    ends = np.clip([mean - margin, mean + margin], *limits).tolist()
    ends += interval_of_deals or ()
    return Estimate(mean, (min(ends), max(ends)))


@functools.cache
def _student(freedom: int) -> float:
    """The 97.5% quantile. The angle `arctan(t / sqrt(freedom))` has a cosine's power as density."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = (np.cos(middles) ** (freedom - 1)).cumsum()
    angle = np.interp(0.95, mass / mass[-1], edges[1:])
    return math.sqrt(freedom) * math.tan(angle)
