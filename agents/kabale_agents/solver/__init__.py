"""The exact solver. It knows every card."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kabale_agents.games import toolkit_of
from kabale_agents.games.toolkit import Toolkit
from kabale_agents.puzzle.visited import new_table
from kabale_agents.solver import dives
from kabale_agents.solver.lines import play_path, winning_actions
from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import Array, dtype_of, records
from kabale_env.position import Position
from kabale_env.support.checks import whole_number

Verdict = Literal["winnable", "unwinnable", "unknown"]

DEFAULT_SECONDS = 10.0
DEFAULT_MEMORY_MB = 1024
_FIRST_TABLE = 1 << 13
_SLICE = 1 << 16  # moves between looks at the clock, and at Ctrl-C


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
    memory = whole_number("memory_mb", memory_mb, 1) << 20
    position = _position(game, deal, options)
    attempt = _Attempt(position.states, toolkit_of(position.game), memory * 3 // 4)
    attempt.warm_up(position.states)  # compiling is not part of the time

    began = time.perf_counter()
    is_lost = False
    for is_lost in _slices(attempt, position, memory // 4):
        if is_lost or time.perf_counter() - began > seconds:
            break
    actions = attempt.actions(position)
    verdict: Verdict = "unwinnable" if is_lost else "unknown" if actions is None else "winnable"
    return Solution(verdict, actions or (), time.perf_counter() - began)


def _slices(attempt: "_Attempt", position: Position, spare_memory: int) -> Iterator[bool]:
    """Go on, telling at each pause whether the position is proved lost.

    A hard position gets a second opinion from the game in which every card of the hand is free.
    That game is far smaller, and allows every line of the real one.
    """
    asked = position.options.draw == 1 and position.options.passes is None
    for _ in attempt.slices():
        yield False
        if attempt.moves > _SLICE and not asked:
            asked = True
            states = position.states.copy()
            states["draw"], states["passes_left"] = 1, UNLIMITED
            easier = _Attempt(states, toolkit_of(position.game), spare_memory)
            for _ in easier.slices():
                yield easier.status == dives.EXHAUSTED
                if easier.moves > 16 * _SLICE:
                    break
    yield attempt.status == dives.EXHAUSTED


def _position(game: str | Position, deal: str | None, options: dict[str, Any]) -> Position:
    if isinstance(game, Position):
        if deal is not None or options:
            raise ValueError("a position brings its own deal and options")
        position = game.copy()
    elif deal is None:
        raise ValueError("give a game and a deal line, or a Position")
    else:
        position = Position(game, deal, **options)
    return position


class _Attempt:
    """The memory of one walk. The table gets most of it, and grows eightfold at a time."""

    def __init__(self, states: Array, toolkit: Toolkit, memory: int) -> None:
        self._limited = bool(states["passes_left"][0] != UNLIMITED)
        self._largest_table = 1 << (memory // 12).bit_length() - 1
        self._most_nodes = memory // 16 // dtype_of(toolkit.node).itemsize
        self._puzzles = records(toolkit.puzzle)
        self._table = new_table(_FIRST_TABLE)
        self.nodes = records(toolkit.node, min(4096, self._most_nodes))
        self.progress = records(dives.Progress)
        self.status = dives.begin_walk(
            states, self._puzzles, self.nodes, self.progress, self._table
        )

    @property
    def moves(self) -> int:
        return int(self.progress["moves"][0])

    def actions(self, position: Position) -> tuple[int, ...] | None:
        if self.status != dives.SOLVED:
            return None
        return winning_actions(position, self.nodes, int(self.progress["size"][0]) - 1)

    def warm_up(self, states: Array) -> None:
        play_path(states, self.nodes[:1].copy(), 0, np.empty(0, np.uint8))
        keys, passes = self._table
        dives.copy_table(keys[:0], passes[:0], self._table, self._limited)
        self._run(0)

    def _run(self, moves: int) -> None:
        if self.status == dives.UNDECIDED:
            self.status = dives.continue_walk(
                self._puzzles, self.nodes, self.progress, self._table, moves
            )

    def slices(self) -> Iterator[None]:
        """Go on until decided or out of memory, pausing every few milliseconds."""
        while self.status == dives.UNDECIDED:
            slots = len(self._table[0])
            is_largest = slots >= self._largest_table
            room = int(slots * (0.8 if is_largest else 0.5)) - int(self.progress["positions"][0])
            if room > slots // 64:
                self._grow_nodes()
                self._run(min(room, _SLICE))
                yield
            elif is_largest:
                return
            else:
                yield from self._grow_table(min(8 * slots, self._largest_table))

    def _grow_nodes(self) -> None:
        if len(self.nodes) < min(2 * self.progress["size"][0], self._most_nodes):
            self.nodes = np.resize(self.nodes, min(4 * len(self.nodes), self._most_nodes))

    def _grow_table(self, slots: int) -> Iterator[None]:
        keys, passes = self._table
        self._table = new_table(slots)
        for first in range(0, len(keys), _SLICE):
            part = slice(first, first + _SLICE)
            dives.copy_table(keys[part], passes[part], self._table, self._limited)
            yield
