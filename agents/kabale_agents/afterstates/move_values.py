"""What a move is worth to the search player, from the observation alone."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kabale_agents.afterstates.expectimax import unseen_cards
from kabale_agents.afterstates.lines import actions_of, counted
from kabale_agents.afterstates.looking import look_through_hand
from kabale_agents.afterstates.proofs import Bounds, SolvedDeals, is_all_known, known_face_down
from kabale_agents.afterstates.rollouts import POSITIONS_PER_ROLLOUT, merit
from kabale_agents.afterstates.search import DEFAULT_BUDGET, SearchAgent, kept_searcher
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.decisions import look_is_needed
from kabale_agents.core.direct import shown_options
from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.positions import Positions
from kabale_env.support.checks import whole_number

_POSITIONS_PER_DECISION = 500  # that td examines, roughly
_MOST_SAMPLED_STOCKS = 4096
_SMALL_GAP = 0.005  # between two values from 0 to 1, which is not worth a second look

Judge = Callable[[list[int]], float]  # gives the value of a line, from 0 to 1


class _Valued(NamedTuple):
    value: float  # from 0 to 1
    actions: list[int]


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
    budget = whole_number("budget", budget, 1, 10**15)
    seed = whole_number("seed", seed, 0)
    position = Positions.sample(game, observation, seed=0, **options)[0]
    return MoveValuer(position.game.name, position.options.as_dict()).values(position, budget, seed)


def look_is_free(position: Position) -> bool:
    """Whether every card that turning can reach now comes up again in the next pass."""
    table = position.table()
    options = position.options
    return options.passes is None and (len(table.waste) % options.draw == 0 or not table.hand)


class MoveValuer:
    """Values the moves of positions under one set of rules. It reads only their observations."""

    def __init__(self, game: str, options: Mapping[str, Any]) -> None:
        self.game = find_game(game)
        self.options = Options.checked(self.game, options)
        self.pays_by_card = self.options.reward in self.game.stakes

    @property
    def _search(self) -> SearchAgent:
        return kept_searcher(self.game.name, self.options)

    def offered(self, position: Position) -> list[int]:
        view = self.view(position, prune=True)
        if position.end or view.end:
            return []
        moves = np.flatnonzero(view.mask).tolist()
        return [move for move in moves if move != self.game.turn or view.options.stock == "turn"]

    def values(
        self, position: Position, budget: int, seed: int, moves: Iterable[int] | None = None
    ) -> dict[int, float]:
        """Of the offered moves, or of any `moves` that are legal at once or after turning."""
        moves = self.offered(position) if moves is None else list(moves)
        view = self.view(position, prune=False, seed=seed)
        bounds = self._bounds(view, moves, budget, seed)
        values = {move: least for move, (least, most) in bounds.items() if least == most}
        open_moves = [move for move in moves if move not in values]
        with counted(self._search.spaces[0]):
            for move, value in self._searched(view, open_moves, budget, seed).items():
                values[move] = min(value, bounds[move].most)

        turn = self.game.turn
        if turn in values and look_is_needed(view) and look_is_free(position):
            values[turn] = max(values.values())  # each of the others can be played after the look
            moves = [turn, *moves]
        ranked = sorted(moves, key=lambda move: -values[move])
        return {move: in_measure(self.game, self.options, values[move]) for move in ranked}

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

    def _bounds(
        self, view: Position, moves: list[int], budget: int, seed: int
    ) -> dict[int, Bounds]:
        """The solver is asked only where the player knows more than the network takes in."""
        knows_more = known_face_down(view) > 0 and not self.pays_by_card
        if not (moves and (knows_more or is_all_known(view))):
            return dict.fromkeys(moves, Bounds(0.0, 1.0))
        bounds = SolvedDeals(view, budget, seed).bounds(moves)
        if self.pays_by_card:  # a lost game still pays
            return {move: Bounds(least, 1.0) for move, (least, _) in bounds.items()}
        return bounds

    def _searched(
        self, view: Position, moves: list[int], budget: int, seed: int
    ) -> dict[int, float]:
        if not moves:
            return {}
        if look_is_needed(view) or NO_CARD in view.table().waste:
            return {move: self._over_sampled_stocks(view, move, budget, seed) for move in moves}
        view.states["deal"] = np.random.default_rng(seed).permutation(CARDS)
        if is_all_known(view) and not self.pays_by_card:
            return {move: self._unsolved(view, move) for move in moves}
        return self._over_cards(view, moves, budget)

    def _unsolved(self, view: Position, move: int) -> float:
        """The solver could not decide this move, and a search would only repeat its work."""
        after = view.copy()
        after.step(move)
        return self._search.expectimax.mean_value(after.states, 0)

    def _over_cards(self, view: Position, moves: list[int], budget: int) -> dict[int, float]:
        """Each move is worth the best line that begins with it. All are judged in the same way."""
        judge = self._judge(view, budget)

        def best_line_from(start: list[int]) -> _Valued:
            after = view.copy()
            for action in start:
                after.step(action)
            if unseen_cards(after.states) < unseen_cards(view.states):
                return _Valued(judge(start), start)
            rest = self._search.ranked(after.states, budget // 4)[0]
            line = start + actions_of(rest).tolist()
            return _Valued(float(rest["value"]) if rest["is_final"] else judge(line), line)

        found = {move: best_line_from([move]) for move in moves}
        values = {move: line.value for move, line in found.items()}

        # The short search after a move may overlook the best move, though that can still be played.
        # So that no move is charged for what it has only put off, the two are also tried in turn.
        best = max(found.values(), key=lambda line: line.value)
        for move in moves:
            if values[move] > best.value - _SMALL_GAP:
                continue
            rest = list(best.actions)
            if move in rest:
                rest.remove(move)
            starts = ([move, *rest], [move, best.actions[0]])
            if start := next((start for start in starts if _can_play(view, start)), None):
                later = best_line_from(start).value
                values[move] = max(values[move], min(later, best.value))
        return values

    def _judge(self, view: Position, budget: int) -> Judge:
        """By rollouts where `search` trusts them, and otherwise as deep as the budget pays for."""
        state = view.states
        expectimax = self._search.expectimax

        def searched(line: list[int], depth: int) -> float:
            return expectimax.value_after(state, np.array(line, np.uint8), depth - 1)

        if not self._search.trusts_rollouts(state):
            decisions = (1 + known_face_down(view)) * np.arange(unseen_cards(state), 0, -1.0)
            affordable = int((_POSITIONS_PER_DECISION * decisions.cumprod() <= budget).sum())
            return lambda line: searched(line, max(affordable, 1))

        samples = max(budget // (2 * POSITIONS_PER_ROLLOUT), unseen_cards(state))

        def merit_of(line: list[int], value: float) -> float:
            return merit(expectimax.space, state, np.array(line, np.uint8), value, samples)

        # Merits give only the gaps between lines. The network's favourite line sets their level.
        favourite = actions_of(expectimax.lines_from(state, 1)[0, 0]).tolist()
        level = searched(favourite, 1)
        offset = level - merit_of(favourite, level)
        secured = view.foundation / CARDS
        return lambda line: min(max(merit_of(line, searched(line, 1)) + offset, secured), 1.0)

    def _over_sampled_stocks(self, view: Position, move: int, budget: int, seed: int) -> float:
        """The value needs the stock's cards. So it is taken after the move and the look."""
        count = min(budget // _POSITIONS_PER_DECISION + 1, _MOST_SAMPLED_STOCKS)
        options = view.options.as_dict()
        games = Positions.sample(self.game.name, view.observation, count, seed, **options)
        games.step(np.full(count, move))
        look_through_hand(games)
        return self._search.expectimax.mean_value(games.states, 0)


def _can_play(position: Position, actions: list[int]) -> bool:
    ahead = position.copy()
    for action in actions:
        if ahead.end or not ahead.mask[action]:
            return False
        ahead.step(action)
    return True
