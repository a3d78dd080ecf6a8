"""The JAX env. It checks every shape, since the engine's kernels check none."""

import dataclasses
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from kabale_env.engine.card_names import parse_deal
from kabale_env.engine.cards import CARDS
from kabale_env.engine.state import WON
from kabale_env.games import find_game
from kabale_env.jax.host_call import Function, Result, host_call
from kabale_env.jax.host_games import INFO, Host
from kabale_env.jax.spaces import spaces_in_use
from kabale_env.jit import dtype_of
from kabale_env.options import Options
from kabale_env.tasks import find_task

# Progress turns a card up, takes one from the stock, or sets a new high on the foundations. So each
# card brings it at most twice, and between two such steps a game may almost stall.
_MOST_PROGRESS = 2 * CARDS
_FIGURES = (
    Result((), np.float32),
    *(Result((), bool if name == "illegal" else np.int32) for name in INFO),
)


class State(NamedTuple):
    """`game` holds the hidden cards too, so an agent must not read it."""

    game: jax.Array
    action_mask: jax.Array


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Params:
    """An env's `default_params`. No game is longer than their `max_steps_in_episode`."""

    max_steps_in_episode: int


Step = tuple[jax.Array, State, jax.Array, jax.Array, dict[str, jax.Array]]


def make(task: str, **options: Any) -> "JaxEnv":
    """The env of a task or a game. It takes the options of `gym.make`."""
    return JaxEnv(task, Options.named(task, options))


