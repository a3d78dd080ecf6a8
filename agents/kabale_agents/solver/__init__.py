"""The exact solver. It knows every card."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from kabale_agents.games import toolkit_of
from kabale_agents.solver.dives import EXHAUSTED, UNDECIDED
from kabale_agents.solver.walks import SLICE, Walk
from kabale_env.engine.state import UNLIMITED
from kabale_env.position import Position
from kabale_env.simulation import count_simulated
from kabale_env.support.checks import whole_number

Verdict = Literal["winnable", "unwinnable", "unknown"]

DEFAULT_SECONDS = 10.0
DEFAULT_MEMORY_MB = 1024
_MOVES_IN_EASIER_GAME = 16 * SLICE


@dataclass(frozen=True)
class Solution:
    """`verdict` is `winnable`, `unwinnable` or `unknown`; `actions` win if it is the first."""

    verdict: Verdict
    actions: tuple[int, ...]  # empty unless winnable
    seconds: float


def solve(
    game: str | Position,
    deal: str | None = None,
    *,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
    **options: Any,
) -> Solution:
    """Decide whether a deal, `solve("klondike", line, draw=1)`, or a `Position` can be won.

    The actions have been replayed to a win under the position's own options. Where those
    options bar the line that was found, by pruning or the stall limit, the verdict is `unknown`.
    """
    if not seconds > 0:
        raise ValueError(f"seconds must be above 0, not {seconds!r}")
    memory_mb = whole_number("memory_mb", memory_mb, 1)
    return _Attempt(_position(game, deal, options), memory_mb).run(seconds=seconds)


def solve_within(position: Position, moves: int) -> Solution:
    """Like `solve`, but it stops after about so many moves, and so repeats on any machine."""
    return _Attempt(position, DEFAULT_MEMORY_MB).run(moves=moves)


def _position(game: str | Position, deal: str | None, options: dict[str, Any]) -> Position:
    if isinstance(game, Position):
        if deal is not None or options:
            raise ValueError("a position brings its own deal and options")
        return game
    if deal is None:
        raise ValueError("give a game and a deal line, or a Position")
    return Position(game, deal, **options)


class _Attempt:
    """A walk through the position, and for a hard one also through an easier game.

    In that game every card of the hand is free. It is far smaller, and allows every line of the
    real one, so if it is lost then so is the position.
    """

    def __init__(self, position: Position, memory_mb: int) -> None:
        self._position = position
        self._toolkit = toolkit_of(position.game)
        self._memory = memory_mb << 20
        self._walks = [Walk(position.states, self._toolkit, self._memory * 3 // 4)]

    def run(self, seconds: float = math.inf, moves: float = math.inf) -> Solution:
        self._walks[0].warm_up()  # compiling is not part of the time
        began = time.perf_counter()
        for _ in self._slices():
            if self._is_lost() or self._moves() > moves or time.perf_counter() - began > seconds:
                break
        count_simulated(self._moves())
        actions = self._walks[0].actions()
        verdict: Verdict = "unknown" if actions is None else "winnable"
        if self._is_lost():
            verdict = "unwinnable"
        return Solution(verdict, actions or (), time.perf_counter() - began)

    def _is_lost(self) -> bool:
        return any(walk.status == EXHAUSTED for walk in self._walks)

    def _moves(self) -> int:
        return sum(walk.moves for walk in self._walks)

    def _slices(self) -> Iterator[None]:
        options = self._position.options
        has_easier_game = options.draw != 1 or options.passes is not None
        walk = self._walks[0]
        for _ in walk.slices():
            yield
            is_hard = walk.status == UNDECIDED and walk.moves > SLICE
            if is_hard and has_easier_game and len(self._walks) == 1:
                yield from self._slices_of_easier_game()

    def _slices_of_easier_game(self) -> Iterator[None]:
        state = self._position.states.copy()
        state["draw"] = 1
        state["passes_left"] = UNLIMITED
        easier = Walk(state, self._toolkit, self._memory // 4)
        self._walks.append(easier)
        for _ in easier.slices():
            yield
            if easier.moves > _MOVES_IN_EASIER_GAME:
                break
