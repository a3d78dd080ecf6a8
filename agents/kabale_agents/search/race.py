"""Choosing among plans: all meet the same sampled deals, and the weak ones drop out early."""

import math
from typing import Any

import numpy as np

from kabale_agents.search.budget import scaled
from kabale_agents.search.judge import Bench, Tally, judge_plans
from kabale_agents.search.plans import Scorer
from kabale_env.jit import Array, records

# A plan's merit. The weights are rounded from a least-squares fit to the result of the trained
# policy after each plan, on validation deals.
_SOLVER_WEIGHT, _VALUE_WEIGHT, _LOG_CHANCE_WEIGHT = 0.75, 0.25, 0.0003

_FINALISTS = 8  # the learned value costs as much as many samples, so only these get one
_FIRST_SAMPLES = 24
_SURPRISE = 0.5  # counts as one more sample, so that a few equal ones prove nothing
_NOT_WORTH_FINDING = 0.002  # in merit
_WORK_PER_CALL = 1 << 22  # so that Ctrl-C is heard


def race(
    observation: Array, plans: Array, seed: Any, budget: int, bench: Bench, scorer: Scorer
) -> tuple[Array, Array]:
    """The plans of the last round and their merits, best first."""
    tallies = records(Tally, len(plans))
    products = np.zeros((len(plans), len(plans)))  # of two plans' credits, over the samples
    samples = valued = 0
    first_samples = scaled(_FIRST_SAMPLES, budget)
    while True:
        rounds_left = max((len(plans) - 1).bit_length(), 1)
        share = min(max(budget // rounds_left, 1), _WORK_PER_CALL)
        with_value = len(plans) <= _FINALISTS
        more = (samples, samples + max(2 * samples, first_samples))
        used, spent = judge_plans(
            observation, plans, tallies, products, seed, more, share, with_value, bench, scorer
        )
        samples, valued, budget = samples + used, valued + used * with_value, budget - spent

        merits = (
            _SOLVER_WEIGHT * tallies["credit"] / samples
            + _VALUE_WEIGHT * tallies["value"] / max(valued, 1)
            + _LOG_CHANCE_WEIGHT * plans["log_chance"]
        )
        order = np.argsort(-merits, kind="stable")
        at_best = merits + 2 * _SOLVER_WEIGHT * _errors_beside(order[0], products, samples)
        may_lead = at_best[order] > merits.max() + _NOT_WORTH_FINDING * with_value
        may_lead[0] = True
        kept = order[may_lead][: max(math.ceil(len(plans) / 2), 2)]
        if len(kept) == 1 or (budget <= 0 and with_value):
            return plans[order], merits[order]
        plans, tallies, products = plans[kept], tallies[kept], products[np.ix_(kept, kept)]


def _errors_beside(leader: int, products: Array, samples: int) -> Array:
    """A little above the standard error of each plan's mean difference from the leader."""
    squares = products.diagonal() - 2 * products[leader] + products[leader, leader]
    errors: Array = np.sqrt(squares + _SURPRISE**2) / samples
    return errors
