"""The native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from kabale_env.batch import Batch
from kabale_env.deals.streams import deal_choices
from kabale_env.env import spaces_of
from kabale_env.jit import Array
from kabale_env.position import info_of
from kabale_env.positions import Positions
from kabale_env.rendering import RENDER_FPS, checked_render_mode, render
from kabale_env.settings import BatchSettings, checked_reset_options, unfinished
from kabale_env.stepping import Outcome
from kabale_env.support.extras import needs_extra

with needs_extra("train"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

__all__ = ["PatienceVecEnv"]


class PatienceVecEnv(BatchSettings, VecEnv):
    """`PatienceVecEnv("klondike", 512, draw=1)`. Wrap it in `VecMonitor` to log returns.

    Observations are `(num_envs, size)`.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        threads: int | None = None,
        render_mode: str | None = None,
        deals: Iterable[str] | None = None,
        starts: Positions | None = None,
        **options: Any,
    ) -> None:
        self._set_up(game, options)
        self.render_mode = checked_render_mode(render_mode)
        self._batch = Batch(self.game, self.options, num_envs, deal_choices(deals), threads)
        self.starts = starts
        self._actions: Array | None = None
        super().__init__(self._batch.size, *spaces_of(self.game, self.options))
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]

    def reset(self) -> Array:
        given = list(map(checked_reset_options, self._options))
        has_deal, lines = _given_for("deal", given)
        has_position, positions = _given_for("position", given)
        deals = deal_choices(lines or None)
        starts = unfinished(self, positions) if positions else None
        self._batch.seed(np.arange(self.num_envs), self._seeds)
        outcome = self._batch.begin(np.flatnonzero(~(has_deal | has_position)))
        self._batch.begin(np.flatnonzero(has_deal), deals, outcome)
        if starts is not None:
            _, outcome = self._batch.restore(starts, has_position)
        self.reset_infos = _infos(outcome)
        self._reset_seeds()
        self._reset_options()
        return self._batch.in_dtype(outcome.observations)

    def restore(self, positions: Positions, games: Any = None) -> Array:
        """Go on from copies of `positions`, in `games` or in all. Returns all observations."""
        restored, outcome = self._batch.restore(positions, games)
        for game, info in zip(restored, _infos(outcome.of(restored)), strict=True):
            self.reset_infos[game] = info
        return self._batch.in_dtype(outcome.observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        outcome = self._batch.step(self._actions)
        self._stalls.note_batch(outcome.illegal, outcome.end, self.options.stall_limit)
        dones = outcome.end != 0
        infos = _infos(outcome)
        ended = np.flatnonzero(dones)
        last_observations = self._batch.in_dtype(outcome.observations[ended])
        self._batch.begin(ended, outcome=outcome)
        fresh_infos = _infos(outcome.of(ended))
        for game, observation, fresh in zip(ended, last_observations, fresh_infos, strict=True):
            infos[game] |= {"terminal_observation": observation, "TimeLimit.truncated": False}
            self.reset_infos[game] = fresh
        observations = self._batch.in_dtype(outcome.observations)
        return observations, outcome.rewards.astype(np.float32), dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Of the single env: `action_masks`, `render`, `snapshot`, and `set_wrapper_attr` etc."""
        return self._call_for(list(self._get_indices(indices)), method_name, *args, **kwargs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """An option, `deals` or `starts` holds for each game from its next episode on."""
        self._set_for(list(self._get_indices(indices)), attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array]:
        return [render(self._batch.position(game), "rgb_array") for game in range(self.num_envs)]

    def close(self) -> None:
        """There is nothing to release."""


def _given_for(name: str, options: Sequence[Mapping[str, Any]]) -> tuple[Array, list[Any]]:
    """Which games have this option of `reset`, and their values."""
    values = [of_game.get(name) for of_game in options]
    is_given = np.array([value is not None for value in values])
    return is_given, [value for value in values if value is not None]


def _infos(outcome: Outcome) -> list[dict[str, Any]]:
    columns = (outcome.foundation, outcome.face_down, outcome.illegal, outcome.end)
    return list(map(info_of, outcome.masks.copy(), *(column.tolist() for column in columns)))
