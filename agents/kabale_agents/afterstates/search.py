"""Expectimax on the value that `td` has learnt, deepened while the best lines stay close."""

from collections.abc import Mapping
from typing import Any

from kabale_agents.afterstates.expectimax import Expectimax
from kabale_agents.afterstates.lines import SHARE
from kabale_agents.afterstates.rollouts import ranked_by_rollouts
from kabale_agents.afterstates.td import MOST_LINES, TdAgent, check_value_weights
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
        check_value_weights("search", weights, rules)
        super().__init__(game, options, weights)
        self.traits = self.traits.plus(**weights.traits()).plus(uses=borrowed(weights, rules))
        self.expectimax = Expectimax(self.spaces[0])

    def _rank(self, games: Array) -> None:
        for game in games:
            self._lines[game] = self.ranked(self._states[game : game + 1], self.budget)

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
