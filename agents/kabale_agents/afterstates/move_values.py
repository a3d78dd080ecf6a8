"""What a move is worth to the search player, from the observation alone."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.afterstates.expectimax import unseen_cards
from kabale_agents.afterstates.search import DEFAULT_BUDGET, SearchAgent
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.decisions import look_is_needed
from kabale_agents.core.direct import shown_options
from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.jit import Array
from kabale_env.position import Position
from kabale_env.positions import Positions
from kabale_env.support.checks import whole_number

_POSITIONS_PER_DECISION = 500  # that td examines, roughly
_MOST_SAMPLED_STOCKS = 4096


def move_values(
    game: str, observation: Array, *, budget: int = DEFAULT_BUDGET, seed: int = 0, **options: Any
) -> dict[int, float]:
    """`{action: value}` for each move that the adapter for direct moves would offer, best first.

    The value is the chance that `search` wins after the move, or under `reward="vegas"` the money
    that it ends with. While part of the hand is unseen, the moves are the turn and those that need
    no turning. A finished game has none.

    `observation` is `(size,)`, from an env with these options; it gives the draw count and the
    passes. `budget` is roughly the positions to examine for each move.
    """
    if np.ndim(observation) != 1:
        raise ValueError(f"expected one observation, not the shape {np.shape(observation)}")
    budget, seed = whole_number("budget", budget, 1, 10**15), whole_number("seed", seed, 0)
    position = Positions.sample(game, observation, seed=0, **options)[0]
    return MoveValuer(position.game.name, position.options.as_dict()).values(position, budget, seed)


def look_is_free(position: Position) -> bool:
    """Whether every card that turning can reach now comes up again in the next pass."""
    table, options = position.table(), position.options
    return options.passes is None and (len(table.waste) % options.draw == 0 or not table.hand)


class MoveValuer:
    """Values the moves of positions under one set of rules. It reads only their observations."""

    def __init__(self, game: str, options: Mapping[str, Any]) -> None:
        search = SearchAgent(game, options)
        self.game, self.options, self._expectimax = search.game, search.options, search.expectimax
        self.pays_by_card = self.options.reward in self.game.stakes

    def offered(self, position: Position) -> list[int]:
        view = self.view(position, prune=True)
        moves = [] if position.end or view.end else np.flatnonzero(view.mask).tolist()
        return [move for move in moves if move != self.game.turn or view.options.stock == "turn"]

    def values(
        self, position: Position, budget: int, seed: int, moves: Iterable[int] | None = None
    ) -> dict[int, float]:
        """Of the offered moves, or of any `moves` that are legal at once or after turning."""
        view = self.view(position, prune=False, seed=seed)
        needs_look = look_is_needed(view)
        is_sampled = needs_look or NO_CARD in view.table().waste
        value_of = self._over_sampled_stocks if is_sampled else self._over_cards
        values = {
            move: in_measure(self.game, self.options, value_of(view, move, budget, seed))
            for move in (self.offered(position) if moves is None else moves)
        }
        if self.game.turn in values and needs_look and look_is_free(position):
            best = max(values.values())  # each of the others can still be played after the look
            values = {self.game.turn: best} | values | {self.game.turn: best}
        return dict(sorted(values.items(), key=lambda pair: -pair[1]))

    def result_of(self, end: Position) -> float:
        """From 0 to 1, if play stops here: the win, or under Vegas the share of the deck."""
        return end.foundation / CARDS if self.pays_by_card else float(end.won)

    def view(self, position: Position, prune: bool, seed: int = 0) -> Position:
        """The position as the search player sees it, with made-up cards where it sees none."""
        options = shown_options(self.options, prune)
        if look_is_needed(position):
            options = replace(options, stock="turn")
        record = self.game.as_records(position.observation).copy()
        record["stall"] = 0
        return Position.sample(self.game.name, record.view(np.int8), seed, **options.as_dict())

    def _over_cards(self, view: Position, move: int, budget: int, seed: int) -> float:
        """All moves of a position are searched to one depth: the most that the budget pays for."""
        before, after, search = view.states, view.copy(), self._expectimax
        after.step(move)
        before["deal"] = after.states["deal"] = np.random.default_rng(seed).permutation(CARDS)
        costs = _POSITIONS_PER_DECISION * np.arange(unseen_cards(before), 0, -1.0).cumprod()
        depth = max(int((costs <= budget).sum()), 1)
        if unseen_cards(after.states) < unseen_cards(before):
            return search.value_after(before, np.array([move], np.uint8), depth - 1)
        return search.value_of(after.states, search.ranked(after.states, budget // 4)[0], depth)

    def _over_sampled_stocks(self, view: Position, move: int, budget: int, seed: int) -> float:
        """The value needs the stock's cards. So it is taken after the move and the look."""
        count = min(budget // _POSITIONS_PER_DECISION + 1, _MOST_SAMPLED_STOCKS)
        options = view.options.as_dict()
        games = Positions.sample(self.game.name, view.observation, count, seed, **options)
        games.step(np.full(count, move))
        states, may_look = games.states, self.options.passes is None
        while (looks := (states["stock_cards"] & ~states["seen"] != 0) & (games.end == 0)).any():
            if not may_look:
                break
            games.step(np.where(looks, self.game.turn, -1))
        return self._expectimax.mean_value(states, 0)
