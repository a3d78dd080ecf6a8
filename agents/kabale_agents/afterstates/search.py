"""Expectimax on the value that `td` has learnt, deepened while the best lines stay close."""

import functools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kabale_agents.afterstates.expectimax import Expectimax
from kabale_agents.afterstates.lines import LONGEST_LINE, MOST_LINES, SHARE, counted
from kabale_agents.afterstates.rollouts import ranked_by_rollouts
from kabale_agents.afterstates.td import TdAgent
from kabale_agents.core.traits import SEARCH
from kabale_agents.solver import solve_within
from kabale_agents.weights import Weights
from kabale_agents.weights.runs import load_run
from kabale_agents.weights.shipped import borrowed, shipped_weights
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.run_record.folder import BEST
from kabale_env.support.checks import whole_number

DEFAULT_BUDGET = 100_000
SOLVER_MOVES_PER_POSITION = 32  # of a budget; they are far cheaper, and seldom all needed


class SearchAgent(TdAgent):
    """`budget` is the positions that a decision may examine, and `weights` a run of `td`."""

    traits = TdAgent.traits.plus(uses=(SEARCH,), batch_size=25)

    def __init__(
        self,
        game: str,
        options: Mapping[str, Any],
        budget: int = DEFAULT_BUDGET,
        weights: Weights | None = None,
    ) -> None:
        self.budget = whole_number("the search budget", budget, 1, 10**15)
        rules = Options.checked(find_game(game), options)
        weights = weights or shipped_weights("td", find_game(game), rules)
        _check_weights(weights, rules)
        super().__init__(game, options, weights)
        self.traits = self.traits.plus(**weights.traits()).plus(uses=borrowed(weights, rules))
        self.expectimax = Expectimax(self.spaces[0])

    def _rank(self, games: Array) -> None:
        for game in games:
            state = self._states[game : game + 1]
            with counted(self.spaces[0]):
                lines = self.ranked(state, self.budget)
            if lines["is_unsolved"][0]:
                self._solve_for_longer(state, lines[0])
            self._lines[game] = lines

    def _solve_for_longer(self, state: Array, line: np.void) -> None:
        """Replace `line` by a win, if the solver finds one within the budget."""
        position = Position.from_states(self.game.name, self.shown, state)
        solution = solve_within(position, SOLVER_MOVES_PER_POSITION * self.budget)
        if solution.verdict == "winnable":
            actions = solution.actions[:LONGEST_LINE]
            line["actions"][: len(actions)] = actions
            line["length"] = len(actions)
            line["value"] = 1
            line["is_final"] = True

    def ranked(self, state: Array, budget: int) -> Array:
        """The lines from an array of one state, best first."""
        if not self.trusts_rollouts(state):
            return self.expectimax.ranked(state, budget)
        lines = self.expectimax.lines_from(state, MOST_LINES)[0]
        return ranked_by_rollouts(self.spaces[0], state, lines, budget)

    def trusts_rollouts(self, state: Array) -> bool:
        """It does when it plays for money, and the last pass has unseen cards to come."""
        is_last_pass = state["passes_left"][0] == 0
        has_unseen = (state["stock_cards"][0] & ~state["seen"][0]) != 0
        return bool(self.spaces[0].measure == SHARE and is_last_pass and has_unseen)


def _check_weights(weights: Weights, rules: Options) -> None:
    if not weights.layers("value"):
        raise ValueError("a search needs the weights of a run of kabale train --policy td")
    if bool(weights.trained_options().passes) != bool(rules.passes):
        limit = "under a pass limit" if rules.passes else "with no pass limit"
        raise ValueError(f"this game is played {limit}, and needs weights that learnt {limit}")


def kept_searcher(game: str, options: Options, weights: Path | None = None) -> SearchAgent:
    """An agent for this thread that is kept, since loading weights takes longer than a search.

    `weights` is a run's folder or a `.npz`. They are loaded anew once training has changed them.
    """
    stamp = None
    if weights is not None:
        weights = weights.absolute()
        file = weights / BEST if weights.is_dir() else weights
        if file.exists():
            stamp = file.stat().st_mtime_ns, file.stat().st_size
    return _kept_searcher(game, options, weights, stamp, threading.get_ident())


@functools.lru_cache(maxsize=32)
def _kept_searcher(
    game: str, options: Options, weights: Path | None, _stamp: object, _thread: int
) -> SearchAgent:
    loaded = load_run(weights, find_game(game)) if weights else None
    return SearchAgent(game, options.as_dict(), weights=loaded)
