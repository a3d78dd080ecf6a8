"""Expectimax on the value that `td` has learnt, deepened while the best lines stay close."""

from collections.abc import Mapping
from typing import Any

from kabale_agents.afterstates.expectimax import Expectimax
from kabale_agents.afterstates.lines import SHARE
from kabale_agents.afterstates.rollouts import ranked_by_rollouts
from kabale_agents.afterstates.td import MOST_LINES, TdAgent
from kabale_agents.core.traits import SEARCH
from kabale_agents.weights import Weights
from kabale_agents.weights.shipped import borrowed, shipped_weights
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.support.checks import whole_number

DEFAULT_BUDGET = 100_000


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
        if weights.policy != "td":
            raise ValueError("search needs the weights of a run of kabale train --policy td")
        if bool(weights.trained_options().passes) != bool(rules.passes):
            raise ValueError(
                "search needs weights that learnt under a pass limit just if it has one"
            )
        super().__init__(game, options, weights)
        self.traits = self.traits.plus(**weights.traits()).plus(uses=borrowed(weights, rules))
        self.expectimax = Expectimax(self.spaces[0])

    def _rank(self, games: Array) -> None:
        for game in games:
            state, space = self._states[game : game + 1], self.spaces[0]
            is_blind = state["passes_left"] == 0 and state["stock_cards"] & ~state["seen"]
            if is_blind and space.measure == SHARE:
                lines = self.expectimax.lines_from(state, MOST_LINES)[0]
                self._lines[game] = ranked_by_rollouts(space, state, lines, self.budget)
            else:
                self._lines[game] = self.expectimax.ranked(state, self.budget)
