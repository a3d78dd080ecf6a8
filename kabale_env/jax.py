"""The games behind gymnax's calls. The steps run in the one engine, on the CPU."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from kabale_env.deals.streams import NO_CHOICES
from kabale_env.engine import kernels
from kabale_env.engine.state import WON
from kabale_env.env import spaces_of
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.stepping import ManyGames
from kabale_env.support.extras import needs_extra

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp

__all__ = ["JaxEnv", "State", "make"]
_INFO = ("foundation", "face_down", "end", "illegal")


class State(NamedTuple):
    """`game` holds the hidden cards too, so an agent must not read it."""

    game: jax.Array
    action_mask: jax.Array


def make(task: str, **options: Any) -> "JaxEnv":
    """The env of a task or a game. It takes the options of `gym.make`."""
    return JaxEnv(task, Options.named(task, options))


class JaxEnv:
    """Pure functions of one game, for `jit`, `vmap` and `lax.scan`. `params` must be None."""

    default_params = None

    def __init__(self, task: str, options: Options) -> None:
        self.game, self.options = find_game(task), options
        self._blank = options.new_states(self.game)

    def observation_space(self, params: None = None) -> gym.Space[Any]:
        return spaces_of(self.game, self.options)[0]

    def action_space(self, params: None = None) -> gym.Space[Any]:
        return spaces_of(self.game, self.options)[1]

    def reset(self, key: jax.Array, params: None = None) -> tuple[jax.Array, State]:
        """The observation and the state. `jax.random.key(n)` deals as `reset(seed=n)` does."""
        return self._call(key, jnp.asarray(self._blank.view(np.uint8)), None, params)[:2]

    def step(
        self, key: jax.Array, state: State, action: jax.Array, params: None = None
    ) -> tuple[jax.Array, State, jax.Array, jax.Array, dict[str, jax.Array]]:
        """The observation, state, reward, done and info. After `done`, `key` has dealt anew.

        `info` has `foundation`, `face_down`, `end`, `illegal` and `is_success` of the game that
        took the step.
        """
        observation, state, figures = self._call(key, state.game, jnp.asarray(action), params)
        info = dict(zip(_INFO, figures[1:].astype(jnp.int32), strict=True))
        info |= {"illegal": info["illegal"] != 0, "is_success": info["end"] == WON}
        return observation, state, figures[0], info["end"] != 0, info

    def _call(self, key: Any, game: Any, action: Any, params: None) -> tuple[Any, State, Any]:
        if params is not None:
            raise ValueError("this env has no params: give its options to make")
        shapes = [
            jax.ShapeDtypeStruct((size,), dtype)
            for size, dtype in (
                (self.game.observation_size, np.int8),
                (self._blank.itemsize, np.uint8),
                (self.game.actions, bool),
                (1 + len(_INFO), np.float32),
            )
        ]
        inputs = jax.random.key_data(key)[-2:], game, action
        observation, game, mask, figures = jax.pure_callback(
            self._on_host, shapes, *inputs, vmap_method="broadcast_all"
        )
        return observation.astype(self.options.dtype), State(game, mask), figures

    def _on_host(self, keys: Any, stored: Any, actions: Any) -> list[Array]:
        """Each argument has the same leading axes, one for each `vmap`."""
        games, words = ManyGames(), np.asarray(keys, np.uint64).reshape(-1, 2)
        stored, axes = np.array(stored, order="C"), np.shape(keys)[:-1]
        games.game, games.options = self.game, self.options
        games._states = stored.reshape(-1).view(self._blank.dtype)
        seeds, dealt = (words[:, 0] << np.uint64(32)) | words[:, 1], np.zeros(len(words), np.int64)
        dealer = seeds, dealt, NO_CHOICES, games.states[:0]
        if actions is None:
            outcome, ended = games._new_outcome(), np.arange(len(words))
        else:
            checked = games._checked(np.asarray(actions).ravel(), self.options.illegal == "raise")
            outcome = games._advance(checked, False, dealer)
            ended = np.flatnonzero(outcome.end)
        columns = [outcome.rewards, *(getattr(outcome, name) for name in _INFO)]
        figures = np.stack(columns, axis=1, dtype=np.float32)
        kernels.deal_many(games.states, ended, dealer)
        kernels.start_many(games.states, ended, games._views(outcome))
        results = outcome.observations, stored, outcome.masks.view(bool), figures
        return [result.reshape(*axes, -1) for result in results]
