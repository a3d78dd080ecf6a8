"""The NumPy side of the JAX env. Each argument and each result has a row for each game."""

import numpy as np

from kabale_env.deals.streams import NO_CHOICES
from kabale_env.engine import kernels
from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.engine.state import PLAYING
from kabale_env.games.game import Game
from kabale_env.jit import Array, dtype_of
from kabale_env.options import Options
from kabale_env.position import sampled_with_seeds
from kabale_env.simulation import count_simulated, count_unless_training, is_counting
from kabale_env.stepping import ManyGames, Outcome

INFO = ("foundation", "face_down", "end", "illegal")  # in the order of a step's last results


class _Games(ManyGames):
    """The games of one call."""

    def __init__(self, game: Game, options: Options, states: Array) -> None:
        self.game = game
        self.options = options
        self._states = states

    def current(self) -> Outcome:
        return self._current()

    def shown(self, outcome: Outcome) -> list[Array]:
        """The observations, the states as the bytes that JAX keeps, and the masks."""
        return [outcome.observations, self._states.view(np.uint8), outcome.masks.view(bool)]

    def deal(self, keys: Array, games: Array) -> None:
        deals_so_far = np.zeros(len(keys), np.int64)
        dealer = _seeds_of(keys), deals_so_far, NO_CHOICES, self._states[:0]
        kernels.deal_many(self._states, games, dealer)

    def start(self, games: Array, outcome: Outcome) -> None:
        kernels.start_many(self._states, games, self._views(outcome))

    def start_all(self) -> list[Array]:
        outcome = self._new_outcome()
        self.start(np.arange(len(self._states)), outcome)
        return self.shown(outcome)

    def chances(self, actions: Array) -> Array:
        return self._chances(self._checked(actions, self.options.illegal == "raise"))

    def step(self, actions: Array, shows: Array | None) -> Outcome:
        checked = self._checked(actions, self.options.illegal == "raise")
        if shows is not None:
            self._make_show(checked, shows)
        if is_counting():
            self._count_steps(is_steered=shows is not None)
        return self._advance_without_dealing(checked)

    def _count_steps(self, is_steered: bool) -> None:
        is_playing = self._states["end"] == PLAYING
        is_sampled = self._states["deal"][:, 0] == NO_CARD
        is_simulated = is_sampled | is_steered
        count_simulated(int(np.count_nonzero(is_playing & is_simulated)))
        count_unless_training(int(np.count_nonzero(is_playing & ~is_simulated)))


class Host:
    """The functions that the JAX env calls."""

    def __init__(self, game: Game, options: Options) -> None:
        self._game = game
        self._options = options

    def reset(self, keys: Array) -> list[Array]:
        games = self._blank(len(keys))
        games.deal(keys, np.arange(len(keys)))
        return games.start_all()

    def reset_on(self, deals: Array) -> list[Array]:
        is_whole_deck = (np.sort(deals, axis=1) == np.arange(CARDS)).all(axis=1)
        if not is_whole_deck.all():
            wrong = deals[is_whole_deck.argmin()].tolist()
            raise ValueError(f"a deal has each card from 0 to 51 once, unlike {wrong}")
        games = self._blank(len(deals))
        games.states["deal"] = deals
        return games.start_all()

    def sample(self, keys: Array, observations: Array) -> list[Array]:
        seen = self._game.as_records(observations)
        states = sampled_with_seeds(self._game, self._options, seen, 1, _seeds_of(keys), keyed=True)
        games = self._under_our_options(states, "observation")
        return games.shown(games.current())

    def observe(self, stored: Array) -> list[Array]:
        """The observations, and whether the games have ended."""
        outcome = self._unpacked(stored).current()
        return [outcome.observations, outcome.end != PLAYING]

    def chances(self, stored: Array, actions: Array) -> list[Array]:
        return [self._unpacked(stored).chances(actions)]

    def step(
        self, keys: Array, stored: Array, actions: Array, shows: Array | None = None
    ) -> list[Array]:
        """A game that ends is dealt anew, but the figures are those of its last step."""
        games = self._unpacked(stored)
        outcome = games.step(actions, shows)
        figures = _figures(outcome)
        ended = np.flatnonzero(outcome.end)
        if len(ended):
            games.deal(keys, ended)
            games.start(ended, outcome)
        return games.shown(outcome) + figures

    def step_without_dealing(self, stored: Array, actions: Array) -> list[Array]:
        games = self._unpacked(stored)
        outcome = games.step(actions, None)
        return games.shown(outcome) + _figures(outcome)

    def _blank(self, count: int) -> _Games:
        return _Games(self._game, self._options, self._options.new_states(self._game, count))

    def _unpacked(self, stored: Array) -> _Games:
        states = np.array(stored, order="C").reshape(-1).view(dtype_of(self._game.state))
        return self._under_our_options(states, "state")

    def _under_our_options(self, states: Array, source: str) -> _Games:
        """This also keeps a state of zeros from the kernels, which would never return."""
        if option := self._options.first_not_in(self._game, states):
            value = getattr(self._options, option)
            raise ValueError(f"this {source} is not from a game with this env's {option}={value!r}")
        return _Games(self._game, self._options, states)


def _seeds_of(keys: Array) -> Array:
    """The number from which `jax.random.key` makes each key."""
    words = keys.astype(np.uint64)
    return (words[:, -2] << np.uint64(32)) | words[:, -1]


def _figures(outcome: Outcome) -> list[Array]:
    return [outcome.rewards, *(getattr(outcome, name).copy() for name in INFO)]
