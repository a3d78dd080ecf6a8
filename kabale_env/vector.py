"""The native Gymnasium vector environment."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from kabale_env.batch import Batch
from kabale_env.deals.streams import deal_choices
from kabale_env.env import ASSIGNED, spaces_of
from kabale_env.jit import Array
from kabale_env.position import Position
from kabale_env.positions import Positions
from kabale_env.rendering import RENDER_FPS, RENDER_MODES, checked_render_mode
from kabale_env.settings import BatchSettings, checked_reset_options, unfinished
from kabale_env.stepping import Outcome
from kabale_env.support.checks import whole_number


class PatienceVectorEnv(BatchSettings, VectorEnv[Array, Array, Array]):
    """Many games in one compiled call. Make it with `gym.make_vec(id, num_envs)`.

    Observations have the shape `(num_envs, size)`, masks `(num_envs, actions)`, and all else
    `(num_envs,)`. `threads=None` uses all cores once the batch is large enough to gain from them.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    max_episode_steps: int | None = None

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        render_mode: str | None = None,
        deals: Iterable[str] | None = None,
        max_episode_steps: int | None = None,
        starts: Positions | None = None,
        **options: Any,
    ) -> None:
        self._set_up(game, options)
        self._batch = Batch(self.game, self.options, num_envs, deal_choices(deals), threads)
        self.starts = starts
        self.num_envs = self._batch.size
        if max_episode_steps not in (None, -1):  # both mean no limit to Gymnasium
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
            self._steps = np.zeros(self.num_envs, np.int64)
            self._ended = np.zeros(self.num_envs, bool)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self.single_observation_space, self.single_action_space = spaces_of(self.game, self.options)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Options: `reset_mask`, and a `deal` line or a `position`, for all envs or one each."""
        given = checked_reset_options(options, "reset_mask")
        chosen = np.asarray(given.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be an array of {self.num_envs} bools")
        games = np.flatnonzero(chosen)
        deals = None
        if (lines := given.get("deal")) is not None:
            lines = [lines] * self.num_envs if isinstance(lines, str) else lines
            deals = deal_choices(self._one_each("deal", lines))[games]
        starts = None
        if (position := given.get("position")) is not None:
            many = Positions.of(
                [position] * self.num_envs if isinstance(position, Position) else position
            )
            self._one_each("position", many.end)
            starts = unfinished(self, many[games])
        self._batch.seed(games, self._seeds_for(seed))
        if starts is not None:
            return self.restore(starts, games)
        return self._opened(games, self._batch.begin(games, deals))

    def restore(self, positions: Positions, games: Any = None) -> tuple[Array, dict[str, Any]]:
        """Go on from copies of `positions`, in `games` or in all. Returns what `reset` does."""
        return self._opened(*self._batch.restore(positions, games))

    def _opened(self, games: Array, outcome: Outcome) -> tuple[Array, dict[str, Any]]:
        """Begin new episodes in `games`, whose cards are in place."""
        chosen = np.zeros(self.num_envs, bool)
        chosen[games] = True
        if self.max_episode_steps:
            self._steps[games] = 0
            self._ended[games] = outcome.end[games] != 0
        if self.render_mode == "human":
            self.render()
        return self._batch.in_dtype(outcome.observations), _vector_info(outcome, chosen)

    def _seeds_for(self, seed: Any) -> Sequence[int | None]:
        if np.ndim(seed):
            return self._one_each("seed", seed)
        if seed is not None:
            first = whole_number("a seed", seed, 0)
            super().reset(seed=first)
        elif self.np_random_seed == ASSIGNED:
            first = int(self.np_random.integers(2**62))
        elif self._batch.has_begun:
            return [None] * self.num_envs
        else:
            first = int(self.np_random_seed or 0)
        return range(first, first + self.num_envs)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        restarts = self.autoreset_mode is AutoresetMode.NEXT_STEP
        if self.max_episode_steps and restarts:
            self._batch.abandon(self._ended)
        outcome = self._batch.step(actions, restarts)
        self._stalls.note_batch(outcome.illegal, outcome.end, self.options.stall_limit)
        terminated = outcome.end.astype(bool)
        ended = terminated
        truncated = np.zeros(self.num_envs, bool)
        if self.max_episode_steps:
            self._steps += 1
            if self.autoreset_mode is not AutoresetMode.DISABLED:
                self._steps[self._ended] = 0 if restarts else 1
            truncated = self._steps >= self.max_episode_steps
            ended = terminated | truncated
            self._ended = ended
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = _final_info(outcome, ended, self.options.dtype)
            self._batch.begin(np.flatnonzero(ended), outcome=outcome)
        info = _vector_info(outcome, self._everyone) | final
        if self.render_mode == "human":
            self.render()
        observations = self._batch.in_dtype(outcome.observations)
        return observations, outcome.rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, an attribute or the result of a method, as in `SyncVectorEnv`."""
        if hasattr(self, name) and not callable(getattr(self, name)):
            return (getattr(self, name),) * self.num_envs
        return tuple(self._call_for(range(self.num_envs), name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute, once for each game."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an option, `deals` or `starts` for every game, from its next episode on.

        The games share them, so a list with a value for each game must repeat one value.
        """
        value = values
        if _has_one_for_each_game(name, values):
            if len(values) != self.num_envs or any(other != values[0] for other in values):
                raise ValueError(
                    f"the games share {name}: give one value, or {self.num_envs} equal ones"
                )
            value = values[0]
        self._set_for(range(self.num_envs), name, value)

    @cached_property
    def _everyone(self) -> Array:
        return np.ones(self.num_envs, bool)

    def _one_each(self, name: str, values: Any) -> list[Any]:
        if np.ndim(values) != 1 or len(values) != self.num_envs:
            raise ValueError(f"{name} must be one value, or a list of {self.num_envs}")
        return list(values)


def _has_one_for_each_game(name: str, values: Any) -> bool:
    """That is what a list means to Gymnasium. But `deals` and `starts` are lists themselves."""
    if not isinstance(values, list | tuple):
        return False
    if name in ("deals", "starts"):
        return not all(isinstance(value, str | Position) for value in values)
    return True


def _vector_info(outcome: Outcome, present: Array) -> dict[str, Any]:
    info = outcome.info()
    for key in tuple(info):
        info["_" + key] = present.copy()
    return info


def _final_info(outcome: Outcome, ended: Array, dtype: str) -> dict[str, Any]:
    games = np.flatnonzero(ended)
    last = Outcome(*(np.zeros_like(column) for column in outcome))
    for kept, column in zip(last[1:], outcome[1:], strict=True):
        kept[games] = column[games]
    observations = np.full(len(ended), None, object)
    for game in games:
        observations[game] = outcome.observations[game].astype(dtype)
    return {
        "final_obs": observations,
        "_final_obs": ended.copy(),
        "final_info": _vector_info(last, ended),
        "_final_info": ended.copy(),
    }
