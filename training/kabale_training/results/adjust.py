"""Scores with the luck taken out, as a control variate.

A game's luck averages zero, so any multiple of it can be subtracted from the result without moving
the mean. The multiple that leaves the least variance is the slope of result on luck. It is near 1
for a strong agent, and near 0 for one that wastes its good cards.
"""

import numpy as np

from kabale_env.jit import Array
from kabale_training.results.intervals import Estimate, Interval, over_seeds_and_deals

Games = tuple[Array, Array]  # the results in the task's measure, and the luck: (seeds, deals) each


def luck_factors(results: Array, luck: Array) -> Array:
    """For each game of one run, the slope of result on luck over the run's other games.

    A factor that had seen its own game's luck would bias the mean. It is kept from 0 to 1, since
    a slope over a few games can be wild.
    """
    games = len(results)
    if games < 3:
        return np.zeros(games)
    result_gaps = results - results.mean()
    luck_gaps = luck - luck.mean()
    own_weight = games / (games - 1)  # leaving a game out also moves the means
    covariances = result_gaps @ luck_gaps - own_weight * result_gaps * luck_gaps
    variances = luck_gaps @ luck_gaps - own_weight * luck_gaps**2
    slopes = np.divide(covariances, variances, out=np.zeros(games), where=variances > 0)
    factors: Array = slopes.clip(0, 1)
    return factors


def without_luck(results: Array, luck: Array) -> Array:
    """The adjusted result of each game: `(seeds, deals)`. Each run has its own factor."""
    results = results.astype(float)
    factors = np.array([luck_factors(*run) for run in zip(results, luck, strict=True)])
    adjusted_results: Array = results - factors * luck
    return adjusted_results


def adjusted(results: Array, luck: Array, baseline: Games | None, limits: Interval) -> Estimate:
    """The mean adjusted result, less that of `baseline` on the same deals, and its 95% interval.

    `limits` are the least and the most that a game's result, or the difference of two, can be.
    """
    theirs = without_luck(*baseline) if baseline else None
    mean, interval = over_seeds_and_deals(without_luck(results, luck), theirs, limits)
    # Unlike a plain result, an adjusted one can lie outside the limits.
    mean, low, high = np.clip([mean, *(interval or limits)], *limits).tolist()
    return Estimate(mean, (low, high))