class JaxEnv:
    """Pure functions of one game, for `jit`, `vmap` and `lax.scan`.

    They are the calls of gymnax 0.0.9. `params` may be left out, or be `default_params`.
    """

    _task_id: str | None = None

    def __init__(self, task: str, options: Options) -> None:
        self.game = find_game(task)
        self.options = options
        if found := find_task(task):
            self._task_id = found.env_id

    @property
    def name(self) -> str:
        """The env id, such as `KlondikeDraw3-v0`."""
        return self._task_id or self.game.env_id

    @property
    def num_actions(self) -> int:
        """The size of the action space."""
        return self.game.actions

    @property
    def default_params(self) -> Params:
        """The only params that the env takes. Its options are arguments of `make`."""
        return Params(max_steps_in_episode=_MOST_PROGRESS * self.options.stall_limit)

    def observation_space(self, params: Params | None = None) -> Any:
        """A `Box` with `low`, `high`, `shape`, `dtype`, `sample(key)` and `contains(x)`."""
        dtype = np.dtype(self.options.dtype)
        low, high = (bound.astype(dtype) for bound in self.game.observation_bounds)
        return spaces_in_use().Box(low, high, low.shape, dtype)

    def action_space(self, params: Params | None = None) -> Any:
        """A `Discrete` with `n`, `sample(key)` and `contains(x)`."""
        return spaces_in_use().Discrete(self.num_actions)

    def reset(
        self, key: jax.Array, params: Params | None = None, *, deal: Any = None
    ) -> tuple[jax.Array, State]:
        """The observation and the state. `jax.random.key(n)` deals as `reset(seed=n)` does.

        `deal` is the deal to play instead: 52 card numbers, or a deal line.
        """
        self._check_params(params)
        words = _words_of(key)
        if deal is None:
            return self._show(self._host.reset, words)
        if isinstance(deal, str):
            deal = np.frombuffer(parse_deal(deal), np.int8)
        return self._show(self._host.reset_on, _whole_numbers("deal", deal, (CARDS,)))

    def step(
        self,
        key: jax.Array,
        state: State,
        action: Any,
        params: Params | None = None,
        *,
        shows: Any = None,
    ) -> Step:
        """The observation, state, reward, done and info. After `done`, `key` has dealt anew.

        `info` has `foundation`, `face_down`, `end`, `illegal` and `is_success` of the game that
        took the step. `shows` is the card that the action is to turn up, or -1 for the one that
        lies there. A card whose chance is 0 raises.
        """
        self._check_params(params)
        arguments = [_words_of(key), self._bytes_of(state), _whole_numbers("action", action)]
        if shows is not None:
            arguments.append(_whole_numbers("shows", shows))
        return self._step(self._host.step, *arguments)

    def step_without_dealing(self, state: State, action: Any) -> Step:
        arguments = self._bytes_of(state), _whole_numbers("action", action)
        return self._step(self._host.step_without_dealing, *arguments)

    def sample(self, key: jax.Array, observation: Any) -> State:
        """A state that gives `observation`, with the unseen cards placed uniformly at random."""
        words = _words_of(key)
        numbers = _of_one_game("observation", observation, (self.game.observation_size,))
        return self._show(self._host.sample, words, jax.lax.stop_gradient(numbers))[1]

    def chances(self, state: State, action: Any) -> jax.Array:
        """Each card's chance of being the one that `action` turns up: float32 `(52,)`.

        All are 0 if it shows no new card. They depend on the observation and the action alone.
        """
        arguments = self._bytes_of(state), _whole_numbers("action", action)
        (chances,) = host_call(self._host.chances, [Result((CARDS,), np.float32)], *arguments)
        return chances

    def get_obs(self, state: State, params: Params | None = None) -> jax.Array:
        """The observation of a state."""
        self._check_params(params)
        return self._observe(state)[0].astype(self.options.dtype)

    def has_ended(self, state: State) -> jax.Array:
        return self._observe(state)[1]

    def as_gymnax(self) -> Any:
        """The same game as an `Environment` of the installed gymnax, which takes a time limit."""
        from kabale_env.jax.as_gymnax import GymnaxEnv

        return GymnaxEnv(self)

    @cached_property
    def _host(self) -> Host:
        return Host(self.game, self.options)

    @cached_property
    def _shown(self) -> tuple[Result, Result, Result]:
        """The observation, and the two fields of the state."""
        return (
            Result((self.game.observation_size,), np.int8),
            Result((dtype_of(self.game.state).itemsize,), np.uint8),
            Result((self.game.actions,), bool),
        )

    def _observe(self, state: State) -> list[jax.Array]:
        results = self._shown[0], Result((), bool)
        return host_call(self._host.observe, results, self._bytes_of(state))

    def _show(self, function: Function, *arguments: Any) -> tuple[jax.Array, State]:
        observation, game, mask = host_call(function, self._shown, *arguments)
        return observation.astype(self.options.dtype), State(game, mask)

    def _step(self, function: Function, *arguments: Any) -> Step:
        results = host_call(function, self._shown + _FIGURES, *arguments)
        observation, game, mask, reward, *figures = results
        info = dict(zip(INFO, figures, strict=True))
        info["is_success"] = info["end"] == WON
        done = info["end"] != 0
        return observation.astype(self.options.dtype), State(game, mask), reward, done, info

    def _bytes_of(self, state: State) -> jax.Array:
        expected = self._shown[1]
        stored = jnp.asarray(getattr(state, "game", ()))
        if stored.dtype != expected.dtype or stored.shape[-1:] != expected.shape:
            raise ValueError(
                f"state must be a state of {self.game.name} from reset, step or sample"
            )
        return _of_one_game("state.game", stored, expected.shape)

    def _check_params(self, params: Params | None) -> None:
        if params is not None and not (type(params) is Params and params == self.default_params):
            raise ValueError(
                "params must be this env's default_params: give options to make, "
                "and use as_gymnax() for a time limit"
            )


def _of_one_game(name: str, value: Any, shape: tuple[int, ...]) -> jax.Array:
    array = jnp.asarray(value)
    if array.shape != shape:
        raise ValueError(
            f"{name} must have the shape {shape}, not {array.shape}: "
            "each call takes one game, so use jax.vmap for a batch"
        )
    return array


def _whole_numbers(name: str, value: Any, shape: tuple[int, ...] = ()) -> jax.Array:
    array = _of_one_game(name, value, shape)
    if not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(f"{name} must hold whole numbers, not {array.dtype}")
    return array


def _words_of(key: jax.Array) -> jax.Array:
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise ValueError(
            f"key must be one key, not a batch of the shape {words.shape[:-1]}: "
            "each call takes one game, so use jax.vmap for a batch"
        )
    return words
