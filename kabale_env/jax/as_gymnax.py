"""The JAX env as a gymnax `Environment`, whose own `reset` and `step` call the methods here."""

from typing import Any

import jax
import jax.numpy as jnp

from kabale_env.jax.env import JaxEnv, State
from kabale_env.support.extras import MissingExtraError

try:
    from flax import struct
    from gymnax.environments import environment
except ModuleNotFoundError as error:
    raise MissingExtraError(f"{error.name} is not installed: run pip install gymnax") from error

# Before version 1.0, gymnax leaves the time limit to each environment.
_GYMNAX_TRUNCATES = hasattr(environment.Environment, "is_truncated")


@struct.dataclass
class GymnaxState(environment.EnvState):  # type: ignore[misc]
    game: jax.Array
    action_mask: jax.Array
    time: jax.Array


class GymnaxEnv(environment.Environment):  # type: ignore[misc]
    def __init__(self, env: JaxEnv) -> None:
        self._env = env

    @property
    def name(self) -> str:
        return self._env.name

    @property
    def num_actions(self) -> int:
        return self._env.num_actions

    @property
    def default_params(self) -> Any:
        longest_game = self._env.default_params.max_steps_in_episode
        return environment.EnvParams(max_steps_in_episode=longest_game)

    def observation_space(self, params: Any = None) -> Any:
        return self._env.observation_space()

    def action_space(self, params: Any = None) -> Any:
        return self._env.action_space()

    def reset_env(self, key: jax.Array, params: Any) -> tuple[jax.Array, GymnaxState]:
        observation, state = self._env.reset(key)
        return observation, _timed(state, jnp.int32(0))

    def step_env(
        self, key: jax.Array, state: GymnaxState, action: Any, params: Any
    ) -> tuple[jax.Array, GymnaxState, jax.Array, jax.Array, dict[str, jax.Array]]:
        stepped = self._env.step_without_dealing(_untimed(state), action)
        observation, next_state, reward, done, info = stepped
        time = state.time + 1
        if not _GYMNAX_TRUNCATES:
            done |= time >= params.max_steps_in_episode
        return observation, _timed(next_state, time), reward, done, info

    def get_obs(self, state: GymnaxState, params: Any = None, key: Any = None) -> jax.Array:
        return self._env.get_obs(_untimed(state))

    def is_terminated(self, state: GymnaxState, params: Any) -> jax.Array:
        return self._env.has_ended(_untimed(state))

    def is_terminal(self, state: GymnaxState, params: Any) -> jax.Array:
        return self.is_terminated(state, params)


def _timed(state: State, time: jax.Array) -> GymnaxState:
    return GymnaxState(time=time, game=state.game, action_mask=state.action_mask)


def _untimed(state: GymnaxState) -> State:
    return State(state.game, state.action_mask)
