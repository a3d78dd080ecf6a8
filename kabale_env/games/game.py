"""What the rest of the project needs to know about a game."""

import importlib
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.games.layout import Layout
from kabale_env.games.table import Cards, Spot, Table
from kabale_env.games.table_reader import TableReader
from kabale_env.jit import Array, dtype_of
from kabale_env.support.files import Lines

_BYTE = np.dtype(np.int8)


class DealFormat(NamedTuple):
    """Another program's way to write a deal."""

    begins: Callable[[str], bool]  # whether a deal begins on this line
    read: Callable[[int, str, Lines], Iterator[bytes]]  # from that line, and those that follow
    write: Callable[[bytes], str] | None = None


class QuickKeys(NamedTuple):
    """One key for each pile, which makes that pile's most natural move."""

    keys: str
    spots: tuple[Spot, ...]  # of each key
    actions: Callable[[Table, Array], list[int | None]]  # of each key, given the mask
    legend: Callable[[str], list[str]]  # for the keys as the player has mapped them


class Notation(NamedTuple):
    """A game's own part in a position as text."""

    rules: str  # in brief, for a reader who has only the text
    labels: tuple[str, ...]  # of the lines for the foundations
    write: Callable[[Table], dict[str, Cards]]
    # From the number and cards of each line to all the cards that it stands for. It also fills in
    # the game's own fields of the observation.
    read: Callable[[Mapping[str, tuple[int, Cards]], dict[str, Array]], dict[str, Cards]]
    check_pile: Callable[[int, Cards, int], None]  # given its number, cards and face-down count
    from_json: Callable[[Any], list[str]] | None = None  # another program's file, as our lines


@dataclass(frozen=True)
class Game:
    name: str
    env_id: str
    state: type
    observation: type
    targets: int  # actions per card
    rewards: tuple[str, ...]  # in the order of their numbers in the state
    action_name: Callable[[int], str]  # of an action that moves a card
    describe: Callable[[Table, int], str]  # the same in words, on the table before the move
    destination: Callable[[Table, int], Spot]  # of the same
    foundations: Callable[[int, Any], tuple[Cards, ...]]  # from their set of cards, and the fields
    layout: Layout  # for the picture, the terminal and the page
    write: Callable[[Table], list[str]]  # the piles and foundations as lines of text
    notation: Notation
    scores: Mapping[str, Callable[[Any], int]] = field(default_factory=dict)  # of a state record
    reward_spans: Mapping[str, int] = field(default_factory=dict)  # from a loss to a win, if not 1
    stakes: Mapping[str, int] = field(default_factory=dict)  # of the rewards that pay by the card
    deal_formats: Mapping[str, DealFormat] = field(default_factory=dict)
    quick_keys: QuickKeys | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Game,), {"name": self.name}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Only the name counts, so a pickle of any release gets today's game."""
        module = importlib.import_module(f"{__package__}.{stored['name']}")
        vars(self).update(vars(module.GAME))

    def has_option(self, name: str) -> bool:
        return name in (dtype_of(self.state).names or ())

    @cached_property
    def turn(self) -> int:
        """The action that turns the hand, which is the last one."""
        return self.targets * CARDS

    @cached_property
    def actions(self) -> int:
        return self.turn + 1

    @cached_property
    def observation_size(self) -> int:
        return dtype_of(self.observation).itemsize

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Where each named part lies in an observation: a slice, or the index of one number."""
        record: Any = dtype_of(self.observation)
        fields: dict[str, slice | int] = {}
        for name in record.names:
            kind, start, *_ = record.fields[name]
            fields[name] = slice(start, start + kind.itemsize) if kind.shape else start
        return fields

    @cached_property
    def observation_bounds(self) -> tuple[Array, Array]:
        low = np.zeros(self.observation_size, np.int8)
        high = np.zeros(self.observation_size, np.int8)
        for name, hint in get_type_hints(self.observation, include_extras=True).items():
            _, lowest, highest = hint.__metadata__
            low[self.fields[name]] = lowest
            high[self.fields[name]] = highest
        return low, high

    @cached_property
    def table_reader(self) -> TableReader:
        _, high = self.observation_bounds
        return TableReader(self.name, self.fields, high.tobytes(), self.as_bytes, self.foundations)

    def checked_action(self, action: Any) -> int:
        """A NumPy array or a tensor of one whole number counts as that number."""
        if getattr(action, "ndim", 0) and math.prod(action.shape) == 1:
            action = action.item()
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
        numbers = self._sized(observation)
        return {name: numbers[..., where] for name, where in self.fields.items()}

    def as_records(self, observations: Array) -> Array:
        """One record per observation, as compiled code takes them."""
        numbers = np.ascontiguousarray(self.as_bytes(observations))
        return numbers.reshape(-1).view(dtype_of(self.observation))

    def as_bytes(self, observations: Array) -> Array:
        """As int8. Numbers that would change are refused."""
        numbers = self._sized(observations)
        if numbers.dtype == _BYTE:
            return numbers
        small = _cast_to_bytes(numbers)
        # For one observation, comparing the memory is several times as quick as NumPy's test.
        is_one_of_floats = numbers.ndim == 1 and numbers.dtype.kind == "f"
        if is_one_of_floats and small.astype(numbers.dtype).tobytes() == numbers.tobytes():
            return small
        changed = numbers[small != numbers]
        if len(changed):
            raise ValueError(
                f"a {self.name} observation holds small whole numbers, "
                f"not {changed[0]}: did a wrapper scale it?"
            )
        return small

    def _sized(self, observations: Array) -> Array:
        numbers = np.asarray(observations)
        if numbers.shape[-1:] != (self.observation_size,):
            raise ValueError(
                f"a {self.name} observation has {self.observation_size} numbers, "
                f"but this has the shape {numbers.shape}"
            )
        return numbers

    def table_of(self, observation: Array) -> Table:
        """The cards as one observation shows them."""
        _, table = self.table_reader.read(observation)
        return table


@np.errstate(invalid="ignore")  # NaN and large numbers are refused afterwards
def _cast_to_bytes(numbers: Array) -> Array:
    return numbers.astype(_BYTE)
