"""From the search player's estimates to what it really achieves: a logistic regression.

`benchmarks/move_values.py` fits the coefficients in `calibration.json`, for each kind of game.
"""

import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options

CALIBRATION = Path(__file__).with_name("calibration.json")
_PAY_PER_CARD = 5  # under Vegas
_SMOOTHING = 0.003  # keeps the log-odds of 0 and 1 finite


class Estimate(NamedTuple):
    """Of a game's result from 0 to 1: the win, or under Vegas the share of the deck that is up."""

    secured: float  # the part that no longer depends on play
    solver: float  # the solver's mean credit on sampled deals
    learned: float  # the mean of the policy's learned value
    unseen: int = 0  # cards

    @property
    def is_exact(self) -> bool:
        """Whether the solver gained nothing more in any sample."""
        return self.solver <= self.secured + 1e-9

    def inputs(self) -> Array:
        """Of the regression, which predicts how much of the unsecured part is gained."""
        gains = (np.array([self.solver, self.learned]) - self.secured) / (1 - self.secured)
        gains = gains.clip(0, 1)
        log_odds = np.log((gains + _SMOOTHING) / (1 - gains + _SMOOTHING))
        return np.array([1.0, *log_odds, self.unseen / CARDS])

    def calibrated(self, coefficients: Array) -> float:
        if self.is_exact:
            return self.secured
        gain = 1 / (1 + np.exp(-self.inputs() @ coefficients))
        return float(self.secured + (1 - self.secured) * gain)


@functools.cache
def _fits() -> list[dict[str, Any]]:
    return list(json.loads(CALIBRATION.read_text("utf-8"))["fits"])


def coefficients_for(game: Game, options: Options) -> Array:
    """Those of the nearest rules: by the game, the measure, a pass limit, then the draw count."""

    def distance(fit: dict[str, Any]) -> tuple[bool, ...]:
        its = Options(**fit["options"])
        return (
            fit["game"] != game.name,
            (its.reward in game.stakes) != (options.reward in game.stakes),
            bool(its.passes) != bool(options.passes),
            its.draw != options.draw,
        )

    return np.array(min(_fits(), key=distance)["coefficients"])


def in_measure(game: Game, options: Options, result: float) -> float:
    """A result from 0 to 1 as the game counts it: a chance of winning, or money."""
    stake = game.stakes.get(options.reward)
    return result if stake is None else _PAY_PER_CARD * CARDS * result - stake
