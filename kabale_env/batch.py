"""Many games that are dealt from seeds. The vector envs and the benchmark are built on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kabale_env.deals.streams import NO_CHOICES, seed_word
from kabale_env.engine import kernels
from kabale_env.engine.state import STALLED
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.jit.threads import available_cores
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.positions import Positions, states_under
from kabale_env.stepping import ManyGames, Outcome
from kabale_env.support.checks import whole_number

# With fewer games each, waking a thread costs more than it saves.
_GAMES_PER_THREAD = 2048


class Batch(ManyGames):
    """Game `i` deals from its own seed, so no result depends on the number of threads."""

    _outdated: Array | None = None  # which games still play under earlier options
    starts: Positions | None = None

    def __init__(
        self,
        game: Game,
        options: Options,
        size: int,
        choices: Array = NO_CHOICES,
        threads: int | None = 1,
    ) -> None:
        self.game = game
        self.options = options
        self.size = whole_number("num_envs", size, 1)
        if threads is None:
            threads = max(1, min(available_cores(), self.size // _GAMES_PER_THREAD))
        self._threads = min(whole_number("threads", threads, 1), self.size)
        self._states = options.new_states(game, self.size)
        self._seeds = np.zeros(self.size, np.uint64)
        self._dealt = np.zeros(self.size, np.int64)
        self._choices = choices
        self._begun = np.zeros(self.size, bool)
        self._all_begun = False

    def seed(self, games: Array, seeds: Sequence[int | None]) -> None:
        """Restart the deal streams of `games`. A seed of None leaves a running stream as it is."""
        fresh = [game for game in games if seeds[game] is not None or not self._begun[game]]
        self._seeds[fresh] = [seed_word(seeds[game]) for game in fresh]
        self._dealt[fresh] = 0

    def configure(self, options: Options, choices: Array, starts: Positions | None) -> None:
        """Each game takes the new settings up with its next deal."""
        if options != self.options:
            self.options = options
            self._outdated = np.ones(self.size, bool)
        self._choices = choices
        self.starts = starts

    def dealer(self) -> kernels.Dealer:
        starts = self._states[:0] if self.starts is None else self.starts.states
        return self._seeds, self._dealt, self._choices, starts

    def _update_options(self, games: Array) -> None:
        if self._outdated is not None:
            games = games[self._outdated[games]]
            ends = self._states["end"][games]
            self._states[games] = self.options.new_states(self.game, len(games))
            self._states["end"][games] = ends
            self._outdated[games] = False

    def abandon(self, games: Array) -> None:
        """Count these games as finished."""
        self._states["end"][games] = STALLED

    def begin(
        self, games: Array, deals: Array | None = None, outcome: Outcome | None = None
    ) -> Outcome:
        """Start `games` on `deals` or on their next deals, and write their part of `outcome`."""
        self._update_options(games)
        if deals is None:
            kernels.deal_many(self._states, games, self.dealer())
        else:
            self._states["deal"][games] = deals
        if outcome is None:
            outcome = self._new_outcome() if len(games) == self.size else self._current()
        is_laid_out = deals is None and self.starts is not None
        show = kernels.show_many if is_laid_out else kernels.start_many
        show(self._states, games, self._views(outcome))
        outcome.illegal[games] = False
        self._mark_begun(games)
        return outcome

    def step(self, actions: Any, restart: bool = False) -> Outcome:
        """Step every game. A finished one stays as it is, or with `restart` is dealt anew."""
        self._require_begun()
        actions = self._checked(actions, must_be_legal=self.options.illegal == "raise")
        if restart and self._outdated is not None:
            self._update_options(np.flatnonzero(self._states["end"]))
        return self._advance(actions, restart, self.dealer())

    def snapshot(self) -> Positions:
        self._require_begun()
        if self._outdated is not None and self._outdated.any():
            raise ValueError("some games still play under the earlier options: reset() them first")
        return Positions.from_states(self.game.name, self.options, self._states).copy()

    def restore(self, positions: Any, index: Any = None) -> tuple[Array, Outcome]:
        """Overwrite the games at `index`, or all. Returns their numbers and what all show."""
        games = self._numbers(slice(None) if index is None else index)
        self._put(games, states_under(self.game, self.options, positions))
        self.seed(games[~self._begun[games]], [None] * self.size)
        if self._outdated is not None:
            self._outdated[games] = False
        self._mark_begun(games)
        return games, self._current()

    def masks(self) -> Array:
        self._require_begun()
        return self._current().masks.view(bool)

    def position(self, game: int) -> Position:
        """A copy of one game."""
        self._require_begun()
        return Position.from_states(self.game.name, self.options, self._states[[game]])

    @property
    def has_begun(self) -> bool:
        return bool(self._begun.any())

    def _require_begun(self) -> None:
        if not self._all_begun:
            raise RuntimeError("call reset() for every game first")

    def _mark_begun(self, games: Array) -> None:
        self._begun[games] = True
        self._all_begun = bool(self._begun.all())
