"""One game in play. Python runs only to ask the agent, and compiled code does the rest."""

from collections.abc import Callable

import numpy as np

from kabale_agents.core.action_log import ActionLog
from kabale_agents.core.agent import BAD_OBSERVATION, GIVE_UP, BatchAgent, Notes, legal_action
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.direct_steps import ASK, IDLE, STUCK, UNSOUND
from kabale_agents.core.game_steps import NOT_ASKED, play_action, play_until_asked
from kabale_env.position import Position

_PLAYED, _SHOWN = 0, 1  # the rows for the game itself, and for what the adapter shows of it


class SingleGame:
    """It goes on from a copy of `position`. After a failure it holds the game as far as it came."""

    def __init__(
        self,
        position: Position,
        with_notes: bool,
        log: ActionLog,
        on_answer: Callable[[], None] | None,
    ) -> None:
        self._game = position.game
        self._dtype = np.dtype(position.options.dtype)
        self._with_notes = with_notes
        self._on_answer = on_answer
        self._observations = np.zeros((2, self._game.observation_size), np.int8)
        self._observations[_PLAYED] = position.observation
        self._masks = np.zeros((2, self._game.actions), np.int8)
        self._masks[_PLAYED] = position.mask
        self.states = np.frombuffer(bytearray(position.states.tobytes()), position.states.dtype)
        self.total = np.zeros(1)  # of the rewards
        self.notes: Notes = []
        self.log = log
        log.clear()

    def play(self, agent: BatchAgent, seed: int) -> None:
        """Until the game is over or the agent gives up. Whatever the agent raises is passed on."""
        agent.reset(seed)
        # An adapter that was made for another game must get the observation, and refuse it.
        if isinstance(agent, DirectMoves) and agent.game.name == self._game.name:
            self._play_direct_moves(agent)
        else:
            self._play_actions(agent)

    def _play_actions(self, agent: BatchAgent) -> None:
        observation = self._observations[_PLAYED]
        mask = self._masks[_PLAYED].view(bool)
        records = self._game.as_records(self._observations)
        is_over = False
        while not is_over:
            answer = agent.act(observation.astype(self._dtype), mask.copy())
            action = legal_action(self._game, answer, mask)
            if self._on_answer:
                self._on_answer()
            if self._with_notes:
                self.notes += agent.notes()
            if action == GIVE_UP:
                return
            is_over = play_action(
                action, self.states, self.total, self.log.numbers, records, self._masks
            )

    def _play_direct_moves(self, adapter: DirectMoves) -> None:
        view = self._observations[_SHOWN]
        offered = self._masks[_SHOWN].view(bool)
        records = self._game.as_records(self._observations)
        aim = NOT_ASKED
        while True:
            status = play_until_asked(
                aim,
                self.states,
                self.total,
                self.log.numbers,
                records,
                self._masks,
                adapter.memories,
                adapter.shown_states,
            )
            if self._with_notes:  # the adapter's own actions have none
                self.notes += [None] * (self.log.count - len(self.notes))
            if status != ASK:
                break
            aim = adapter.agent.choose_one(view, offered)
            if self._on_answer:
                self._on_answer()
            if self._with_notes:
                [note] = adapter.agent.notes()
                if note:
                    adapter.fit_note(note, 0, aim, offered, self._masks[_PLAYED])
                self.notes.append(note)
        if status == UNSOUND:
            raise ValueError(BAD_OBSERVATION)
        if status in (STUCK, IDLE):
            adapter.stopped += 1
            if self._with_notes:
                self.notes.append(adapter.note_on_stopping(status))
