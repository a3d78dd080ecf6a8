"""What an agent is. Loading turns every shape of agent into a `BatchAgent`."""

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from kabale_agents.core.traits import Traits
from kabale_env.deals.streams import seed_word
from kabale_env.games import action_name, find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.notes import Note
from kabale_env.options import Options

GIVE_UP = -1
BAD_OBSERVATION = "no game gives this observation and mask: did a wrapper change them?"
Notes = list[Note | None]
_USUAL_ANSWERS = (int, np.int64)


class Agent(Protocol):
    """An agent may also have `reset(seed)`, called before each game, and `explain()`."""

    def act(self, observation: Array, mask: Array) -> int | None:
        """An action, or None to give up. `observation` is `(size,)`, `mask` bool `(actions,)`."""


class BatchAgent(ABC):
    """The class of the built-in agents, which make the same moves in a batch as one game at a time.

    A user's agent needs no base class: with `reset_batch` and `act_batch` it is played in batches.
    """

    traits = Traits()
    stopped = 0  # games that the adapter has ended for it
    _batch_length = 0  # of the latest decision

    def __init__(self, game: str, options: Mapping[str, Any] | None = None) -> None:
        self.game = find_game(game)
        self.options = Options.checked(self.game, options or {})
        self.usage = Counter[str]()  # such as requests and tokens, so far
        self._seeds = np.zeros(0, np.uint64)

    @functools.cached_property
    def uses(self) -> tuple[str, ...]:
        return self.traits.uses

    def reset(self, seed: int) -> None:
        """Prepare for one game."""
        self.reset_batch([seed])

    def act(self, observation: Array, mask: Array) -> int | None:
        """An action, or None to give up."""
        [action] = self.act_batch(np.asarray(observation)[None], np.asarray(mask)[None])
        return None if action == GIVE_UP else int(action)

    def choose_one(self, observation: Array, mask: Array) -> int:
        # For the adapter in a single game: a move or GIVE_UP. The int8 observation and the bool
        # mask need no checks, but will be overwritten, so nobody may keep them.
        [action] = self.act_batch(np.array([observation]), np.array([mask]))
        return int(action)

    def explain(self) -> dict[str, Any]:
        """The note on the last `act`, with the keys that an episode stores."""
        notes = self.notes()
        return notes[0].as_dict() if notes and notes[0] else {}

    def reset_batch(self, seeds: Sequence[int]) -> None:
        """Prepare for one game per seed."""
        self._seeds = np.array([seed_word(seed) for seed in seeds], np.uint64)
        self._prepare(seeds)

    def act_batch(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """Actions `(n,)` for observations `(n, size)` and masks `(n, actions)`; -1 gives up.

        `games`, `(n,)`, says which of the games of `reset_batch` these are, if not all of them.
        """
        records = self.game.as_records(observations)
        masks = np.asarray(masks)
        if masks.dtype != np.int8:
            masks = masks.astype(bool, copy=False).view(np.int8)
        if masks.shape != (len(records), self.game.actions):
            raise ValueError(
                f"expected {len(records)} masks of {self.game.actions} actions, "
                f"not the shape {masks.shape}"
            )
        if games is None:
            if len(self._seeds) != len(records):
                self.reset_batch(range(len(records)))
            games = np.arange(len(records))
        else:
            games = np.arange(len(self._seeds))[games]
            if games.shape != records.shape:
                raise ValueError(f"expected {len(records)} games, not the shape {games.shape}")
        self._batch_length = len(records)
        return self._choose(records, np.ascontiguousarray(masks), games)

    def notes(self) -> Notes:
        # One for each game of the latest decision. They are made only when they are asked for.
        return [None] * self._batch_length

    def _prepare(self, seeds: Sequence[int]) -> None:  # noqa: B027
        """Make the memory for new games, if the agent has any."""

    @abstractmethod
    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        """Legal actions or GIVE_UP, for checked observation records and int8 masks."""


def as_numbers(observations: Array) -> Array:
    """Observation records as int8 rows."""
    return observations.view(np.int8).reshape(len(observations), -1)


def legal_action(game: Game, answer: Any, mask: Array) -> int:
    """The answer of `act` as a legal action or GIVE_UP. Anything else raises."""
    if type(answer) in _USUAL_ANSWERS:  # this runs at every step, so the usual case is quick
        action = int(answer)
        if 0 <= action < game.actions and mask[action]:
            return action
    if answer is None:
        return GIVE_UP
    if hasattr(answer, "act"):
        raise ValueError("it returned an agent: a factory needs a parameter named game")
    action = game.checked_action(answer)
    if not mask[action]:
        raise ValueError(f"played the masked action {action} ({action_name(game.name, action)})")
    return action
