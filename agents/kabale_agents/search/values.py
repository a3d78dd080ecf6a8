"""What a move is worth to the search player, from the observation alone.

A move is followed by the best plan that begins with it. That plan is judged as the search player
judges, on deals that did not help to choose it, and the estimate is then calibrated.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.direct import thinking_options
from kabale_agents.search import SearchAgent
from kabale_agents.search.budget import BASE_BUDGET
from kabale_agents.search.calibration import Estimate, coefficients_for, in_measure
from kabale_agents.search.judge import MOVES_PER_SAMPLE, Tally, judge_plans
from kabale_agents.search.plans import Plan, find_plans
from kabale_agents.search.race import race
from kabale_agents.solver import winning_line
from kabale_env.deals.streams import seed_word
from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.jit import Array, records
from kabale_env.position import Position
from kabale_env.positions import Positions
from kabale_env.support.checks import whole_number

DEFAULT_BUDGET = 512 * MOVES_PER_SAMPLE
_POSITIONS_PER_PLAN = 10  # that the planner may visit
_SAMPLES_PER_PLAN = 16  # a small budget pays for fewer plans
_SAMPLES_PER_STOCK = 2  # where the stock has to be sampled too
_SAMPLES_PER_CALL = 4096  # so that Ctrl-C is heard


def move_values(
    game: str, observation: Array, *, budget: int = DEFAULT_BUDGET, seed: int = 0, **options: Any
) -> dict[int, float]:
    """`{action: value}` for each move that the adapter for direct moves would offer, best first.

    The value is the chance that `search` wins after the move, or under `reward="vegas"` the money
    that it ends with. While part of the hand is unseen, the moves are the turn and those that need
    no turning. A finished game has none.

    `observation` is `(size,)`, from an env with these options; it gives the draw count and the
    passes. `budget` is the solver moves for each move: one sampled deal for every 512.
    """
    if np.ndim(observation) != 1:
        raise ValueError(f"expected one observation, not the shape {np.shape(observation)}")
    budget, seed = whole_number("budget", budget, 1, 10**15), whole_number("seed", seed, 0)
    position = Positions.sample(game, observation, seed=0, **options)[0]
    return MoveValuer(position.game.name, position.options.as_dict()).values(position, budget, seed)


def look_is_needed(position: Position) -> bool:
    """Whether the search player would begin by turning through the hand, to see all its cards."""
    table = position.table()
    return position.options.passes is None and NO_CARD in table.hand + table.waste


def look_is_free(position: Position) -> bool:
    """Whether every card that turning can reach now comes up again in the next pass."""
    table, options = position.table(), position.options
    return options.passes is None and (len(table.waste) % options.draw == 0 or not table.hand)


class MoveValuer:
    """Values the moves of positions under one set of rules. It reads only their observations."""

    def __init__(self, game: str, options: Mapping[str, Any]) -> None:
        self._search = SearchAgent(game, options, BASE_BUDGET)
        self.game, self.options = self._search.game, self._search.options
        self.pays_by_card = self.options.reward in self.game.stakes
        self._coefficients = coefficients_for(self.game, self.options)

    def offered(self, position: Position) -> list[int]:
        view = self.view(position, prune=True)
        moves = [] if position.end or view.end else np.flatnonzero(view.mask).tolist()
        return [move for move in moves if move != self.game.turn or view.options.stock == "turn"]

    def values(
        self, position: Position, budget: int, seed: int, moves: Iterable[int] | None = None
    ) -> dict[int, float]:
        """Of the offered moves, or of any `moves` that are legal at once or after turning."""
        values = {}
        for move in self.offered(position) if moves is None else moves:
            result = self.estimate(position, move, budget, seed).calibrated(self._coefficients)
            values[move] = in_measure(self.game, self.options, result)
        if self.game.turn in values and look_is_needed(position) and look_is_free(position):
            best = max(values.values())  # each of the others can still be played after the look
            values = {self.game.turn: best} | values | {self.game.turn: best}
        return dict(sorted(values.items(), key=lambda pair: -pair[1]))

    def estimate(self, position: Position, move: int, budget: int, seed: int) -> Estimate:
        """Before calibration. With one seed, all moves of a position meet the same deals."""
        samples, word = -(-budget // MOVES_PER_SAMPLE), seed_word(seed)
        before = self.view(position, prune=False)
        if look_is_needed(before):
            return self._over_sampled_stocks(before, move, samples, word)
        after = before.copy()
        after.step(move)
        if unseen_cards(before) <= 1 and (after.won or winning_line(after, DEFAULT_BUDGET)):
            return Estimate(1.0, 1.0, 1.0)
        if unseen_cards(after) < unseen_cards(before) or after.face_down < before.face_down:
            start, plan = before, _plan_of([move])
        elif after.end:
            secured = self.result_of(after)
            return Estimate(secured, secured, secured)
        else:
            start, plan = after, self._best_plan(after, samples, ~word)
        solver, learned = self._judged(self._record(start), plan, word, samples)
        return Estimate(self._secured(after.foundation), solver, learned, unseen_cards(before))

    def result_of(self, end: Position) -> float:
        """From 0 to 1, if play stops here: the win, or under Vegas the share of the deck."""
        return end.foundation / CARDS if self.pays_by_card else float(end.won)

    def view(self, position: Position, prune: bool) -> Position:
        """The position as the search player sees it, with made-up cards where it sees none."""
        options = thinking_options(self.options, prune)
        if look_is_needed(position):
            options = replace(options, stock="turn")
        record = self._record(position)
        return Position.sample(self.game.name, record.view(np.int8), 0, **options.as_dict())

    def _record(self, position: Position) -> Array:
        record = self.game.as_records(position.observation).copy()
        record["stall"] = 0
        return record

    def _secured(self, foundation: int) -> float:
        return foundation / CARDS if self.pays_by_card else 0.0

    def _best_plan(self, position: Position, samples: int, word: Any) -> Array:
        """An array of one plan. It is empty if the planner finds none."""
        search, record = self._search, self._record(position)
        plans = records(Plan, min(-(-samples // _SAMPLES_PER_PLAN), self._search.most_plans))
        positions = search.planner.positions[: _POSITIONS_PER_PLAN * len(plans)]
        planner = search.planner._replace(positions=positions)
        found, _ = find_plans(record, planner, search.scorer, plans, np.zeros(self.game.actions))
        if found > 1:
            budget = samples * MOVES_PER_SAMPLE
            plans, _ = race(record, plans[:found], word, budget, search.bench, search.scorer)
        return plans[:1]

    def _judged(self, record: Array, plan: Array, word: Any, samples: int) -> tuple[float, float]:
        """The means of the solver's credit and of the learned value, after the plan."""
        tally, tools = records(Tally), (self._search.bench, self._search.scorer)
        for first in range(0, samples, _SAMPLES_PER_CALL):
            span = first, min(first + _SAMPLES_PER_CALL, samples)
            judge_plans(record, plan, tally, np.zeros((1, 1)), word, span, 2**62, True, *tools)
        return float(tally["credit"][0]) / samples, float(tally["value"][0]) / samples

    def _over_sampled_stocks(
        self, before: Position, move: int, samples: int, word: Any
    ) -> Estimate:
        """Plans need the stock's cards. So judge the position after the move and the look."""
        count, options = -(-samples // _SAMPLES_PER_STOCK), before.options.as_dict()
        games = Positions.sample(self.game.name, before.observation, count, int(word), **options)
        games.step(np.full(count, move))
        states = games.states
        while (looks := (states["stock_cards"] & ~states["seen"] != 0) & (games.end == 0)).any():
            games.step(np.where(looks, self.game.turn, -1))
        states["stall"] = 0
        judged = [
            self._judged(record, _plan_of([]), word ^ np.uint64(number), _SAMPLES_PER_STOCK)
            for number, record in enumerate(self.game.as_records(games.observations)[:, None])
        ]
        solver, learned = np.mean(judged, axis=0).tolist()
        unseen = CARDS - int(np.bitwise_count(states["seen"]).max())
        return Estimate(self._secured(int(games.foundation.min())), solver, learned, unseen)


def unseen_cards(position: Position) -> int:
    return CARDS - int(position.states["seen"][0]).bit_count()


def _plan_of(actions: list[int]) -> Array:
    plan = records(Plan)
    plan["length"], plan["actions"][0, : len(actions)] = len(actions), actions
    return plan
