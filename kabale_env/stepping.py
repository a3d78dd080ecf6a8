"""Many games stepped by one compiled call: what `Positions` and `Batch` have in common."""

from typing import Any, NamedTuple

import numpy as np

from kabale_env.deals.streams import NO_CHOICES
from kabale_env.engine import kernels
from kabale_env.engine.cards import CARDS
from kabale_env.engine.chance import cannot_show
from kabale_env.engine.state import WON
from kabale_env.games import action_name
from kabale_env.games.game import Game
from kabale_env.jit import Array, in_current_layout
from kabale_env.jit.threads import share_out
from kabale_env.options import Options

_NO_STREAMS = np.empty(0, np.uint64), np.empty(0, np.int64)


class Outcome(NamedTuple):
    """What the games show after a call, game by game. The arrays belong to the caller."""

    observations: Array
    masks: Array
    foundation: Array
    face_down: Array
    end: Array
    rewards: Array
    illegal: Array

    def info(self) -> dict[str, Array]:
        return {
            "action_mask": self.masks,
            "foundation": self.foundation,
            "face_down": self.face_down,
            "is_success": self.end == WON,
            "illegal": self.illegal,
            "end": self.end,
        }

    def of(self, games: Array) -> "Outcome":
        return Outcome(*(column[games] for column in self))


class ManyGames:
    """An array of engine states, and the checks that the kernels rely on."""

    game: Game
    options: Options
    _states: Array
    _threads = 1
    _member = "env"  # what an error calls one of the games

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        self._states = in_current_layout(self._states, self.game.state)

    @property
    def states(self) -> Array:
        return self._states

    def in_dtype(self, observations: Array) -> Array:
        if self.options.dtype == "int8":
            return observations
        floats = np.empty(observations.shape, np.float32)
        share_out(kernels.convert, self._threads, floats.size, observations.ravel(), floats.ravel())
        return floats

    def _numbers(self, index: Any) -> Array:
        """The games that a number, a slice, a list of numbers or a boolean mask selects."""
        size = len(self._states)
        if isinstance(index, slice):
            return np.arange(*index.indices(size))
        given = np.asarray(index)
        if given.dtype == bool and given.shape == (size,):
            return np.flatnonzero(given)
        if given.ndim > 1 or (given.size and given.dtype.kind not in "iu") or type(index) is tuple:
            raise IndexError(
                f"an index is a whole number, a slice, a list of whole numbers or {size} bools, "
                f"not a {type(index).__name__} with {given.dtype} of the shape {given.shape}"
            )
        given = given.reshape(-1)
        if len(outside := given[(given < -size) | (given >= size)]):
            raise IndexError(f"there is no {self._member} {outside[0]} among {size}")
        numbers = given.astype(np.int64)
        numbers[numbers < 0] += size
        return numbers

    def _put(self, games: Array, states: Array) -> None:
        if len(states) != len(games):
            raise ValueError(f"expected {len(games)} positions, one each, not {len(states)}")
        whole = f"V{states.itemsize}"  # NumPy would copy field by field, ten times as slowly
        self._states.view(whole)[games] = states.view(whole).copy()  # they may overlap

    def _one_number_each(self, name: str, values: Any) -> Array:
        given = np.asarray(values)
        if given.shape != self._states.shape or given.dtype.kind not in "iu":
            raise ValueError(
                f"expected {len(self._states)} whole numbers as {name}, "
                f"not {given.dtype} of the shape {given.shape}"
            )
        return given

    def _checked(self, actions: Any, must_be_legal: bool, may_wait: bool = False) -> Array:
        given = self._one_number_each("actions", actions)
        checked = np.ascontiguousarray(given, np.int64)
        lowest = kernels.WAIT if may_wait and given.dtype.kind == "i" else 0
        game = kernels.first_refused(self._states, checked, lowest, must_be_legal)
        if game >= 0:
            name = action_name(self.game.name, self.game.checked_action(given[game].item()))
            raise ValueError(f"illegal action {checked[game]} ({name}) in {self._member} {game}")
        return checked

    def _advance(self, checked_actions: Array, restart: bool, dealer: kernels.Dealer) -> Outcome:
        outcome = self._new_outcome()
        share_out(
            kernels.step_many,
            self._threads,
            len(self._states),
            self._states,
            checked_actions,
            restart,
            dealer,
            self._views(outcome),
            outcome.rewards,
            outcome.illegal,
        )
        return outcome

    def _advance_without_dealing(self, checked_actions: Array) -> Outcome:
        unused_dealer = (*_NO_STREAMS, NO_CHOICES, self._states)
        return self._advance(checked_actions, False, unused_dealer)

    def _chances(self, checked_actions: Array) -> Array:
        chances = np.zeros((len(self._states), CARDS))
        kernels.write_chances(self._states, checked_actions, chances)
        return chances

    def _make_show(self, checked_actions: Array, shows: Any) -> None:
        given = self._one_number_each("shows", shows)
        cards = np.ascontiguousarray(given, np.int64)
        game = kernels.make_many_show(self._states, checked_actions, cards)
        if game >= 0:
            raise cannot_show(int(given[game]), f" in {self._member} {game}")

    def _current(self) -> Outcome:
        outcome = self._new_outcome()
        kernels.show_many(self._states, np.arange(len(self._states)), self._views(outcome))
        return outcome

    def _new_outcome(self) -> Outcome:
        size = len(self._states)
        return Outcome(
            observations=np.empty((size, self.game.observation_size), np.int8),
            masks=np.empty((size, self.game.actions), np.int8),
            foundation=np.empty(size, np.int64),
            face_down=np.empty(size, np.int64),
            end=np.empty(size, np.int64),
            rewards=np.zeros(size),
            illegal=np.zeros(size, bool),
        )

    def _views(self, outcome: Outcome) -> kernels.Views:
        observations = self.game.as_records(outcome.observations)
        return observations, outcome.masks, outcome.foundation, outcome.face_down, outcome.end
