"""One walk through a puzzle, with the memory that it needs."""

from collections.abc import Iterator

import numpy as np

from kabale_agents.games.toolkit import Toolkit
from kabale_agents.puzzle.reordering import room_to_postpone
from kabale_agents.puzzle.visited import new_table
from kabale_agents.solver import dives
from kabale_agents.solver.lines import play_path, winning_actions
from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import Array, dtype_of, records

SLICE = 1 << 16  # moves between looks at the clock, and at Ctrl-C
_FIRST_TABLE = 1 << 13


class Walk:
    """The table gets most of `memory`, and grows eightfold at a time."""

    def __init__(self, state: Array, toolkit: Toolkit, memory: int) -> None:
        self._state = state
        self._limited = bool(state["passes_left"][0] != UNLIMITED)
        self._largest_table = 1 << ((memory // 12).bit_length() - 1)
        self._most_nodes = memory // 16 // dtype_of(toolkit.node).itemsize
        self._puzzles = records(toolkit.puzzle)
        self._table = new_table(_FIRST_TABLE)
        self.nodes = records(toolkit.node, min(4096, self._most_nodes))
        self.progress = records(dives.Progress)
        self.status = dives.begin_walk(state, self._puzzles, self.nodes, self.progress, self._table)

    @property
    def moves(self) -> int:
        return int(self.progress["moves"][0])

    def actions(self) -> tuple[int, ...] | None:
        """Those that win, if the walk has found some that the options allow."""
        if self.status != dives.SOLVED:
            return None
        return winning_actions(self._state, self.nodes, int(self.progress["size"][0]) - 1)

    def warm_up(self) -> None:
        """Compile or load every kernel."""
        no_actions = np.empty(0, np.uint8)
        play_path(self._state.repeat(2), self.nodes[:1].copy(), 0, no_actions, room_to_postpone())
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
                self._run(min(room, SLICE))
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
        for first in range(0, len(keys), SLICE):
            part = slice(first, first + SLICE)
            dives.copy_table(keys[part], passes[part], self._table, self._limited)
            yield
