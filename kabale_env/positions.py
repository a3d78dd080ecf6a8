"""Many games in progress, for search and simulation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, overload

import numpy as np

from kabale_env.engine.cards import ALL_CARDS
from kabale_env.engine.kernels import WAIT
from kabale_env.engine.state import PLAYING, WON
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array, in_current_layout
from kabale_env.options import OPTION_NAMES, Options, rules_in_words
from kabale_env.position import Position, rules_shown, sampled_states
from kabale_env.simulation import count_simulated, is_counting
from kabale_env.stepping import ManyGames
from kabale_env.support.checks import whole_number

# `illegal` and `dtype` shape the interface and not the game, so they may differ.
_RULES = tuple(name for name in OPTION_NAMES if name not in ("illegal", "dtype"))


class Positions(ManyGames):
    """A batch of `n` positions of one game, under the same options, with all their cards.

    Get one from `sample`, `of`, or a vector env's `snapshot()`. Indexing always copies: `many[3]`
    is a `Position`, and a slice, a list of indices or a boolean mask gives `Positions`.
    `many[index] = some` overwrites those positions. It has a `len`, and it pickles.
    """

    _member = "position"

    @classmethod
    def sample(
        cls, game: str, observations: Array, count: int = 1, seed: int | None = None, **options: Any
    ) -> Self:
        """`count` positions for each observation, with the unseen cards placed uniformly at random.

        `observations` is `(n, size)` or `(size,)`, and the first one's positions come first. They
        depend on that observation and the seed alone, not on the rest of the batch. The draw count
        and the passes come from the observations, other options from the arguments.
        """
        found = find_game(game)
        if np.ndim(observations) not in (1, 2) or not len(observations):
            raise ValueError(
                f"expected one observation or a batch, not the shape {np.shape(observations)}"
            )
        seen = found.as_records(observations)
        shown = rules_shown(found, seen)
        for name, value in shown.items():
            if options.get(name, value) != value:
                raise ValueError(f"{name}={options[name]!r}, but the observations have {value}")
        checked = Options.named(game, options | shown)
        states = sampled_states(found, checked, seen, whole_number("count", count, 1), seed, True)
        left = seen["passes_left"].astype(int)
        passes = np.where(left < 0, 0, left + seen["passes_begun"])
        for name, values in (("draw", seen["draw"]), ("passes", passes)):
            if other := (values != values[0]).argmax():
                raise ValueError(f"cannot mix rules: observations 0 and {other} differ in {name}")
        return cls.from_states(found.name, checked, states)

    @classmethod
    def of(cls, positions: "Position | Iterable[Position | Positions]") -> Self:
        """Copies of single positions, or of batches, gathered in one batch."""
        is_list = isinstance(positions, Iterable) and not isinstance(positions, Positions)
        parts: list[Any] = list(positions) if is_list else [positions]  # type: ignore[arg-type]
        expected = "expected Positions, or a list of Position objects"
        if not parts:
            raise ValueError(f"{expected}, not an empty list")
        for part in parts:
            if not isinstance(part, Position | Positions):
                raise ValueError(f"{expected}, not a {type(part).__name__}")
        game = parts[0].game
        options = parts[0].options
        states = bytearray().join(states_under(game, options, part).data for part in parts)
        return cls.from_states(game.name, options, np.frombuffer(states, parts[0].states.dtype))

    @classmethod
    def from_states(cls, game: str, options: Options, states: Array) -> Self:
        """Wrap an array of engine states."""
        positions = cls()
        positions.game = find_game(game)
        positions.options = options
        positions._states = in_current_layout(states, positions.game.state)
        return positions

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_states, (self.game.name, self.options, self._states.repeat(1))

    def __repr__(self) -> str:
        rules = rules_in_words(self.game.name, self.options.as_dict())
        return f"<Positions: {rules}; {np.sum(self.end == 0)} of {len(self)} playing>"

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[Position]:
        return (self[number] for number in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Position: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, index: Any) -> Position | Self:
        states = self._states.take(self._numbers(index))
        kind = self if isinstance(index, slice) or np.ndim(index) else Position
        return kind.from_states(self.game.name, self.options, states)

    def __setitem__(self, index: Any, positions: "Position | Positions") -> None:
        self._put(self._numbers(index), states_under(self.game, self.options, positions))

    def copy(self) -> Self:
        """An independent batch of the same positions."""
        return self[:]

    def chances(self, actions: Array) -> Array:
        """Each card's chance of being the one that its position's action turns up: `(n, 52)`.

        A row is all 0 where no new card shows. It depends on the observation and the action alone.
        `actions` are as for `step`.
        """
        return self._chances(self._checked(actions, must_be_legal=True, may_wait=True))

    def step(
        self, actions: Array, shows: Array | None = None
    ) -> tuple[Array, Array, Array, Array, dict[str, Array]]:
        """Play one action in each position, in place. Returns what a vector env's `step` returns.

        Nothing is dealt anew: a finished game ignores its action, and -1 leaves a game as it is.
        `shows` has the card that each action is to turn up, or -1 for the one that lies there.
        A masked action raises before any game is changed, whatever the option `illegal` says, and
        so does a card whose chance is 0.
        """
        checked = self._checked(actions, must_be_legal=True, may_wait=True)
        if shows is not None:
            self._make_show(checked, shows)
        if is_counting():
            is_stepped = (self._states["end"] == PLAYING) & (checked != WAIT)
            count_simulated(int(np.count_nonzero(is_stepped)))
        outcome = self._advance_without_dealing(checked)
        observations = self.in_dtype(outcome.observations)
        truncated = np.zeros(len(self), bool)
        return observations, outcome.rewards, outcome.end != 0, truncated, outcome.info()

    @property
    def observations(self) -> Array:
        """What the player knows: `(n, size)` of the `dtype` option, float32 by default."""
        return self.in_dtype(self._current().observations)

    @property
    def open_observations(self) -> Array:
        """The observations with every card shown, as under `open_cards=True`.

        They know every card: use them for a critic in training, never to choose a scored move.
        """
        opened = self.copy()
        opened._states["open_cards"] = True
        opened._states["seen"] = ALL_CARDS
        return opened.observations

    @property
    def masks(self) -> Array:
        """The legal actions: bool `(n, actions)`."""
        return self._current().masks.view(bool)

    @property
    def end(self) -> Array:
        """0 playing, 1 won, 2 dead end, 3 stalled: `(n,)`."""
        return self._states["end"].copy()

    @property
    def won(self) -> Array:
        """Whether all 52 cards are on the foundations: bool `(n,)`."""
        return np.asarray(self.end == WON)

    @property
    def foundation(self) -> Array:
        """Cards on the foundations, or in the rows: `(n,)`."""
        return self._current().foundation

    @property
    def face_down(self) -> Array:
        """Face-down cards in the columns or stacks: `(n,)`."""
        return self._states["face_down"].copy()


def states_under(game: Game, options: Options, positions: Any) -> Array:
    """The states of positions that must be of this game and these rules. They are not copied."""
    if not isinstance(positions, Position | Positions):
        positions = Positions.of(positions)
    if positions.game.name != game.name:
        raise ValueError(f"cannot mix positions of {positions.game.name} with {game.name}")
    for name in _RULES:
        theirs = getattr(positions.options, name)
        ours = getattr(options, name)
        if theirs != ours:
            raise ValueError(f"cannot mix positions with {name}={theirs!r} and {name}={ours!r}")
    states: Array = positions.states
    return states


def checked_starts(game: Game, options: Options, starts: Any, deals: Array) -> Positions | None:
    """A copy of an env's `starts` argument, which must fit its options and its `deals`."""
    if starts is None:
        return None
    if len(deals):
        raise ValueError("an env takes deals or starts, not both")
    try:
        copies = Positions.of(starts)
        states_under(game, options, copies)
    except ValueError as error:
        raise ValueError(f"starts: {error}") from None
    if not len(copies):
        raise ValueError("starts is empty: give at least one position, or None to shuffle")
    finished = np.flatnonzero(copies.end)
    if len(finished):
        raise ValueError(f"starts[{finished[0]}] is a finished game: give starts[starts.end == 0]")
    return copies
