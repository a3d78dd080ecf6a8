"""The search player. It sees only the observation, and samples the unseen cards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from kabale_agents.core.agent import Notes
from kabale_agents.core.as_trained import learns_to_stop
from kabale_agents.core.choosing import ChoosingAgent, Decision
from kabale_agents.core.direct import thinking_options
from kabale_agents.core.traits import FEATURES, LOOKAHEAD, SEARCH, Code, Traits
from kabale_agents.features.lookahead import DEFAULT_LOOKAHEAD
from kabale_agents.games import toolkit_of
from kabale_agents.scorer.agents import heuristic_network
from kabale_agents.scorer.describing import new_workspace
from kabale_agents.scorer.network import new_network
from kabale_agents.search.budget import default_budget, scaled
from kabale_agents.search.judge import MOVES_PER_SAMPLE, Bench
from kabale_agents.search.plans import (
    PLANS,
    POSITIONS,
    Branch,
    Plan,
    Planner,
    Scorer,
    find_plans,
)
from kabale_agents.search.race import race
from kabale_agents.solver import winning_line
from kabale_agents.solver.dives import Progress
from kabale_agents.weights import Weights
from kabale_agents.weights.shipped import NoWeightsError, borrowed, shipped_weights
from kabale_env.engine.cards import CARDS
from kabale_env.jit import Array, records
from kabale_env.position import Position
from kabale_env.support.checks import whole_number

_MOST_BUDGET_FOR_PLANS = 8_000_000  # the planner's time grows with the square of its positions


class SearchAgent(ChoosingAgent):
    """`budget` is the solver moves that a decision may take, and `weights` a run of `moves`."""

    traits = Traits(
        uses=(FEATURES, LOOKAHEAD, SEARCH),
        code=(Code.SEARCH, Code.ONE_GAME, Code.SOLVER),
        batch_size=4,
    )
    kind_of_score = "merit"

    def __init__(
        self,
        game: str,
        options: Mapping[str, Any] | None = None,
        budget: int | None = None,
        weights: Weights | None = None,
    ) -> None:
        super().__init__(game, options)
        if budget is None:
            budget = default_budget(self.game, self.options)
        self.budget = whole_number("the search budget", budget, 1, 10**15)
        self.thinking = thinking_options(self.options)
        self._follows_plan: list[bool] = []
        pays_by_card = self.options.reward in self.game.stakes
        try:
            weights = weights or shipped_weights("ppo", self.game, self.options)
            network, lookahead = new_network(weights.layers("scorer")), weights.lookahead
            values_cards = weights.trained_options().reward in self.game.stakes
            may_stop = learns_to_stop(self.game, weights.trained_options())
            self.traits = self.traits.plus(
                uses=borrowed(weights, self.options), digest=weights.digest()
            )
        except NoWeightsError:
            network, lookahead = heuristic_network(self.game, {}), DEFAULT_LOOKAHEAD
            values_cards, may_stop = pays_by_card, False
        toolkit, actions = toolkit_of(self.game), self.game.actions
        moves = records(toolkit.features, actions)
        self.scorer = Scorer(
            network=network,
            space=new_workspace(self.game, self.thinking, lookahead),
            actions=np.zeros(actions, np.int64),
            moves=moves,
            features=moves.view(np.float32).reshape(actions, -1),
            outputs=np.zeros((actions, 2), np.float32),
            may_stop=may_stop,
        )
        for_plans = min(self.budget, _MOST_BUDGET_FOR_PLANS)
        self.most_plans, positions = scaled(PLANS, for_plans), scaled(POSITIONS, for_plans)
        slots = 2 << positions.bit_length()  # a hash table, which must never fill
        self.planner = Planner(
            positions=self.thinking.new_states(self.game, positions),
            lines=records(Plan, positions),
            branches=records(Branch, 16 * positions),
            keys=np.zeros(slots, np.int64),
            passes=np.zeros(slots, np.int8),
            pays_by_card=pays_by_card,
        )
        self.bench = Bench(
            states=self.thinking.new_states(self.game, 2),
            puzzles=records(toolkit.puzzle),
            nodes=records(toolkit.node, MOVES_PER_SAMPLE + 2),
            progress=records(Progress),
            keys=np.zeros(2 * MOVES_PER_SAMPLE, np.int64),
            passes=np.zeros(2 * MOVES_PER_SAMPLE, np.int8),
            undecided_credit=toolkit.undecided_credit,
            pays_by_card=pays_by_card,
            values_cards=values_cards,
        )

    def _prepare(self, seeds: Sequence[int]) -> None:
        self._lines: list[dict[bytes, tuple[int, float]]] = [{} for _ in seeds]
        self._decisions = np.zeros(len(seeds), np.uint64)

    def _decide(self, observations: Array, masks: Array, games: Array) -> Decision:
        scores, self._follows_plan = np.full(masks.shape, -np.inf), []
        for index, game in enumerate(games):
            observation = observations[index : index + 1]
            planned = self._lines[game].pop(_cards_of(observation), None)
            self._follows_plan.append(planned is not None)
            choices = dict([planned]) if planned else self._think(observation, masks[index], game)
            scores[index, list(choices)] = list(choices.values())
        return Decision(scores, scores.max(axis=1).clip(0, 1))

    def notes(self) -> Notes:
        pairs = zip(super().notes(), self._follows_plan, strict=True)
        return [note and replace(note, follows_plan=follows) for note, follows in pairs]

    def _think(self, observation: Array, mask: Array, game: int) -> dict[int, float]:
        """Choose a line, and score the first moves of those that stayed in the running."""
        known = ("foundation", "pile", "stock_place")
        unseen = CARDS - sum(np.count_nonzero(observation[field]) for field in known)
        if unseen <= 1 and (line := winning_line(self._position(observation), 4 * self.budget)):
            return self._follow(game, observation, line, 1.0)

        plans = records(Plan, self.most_plans)
        first_moves = np.full(len(mask), np.finfo(float).min)
        found, reached = find_plans(observation, self.planner, self.scorer, plans, first_moves)
        if not found:
            if self.planner.pays_by_card and (richest := self._richest_line(reached)):
                return self._follow(game, observation, richest, 0.0)
            if self.planner.pays_by_card and reached < len(self.planner.positions):
                return {}  # no line gains a card
            return {int(np.where(mask, first_moves, -np.inf).argmax()): 0.0}
        self._decisions[game] += 1
        seed = self._seeds[game] ^ self._decisions[game] << np.uint64(40)
        plans, merits = race(observation, plans[:found], seed, self.budget, self.bench, self.scorer)
        self._follow(game, observation, _actions_of(plans[0]), merits[0])
        merits[1:] = np.nextafter(merits[1:], -np.inf)  # a tie goes to the line being followed
        return dict(zip(plans["actions"][::-1, 0].tolist(), merits[::-1].tolist(), strict=True))

    def _richest_line(self, reached: int) -> list[int]:
        """To the planner's position with the most cards on the foundations."""
        cards = np.bitwise_count(self.planner.positions["foundation"][:reached])
        return _actions_of(self.planner.lines[cards.argmax()])

    def _position(self, observation: Array) -> Position:
        flat = observation.view(np.int8)
        return Position.sample(self.game.name, flat, 0, **self.thinking.as_dict())

    def _follow(
        self, game: int, observation: Array, line: Sequence[int], merit: float
    ) -> dict[int, float]:
        """Note the later steps of a line, each under the cards that it will meet."""
        position, self._lines[game] = self._position(observation), {}
        for action, following in pairwise(line):
            reached = self.game.as_records(position.step(action)[0])
            self._lines[game][_cards_of(reached)] = following, merit
        return {line[0]: merit}


def _actions_of(plan: Any) -> list[int]:
    return list(plan["actions"][: plan["length"]].tolist())


def _cards_of(observation: Array) -> bytes:
    fields = ("pile", "height", "stock_place", "waste_size", "passes_left")
    return b"".join(observation[field].tobytes() for field in fields)
