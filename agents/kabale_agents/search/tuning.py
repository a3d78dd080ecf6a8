"""The numbers by which the search player judges plans.

The weights are rounded from least-squares fits to the result of the trained policy after each
plan, on validation deals.
"""

from typing import NamedTuple

from kabale_env.games.game import Game
from kabale_env.options import Options

DEFAULT_BUDGET = 1_000_000
MOVES_PER_SAMPLE = 512


class Tuning(NamedTuple):
    undecided_credit: float  # for a sample that the solver cannot decide
    solver_moves: int = MOVES_PER_SAMPLE  # at most, for one sample
    face_down_cost: float = 0.0  # for each card that a play-out leaves; at 0 there is no play-out
    value_weight: float = 0.25  # the learned value's part in a merit; the credit has the rest
    prior_weight: float = 0.0  # of a plan's log-chance, over the number of samples
    first_samples: int = 24  # for each plan, at the default budget


def solver_alone(game: Game) -> Tuning:
    """In Kabale a hard sample is often a winnable one."""
    return Tuning(undecided_credit=0.45 if game.name == "kabale" else 0.04)


def tuning_for(game: Game, options: Options) -> Tuning:
    """Play-outs have been fitted for one game so far."""
    plays_for_wins = options.reward not in game.stakes
    if (game.name, options.draw, options.passes) == ("klondike", 3, None) and plays_for_wins:
        return Tuning(
            undecided_credit=0.2,
            solver_moves=192,
            face_down_cost=0.043,
            value_weight=0.33,
            prior_weight=0.04,
            first_samples=48,
        )
    return solver_alone(game)
