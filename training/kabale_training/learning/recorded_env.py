"""The vector env of a `TrainingRun`, which reports what is really played in it."""

from typing import Any, Protocol

import numpy as np
from gymnasium.vector import AutoresetMode

from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.stepping import Outcome
from kabale_env.vector import PatienceVectorEnv


class Listener(Protocol):
    def note_episodes(self, options: Options, deals: Array) -> None:
        """Episodes have begun on these deals, of the shape (episodes, 52)."""

    def note_actions(self, moves: int, ignored: int) -> None:
        """An action is ignored if its game was over."""


class RecordedEnv(PatienceVectorEnv):
    """It looks at the deal and the rules where an episode begins, whichever way they got there."""

    def __init__(self, listener: Listener, game: str, num_envs: int, **keywords: Any) -> None:
        super().__init__(game, num_envs, **keywords)
        self._listener = listener
        self._is_over = np.zeros(self.num_envs, bool)

    def _opened(self, games: Array, outcome: Outcome) -> tuple[Array, dict[str, Any]]:
        self._is_over[games] = outcome.end[games] != 0
        self._report_episodes(games)
        return super()._opened(games, outcome)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        was_over = self._is_over
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._report_episodes(np.flatnonzero(terminated | truncated))
        elif self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._report_episodes(np.flatnonzero(was_over))
            self._is_over = terminated | truncated
        else:  # a game that is only truncated can be played on
            self._is_over = terminated.copy()
        ignored = int(np.count_nonzero(was_over))
        self._listener.note_actions(moves=self.num_envs - ignored, ignored=ignored)
        return observations, rewards, terminated, truncated, info

    def _report_episodes(self, games: Array) -> None:
        if len(games):
            self._listener.note_episodes(self.options, self._batch._states["deal"][games])
