"""Wrappers for the single environments."""

from typing import Any, SupportsFloat, cast

import gymnasium as gym
import numpy as np

from kabale_env.env import PatienceEnv
from kabale_env.episodes import HAS_ILLEGAL, Episode
from kabale_env.games import find_game
from kabale_env.games.game import QuickKeys
from kabale_env.jit import Array
from kabale_env.position import Position
from kabale_env.support.checks import whole_number
from kabale_env.text.game import TextGame

__all__ = ["DictObservation", "QuickPiles", "RecordEpisodes", "TextGame"]

Info = dict[str, Any]
# The keys and dtypes of the observation and the mask. None keeps the env's own.
_STYLES = {
    "rllib": ("observations", "action_mask", np.float32, np.float32),
    "tianshou": ("obs", "mask", None, np.bool_),
    "torchrl": ("observation", "action_mask", None, np.bool_),
}


class RecordEpisodes(gym.Wrapper[Array, int, Array, int], gym.utils.RecordConstructorArgs):
    """Appends each finished game to `episodes`; one that is reset early counts as given up.

    Put it inside any wrapper that changes the actions. An episode is stored as a deal and its
    actions, so one that would begin in the middle of a game is refused.
    """

    _recorded: Position | None = None  # the env's own object, which `restore` replaces

    def __init__(self, env: gym.Env[Array, int], agent: str = "unnamed") -> None:
        gym.utils.RecordConstructorArgs.__init__(self, agent=agent)
        super().__init__(env)
        self.episodes: list[Episode] = []
        self._agent = agent
        self._current: Episode | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        patience = cast(PatienceEnv, self.unwrapped)
        if patience.starts is not None or (options or {}).get("position") is not None:
            raise ValueError("RecordEpisodes records whole games: give it no starts or position")
        result = self.env.reset(seed=seed, options=options)
        if self._current and self._current.actions:
            self.episodes.append(self._current)
        self._recorded = patience.position
        self._current = Episode.starting(self._recorded, self._agent)
        return result

    def step(self, action: int) -> tuple[Array, SupportsFloat, bool, bool, Info]:
        if self._recorded and self._recorded is not cast(PatienceEnv, self.unwrapped).position:
            raise ValueError("RecordEpisodes records whole games: after restore(), call reset()")
        result = self.env.step(action)
        info = result[-1]
        episode = self._current
        if episode:
            episode.actions.append(find_game(episode.env).checked_action(action))
            if info["illegal"]:
                episode.mark(HAS_ILLEGAL)
            if info["end"]:
                episode.finish(info["end"])
                self.episodes.append(episode)
                self._current = None
        return result


class DictObservation(gym.Wrapper[Any, int, Array, int], gym.utils.RecordConstructorArgs):
    """Puts the mask into the observation, as `"rllib"`, `"tianshou"` or `"torchrl"` expects it."""

    def __init__(self, env: gym.Env[Array, int], style: str = "rllib") -> None:
        if style not in _STYLES:
            raise ValueError(f"style must be one of {', '.join(_STYLES)}, not {style!r}")
        gym.utils.RecordConstructorArgs.__init__(self, style=style)
        super().__init__(env)
        self._key, self._mask_key, dtype, self._mask_dtype = _STYLES[style]
        box = cast(gym.spaces.Box, env.observation_space)
        actions = cast(Any, env.action_space).n
        self._dtype: Any = dtype or box.dtype
        self.observation_space = gym.spaces.Dict(
            {
                self._key: gym.spaces.Box(box.low, box.high, dtype=self._dtype),
                self._mask_key: gym.spaces.Box(0, 1, (actions,), cast(Any, self._mask_dtype)),
            }
        )

    def _combined(self, observation: Array, info: Info) -> Info:
        mask = info["action_mask"].astype(self._mask_dtype)
        return {self._key: observation.astype(self._dtype), self._mask_key: mask}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._combined(observation, info), info

    def step(self, action: int) -> tuple[Info, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._combined(observation, info), reward, terminated, truncated, info


class QuickPiles(gym.Wrapper[Array, int, Array, int], gym.utils.RecordConstructorArgs):
    """Klondike with 13 actions: the keys `1 2 5 6 7 8 9 0 + Q W A S`, with a mask of their own."""

    def __init__(self, env: gym.Env[Array, int]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._patience = cast(PatienceEnv, env.unwrapped)
        if self._patience.options.stock != "turn":
            raise ValueError("QuickPiles needs stock='turn'")
        self.action_space = cast(gym.Space[int], gym.spaces.Discrete(len(self._quick.keys)))

    @property
    def _quick(self) -> QuickKeys:
        game = self._patience.game
        if game.quick_keys is None:
            raise ValueError(f"QuickPiles needs Klondike: {game.name} has no such keys")
        return game.quick_keys

    def _actions(self) -> list[int | None]:
        position = self._patience.position
        return self._quick.actions(position.table(), position.mask)

    def action_masks(self) -> Array:
        """Where no key moves a card or turns the hand, the first key plays a move that is left."""
        mask = np.array([action is not None for action in self._actions()])
        mask[0] |= not mask.any()
        return mask

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, info | {"action_mask": self.action_masks().astype(np.int8)}

    def step(self, action: int) -> tuple[Array, SupportsFloat, bool, bool, Info]:
        key = whole_number("a QuickPiles action", action, 0, len(self._quick.keys) - 1)
        meant = self._actions()[key]
        position = self._patience.position
        if meant is None and self.action_masks()[key]:
            meant = int(position.mask.argmax())
        elif meant is None:
            meant = int(position.mask.argmin())  # any masked action does what a dead key does
        observation, reward, terminated, truncated, info = self.env.step(meant)
        info = info | {"action_mask": self.action_masks().astype(np.int8)}
        return observation, reward, terminated, truncated, info
