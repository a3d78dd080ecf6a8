"""What the solver can prove about a position, on deals that agree with the player's knowledge.

The network takes no account of a face-down card until it turns up, even one that the player knows.
No player wins more often than the solver, which knows every card, so its verdicts cap a value.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kabale_agents.afterstates.expectimax import unseen_cards
from kabale_agents.afterstates.search import SOLVER_MOVES_PER_POSITION
from kabale_agents.solver import Verdict, solve_within
from kabale_env.position import Position
from kabale_env.positions import Positions

SAMPLED_DEALS = 64


class Bounds(NamedTuple):
    """Between which the chance of winning lies."""

    least: float
    most: float


def is_all_known(position: Position) -> bool:
    """A single unseen card has only one place to lie."""
    return unseen_cards(position.states) <= 1


def known_face_down(position: Position) -> int:
    state = position.states[0]
    elsewhere = state["foundation"] | state["face_up"] | state["stock_cards"]
    return int(state["seen"] & ~elsewhere).bit_count()


class SolvedDeals:
    """All moves are tried on the same deals. One that the solver cannot decide may be winnable."""

    def __init__(self, position: Position, budget: int, seed: int) -> None:
        self._count = 1 if is_all_known(position) else SAMPLED_DEALS
        self._moves = SOLVER_MOVES_PER_POSITION * budget // self._count
        options = position.options.as_dict()
        self._deals = Positions.sample(
            position.game.name, position.observation, self._count, seed, **options
        )

    def are_all_lost(self) -> bool:
        return next(self._not_lost(), None) is None

    def bounds(self, moves: Iterable[int]) -> dict[int, Bounds]:
        deals = list(self._not_lost())
        return {move: self._bounds_after(move, deals) for move in moves}

    def _not_lost(self) -> Iterator[Position]:
        return (deal for deal in self._deals if self._verdict(deal) != "unwinnable")

    def _bounds_after(self, move: int, deals: list[Position]) -> Bounds:
        verdicts = []
        for deal in deals:
            after = deal.copy()
            after.step(move)
            verdicts.append(self._verdict(after))
        # Wins on sampled deals are no floor, since the player does not know which deal it is.
        is_won = self._count == 1 and verdicts == ["winnable"]
        not_lost = len(verdicts) - verdicts.count("unwinnable")
        return Bounds(least=float(is_won), most=not_lost / self._count)

    def _verdict(self, deal: Position) -> Verdict:
        return solve_within(deal, self._moves).verdict
