"""The adapter through which an agent that thinks in direct moves plays the default game.

It looks through the hand once, asks the agent for a direct move, and turns the hand until that
move is legal. Under a pass limit no look is free, so the agent is asked at every turn. It never
offers a move back to an earlier position, and gives up when no move is left.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.agent import BAD_OBSERVATION, GIVE_UP, Agent, BatchAgent, Notes, as_numbers
from kabale_agents.core.choosing import CHANCE, DECIMALS
from kabale_agents.core.direct_steps import NO_AIM, THINK, UNSOUND, Memory, follow_aims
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
    stock = "direct" if options.passes is None else "turn"
    seen = replace(options, memory=True, open_cards=False, illegal=Options.illegal)
    return replace(seen, stock=stock, prune=prune, stall_limit=BYTE_MAX)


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
        self.agent, self.usage = agent, agent.usage
        self._patience, self._rewinds, self._may_stop = patience, rewinds, may_stop
        self._check_options()
        prune |= self.options.prune  # a move that the env masks would be turned for in vain
        helps = (DIRECT_MOVES,) * (self.options.passes is None) + (PRUNING,) * prune
        adapter = {"prune": prune, "rewinds": rewinds, "may_stop": may_stop}
        self.traits = agent.traits.plus(uses=helps, code=(Code.ADAPTER,), adapter=adapter)
        self._states = shown_options(self.options, prune).new_states(self.game, 2)

    def _check_options(self) -> None:
        options = self.options
        if not (options.memory or options.open_cards or options.stock == "direct"):
            raise ValueError(
                "this agent makes direct moves over the hand that it has seen: it needs memory=True"
            )
        hand = self.game.planes(self.game.observation_bounds[1])["hand_size"]
        most_turns = 2 * math.ceil(hand / options.draw)  # to the end of a pass, and one more
        needed = min(self._patience + most_turns + 2, Options.stall_limit)
        if options.stock == "turn" and options.passes is None and options.stall_limit < needed:
            raise ValueError(
                f"the adapter's own turning of the hand would run into stall_limit="
                f"{options.stall_limit}: give {needed} or more, or add stock=direct"
            )

    def _prepare(self, seeds: Sequence[int]) -> None:
        self._memories = records(Memory, len(seeds))
        self.agent.reset_batch(seeds)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        views, view_masks = np.empty_like(observations), np.empty_like(masks)
        memory = (self._memories, self._states, self._rewinds)
        follow_aims(observations, masks, games, *memory, actions, views, view_masks)
        if (actions == UNSOUND).any():
            raise ValueError(BAD_OBSERVATION)
        is_idle = (actions == THINK) & (self._memories["idle"][games] > self._patience)
        is_idle &= self.options.passes is None
        actions[is_idle] = GIVE_UP
        if self.options.reward in self.game.stakes:
            stuck = actions == GIVE_UP
            actions[stuck] = self._to_foundations(masks[stuck])
        self.stopped += int((actions == GIVE_UP).sum())
        aims = asked = np.flatnonzero(actions == THINK)
        if len(asked):
            aims = self._ask(views[asked], view_masks[asked], games[asked])
            is_ready = (aims == GIVE_UP) | (masks[asked, aims] != 0)
            self._memories["aim"][games[asked]] = np.where(is_ready, NO_AIM, aims + 1)
            turns = np.where(masks[asked, -1], self.game.turn, GIVE_UP)
            actions[asked] = np.where(is_ready, aims, turns)
        self._last = actions, is_idle, asked, aims, masks, view_masks
        return actions

    def _to_foundations(self, masks: Array) -> Array:
        """Before giving up, play cards up even if a position repeats: Vegas pays for each."""
        up = masks[:, : self.game.turn : self.game.targets]
        return np.where(up.any(axis=1), up.argmax(axis=1) * self.game.targets, GIVE_UP)

    def _ask(self, views: Array, view_masks: Array, games: Array) -> Array:
        offered = view_masks.copy()
        offered[:, -1] |= self._may_stop
        aims = self.agent.act_batch(as_numbers(views), offered, games)
        return np.where((aims == self.game.turn) & (view_masks[:, -1] == 0), GIVE_UP, aims)

    def notes(self) -> Notes:
        """None for a step that only turns the hand towards an earlier decision."""
        if not (notes := super().notes()):
            return notes
        actions, is_idle, asked, aims, masks, view_masks = self._last
        for index in np.flatnonzero(actions == GIVE_UP).tolist():
            notes[index] = Note(reason=NO_PROGRESS if is_idle[index] else NO_MOVE_LEFT)
        given = self.agent.notes() if len(asked) else []
        for index, aim, note in zip(asked.tolist(), aims.tolist(), given, strict=True):
            notes[index] = note
            if note:
                note.chosen = None if aim == GIVE_UP else aim
                self._sort_scores(note, view_masks[index].tobytes(), masks[index].tobytes())
        return notes

    def _sort_scores(self, note: Note, offered: bytes, legal: bytes) -> None:
        """Moves that need turning first go to `plans`, and count towards the turn's score."""
        scores, note.scores = note.scores, {}
        for action, score in scores.items():
            if offered[action] or action == note.chosen:
                (note.scores if legal[action] else note.plans)[action] = score
        if note.plans:
            total = sum if note.kind == CHANCE else max
            note.scores[self.game.turn] = round(total(note.plans.values()), DECIMALS)
        if note.scores:
            note.rest.pop("scores", None)
