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
    low, high = ((centre + sign * margin) / (games + _Z**2) for sign in (-1, 1))
    return 0.0 if won == 0 else low, 1.0 if won == games else high


def bounded_mean(values: Array, limits: Interval) -> Estimate:
    """The normal interval, after one game has been added at each of the usual `limits`.

    Rare wins make most of the variance of money, and a small sample often has none.
    """
    padded = np.append(values.astype(float), limits)
    centre, margin = padded.mean(), _Z * padded.std() / math.sqrt(len(padded))
    low, high = np.clip([centre - margin, centre + margin], padded.min(), padded.max()).tolist()
    return Estimate(float(values.mean()), (low, high))


def paired_difference(wins: Array, baseline_wins: Array) -> Estimate:
    """The gain in win rate on the same deals, and its 95% interval (Agresti and Min).

    Half a game is added to each of the four outcomes, which keeps the interval honest when the
    agents seldom differ.
    """
    gained, lost = int((wins & ~baseline_wins).sum()), int((baseline_wins & ~wins).sum())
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
    by_deal = values.mean(axis=0) - (0 if baseline is None else baseline.mean(axis=0))
    deals, of_seeds, noise = len(by_deal), 0.0, 0.0
    for runs in (values, baseline):
        if runs is not None and (seeds := len(runs)) > 1:
            by_seed = runs.mean(axis=1)
            residue = np.square(runs - by_seed[:, None] - runs.mean(axis=0) + runs.mean()).sum()
            noise += residue / max((seeds - 1) * (deals - 1), 1) / seeds
            of_seeds += _student(seeds - 1) ** 2 * by_seed.var(ddof=1) / seeds
    of_deals = max(by_deal.var(ddof=deals > 1) - noise, 0) / deals
    mean, interval = bounded_mean(by_deal, limits)
    margin = math.sqrt(of_seeds + _Z**2 * of_deals)
    ends = np.clip([mean - margin, mean + margin], *limits).tolist() + list(interval or ())
    return Estimate(mean, (min(ends), max(ends)))


@functools.cache
def _student(freedom: int) -> float:
    """The 97.5% quantile. The angle `arctan(t / sqrt(freedom))` has a cosine's power as density."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = (np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))
