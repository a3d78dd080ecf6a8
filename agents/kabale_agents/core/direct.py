"""The adapter through which an agent that thinks in direct moves plays the plain game.

It looks through the hand once, asks the agent for a direct move, and turns the hand until that
move is legal. Under a pass limit no look is free, so the agent is asked at every turn. It never
offers a move back to an earlier position, and gives up when no move is left.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kabale_agents.core.agent import BAD_OBSERVATION, GIVE_UP, Agent, BatchAgent, Notes, as_numbers
from kabale_agents.core.choosing import CHANCE, DECIMALS
from kabale_agents.core.direct_steps import (
    ASK,
    IDLE,
    NO_AIM,
    UNSOUND,
    Memory,
    next_steps,
    steps_towards,
)
from kabale_agents.core.own import as_agent
from kabale_agents.core.traits import DIRECT_MOVES, PRUNING, Code
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.jit import Array, records
from kabale_env.notes import NO_MOVE_LEFT, NO_PROGRESS, Note
from kabale_env.options import Options

IDLE_LIMIT = 12  # moves in a row without progress; good play never needs as many


def with_direct_moves(agent: Any, game: str, options: Mapping[str, Any] | None = None) -> Agent:
    """Let an agent, or a function `(observation, mask)`, that makes direct moves play a game.

    It gets the observation and mask of `stock="direct"` and `prune=True`. The result plays in an
    env with `options`, and in batches if `agent` does.
    """
    return DirectMoves(as_agent(agent, game, options), options)


def shown_options(options: Options, prune: bool = True) -> Options:
    """The options of the game that the adapter shows, for a game that is played with these."""
    return replace(
        options,
        stock="direct" if options.passes is None else "turn",
        prune=prune,
        memory=True,
        open_cards=False,
        illegal=Options.illegal,
        stall_limit=BYTE_MAX,
    )


class _Step(NamedTuple):
    """The adapter's latest step in a batch, from which notes are made if they are asked for."""

    games: Array
    masks: Array
    statuses: Array  # what `next_steps` gave for each row
    offered: Array  # the masks for the agent, in the rows where it was asked
    aims: Array  # its answers, for those rows alone


class DirectMoves(BatchAgent):
    def __init__(
        self,
        agent: BatchAgent,
        options: Mapping[str, Any] | None,
        prune: bool = True,
        patience: int = 100,
        rewinds: bool = True,
        may_stop: bool = False,
    ) -> None:
        """`patience` is the number of moves without progress after which it gives up.

        `rewinds` shows the hand as it was before the look through it. That changes no move, but
        the agents on hand-made features learnt without it. With `may_stop` the agent is always
        offered the turn, which gives up where there is nothing to turn.
        """
        super().__init__(agent.game.name, options)
        self.agent = agent
        self.usage = agent.usage
        self._check_options(patience)
        prune |= self.options.prune  # a move that the env masks would be turned for in vain
        has_free_passes = self.options.passes is None

        helps = []
        if has_free_passes:
            helps.append(DIRECT_MOVES)
        if prune:
            helps.append(PRUNING)
        settings = {"prune": prune, "rewinds": rewinds, "may_stop": may_stop}
        self.traits = agent.traits.plus(uses=tuple(helps), code=(Code.ADAPTER,), adapter=settings)

        self.shown_states = shown_options(self.options, prune).new_states(self.game, 2)
        self._blank_memory = records(Memory)
        self._blank_memory["patience"] = patience if has_free_passes else sys.maxsize
        self._blank_memory["rewinds"] = rewinds
        self._blank_memory["may_stop"] = may_stop
        self._blank_memory["pays_by_card"] = self.options.reward in self.game.stakes
        self._blank_memory["aim"] = NO_AIM

    def _check_options(self, patience: int) -> None:
        options = self.options
        if not (options.memory or options.open_cards or options.stock == "direct"):
            raise ValueError(
                "this agent makes direct moves over the hand that it has seen: it needs memory=True"
            )
        _, highest = self.game.observation_bounds
        hand = self.game.planes(highest)["hand_size"]
        most_turns = 2 * math.ceil(hand / options.draw)  # to the end of a pass, and one more
        needed = min(patience + most_turns + 2, Options.stall_limit)
        if options.stock == "turn" and options.passes is None and options.stall_limit < needed:
            raise ValueError(
                f"the adapter's own turning of the hand would run into stall_limit="
                f"{options.stall_limit}: give {needed} or more, or add stock=direct"
            )

    def _prepare(self, seeds: Sequence[int]) -> None:
        self.memories = self._blank_memory.repeat(len(seeds))
        self.agent.reset_batch(seeds)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        statuses = np.empty(len(masks), np.int64)
        views = np.empty_like(observations)
        offered = np.empty_like(masks)
        next_steps(
            observations, masks, games, self.memories, self.shown_states, views, offered, statuses
        )
        if UNSOUND in statuses:
            raise ValueError(BAD_OBSERVATION)
        asked = np.flatnonzero(statuses == ASK)
        self.stopped += int(np.count_nonzero(statuses < 0)) - len(asked)

        actions = np.maximum(statuses, GIVE_UP)
        aims = np.empty(len(asked), np.int64)
        if len(asked):
            aims[:] = self.agent.act_batch(as_numbers(views[asked]), offered[asked], games[asked])
        steps_towards(aims, asked, masks, games, self.memories, actions)
        self._last = _Step(games, masks, statuses, offered, aims)
        return actions

    def notes(self) -> Notes:
        """None for a step that only turns the hand towards an earlier decision."""
        notes = super().notes()
        if not notes:
            return notes
        last = self._last
        asked = []
        for row, status in enumerate(last.statuses.tolist()):
            if status == ASK:
                asked.append(row)
            elif status < 0:
                notes[row] = self.note_on_stopping(status)
        agents_notes = self.agent.notes() if asked else []
        for row, aim, note in zip(asked, last.aims.tolist(), agents_notes, strict=True):
            if note:
                self.fit_note(note, last.games[row], aim, last.offered[row], last.masks[row])
            notes[row] = note
        return notes

    @staticmethod
    def note_on_stopping(status: int) -> Note:
        return Note(reason=NO_PROGRESS if status == IDLE else NO_MOVE_LEFT)

    def fit_note(self, note: Note, game: int, aim: int, offered: Array, legal: Array) -> None:
        """Make the agent's note on its direct move a note on the action that is played.

        Moves that need turning first go to `plans`, and count towards the turn's score.
        """
        turn = self.game.turn
        is_offered = bytearray(offered.tobytes())  # quicker to index than an array
        is_legal = legal.tobytes()
        if not self.memories["can_turn"][game]:  # then to turn is to give up
            is_offered[turn] = False
            if aim == turn:
                aim = GIVE_UP
        note.chosen = None if aim == GIVE_UP else aim

        scores = note.scores
        note.scores = {}
        for action, score in scores.items():
            if is_offered[action] or action == aim:
                kept = note.scores if is_legal[action] else note.plans
                kept[action] = score
        if note.plans:
            combine = sum if note.kind == CHANCE else max
            note.scores[turn] = round(combine(note.plans.values()), DECIMALS)
        if note.scores:
            note.rest.pop("scores", None)
