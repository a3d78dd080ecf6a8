"""What the rest of the project needs to know about a game."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import numpy as np

from kabale_env.cards import CARDS
from kabale_env.jit import Array, dtype_of
from kabale_env.table import Layout, Table


@dataclass(frozen=True)
class Game:
    name: str
    env_id: str
    state: type
    observation: type
    targets: int  # actions per card
    rewards: tuple[str, ...]
    has_auto_win: bool
    action_name: Callable[[int], str]  # of an action that moves a card
    describe: Callable[[Table, int], str]  # the same in words, on the table before the move
    foundations: Callable[[Any], tuple[tuple[int, ...], ...]]  # of a state record
    arrange: Callable[[Table], Layout]  # for a picture
    write: Callable[[Table], list[str]]  # the piles and foundations as lines of text

    @property
    def turn(self) -> int:
        """The action that turns the hand, which is the last one."""
        return self.targets * CARDS

    @property
    def actions(self) -> int:
        return self.turn + 1

    @property
    def observation_size(self) -> int:
        return dtype_of(self.observation).itemsize

    @cached_property
    def observation_bounds(self) -> tuple[Array, Array]:
        low, high = np.zeros((2, self.observation_size), np.int8)
        lows, highs = self.planes(low), self.planes(high)
        for name, hint in get_type_hints(self.observation, include_extras=True).items():
            _, lows[name][...], highs[name][...] = hint.__metadata__
        return low, high

    def checked_action(self, action: Any) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if isinstance(action, bool) or not 0 <= number < self.actions:
            raise ValueError(
                f"a {self.name} action is a whole number from 0 to {self.turn}, not {action!r}"
            )
        return number

    def planes(self, observation: Array) -> dict[str, Array]:
        """Named views into an observation, or into a batch of them."""
        fields = self.as_records(observation).reshape(np.shape(observation)[:-1])
        return {name: fields[name] for name in fields.dtype.names or ()}

    def as_records(self, observations: Array) -> Array:
        """One record per observation, as compiled code takes them."""
        observations = np.ascontiguousarray(observations, np.int8)
        if observations.shape[-1:] != (self.observation_size,):
            raise ValueError(
                f"a {self.name} observation has {self.observation_size} numbers, "
                f"but this has the shape {observations.shape}"
            )
        return observations.reshape(-1).view(dtype_of(self.observation))
