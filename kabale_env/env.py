"""The Gymnasium environment."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from kabale_env.deals.streams import deal_choices, seed_word, seeded_deals
from kabale_env.engine import kernels
from kabale_env.engine.card_names import parse_deal
from kabale_env.engine.shuffle import PLAY
from kabale_env.games import GAMES
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.positions import Positions, states_under
from kabale_env.rendering import RENDER_FPS, RENDER_MODES, checked_render_mode, render
from kabale_env.settings import EnvSettings, checked_reset_options, unfinished
from kabale_env.support.checks import whole_number

ASSIGNED = -1  # Gymnasium's `np_random_seed` once a generator has been assigned to `np_random`


def spaces_of(game: Game, options: Options) -> tuple[gym.spaces.Box, gym.spaces.Discrete[Any]]:
    """The observation space and the action space."""
    low, high = game.observation_bounds
    observations = gym.spaces.Box(low, high, dtype=np.dtype(options.dtype).type)
    vars(observations)["kabale_game"] = game.name  # a policy is told nothing but the spaces
    return observations, gym.spaces.Discrete(game.actions)


def game_of(observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> Game:
    """The game that these spaces belong to: by their mark, or else by every bound."""
    marked = GAMES.get(getattr(observation_space, "kabale_game", ""))
    found = [
        game
        for game in ([marked] if marked else GAMES.values())
        if action_space == gym.spaces.Discrete(game.actions)
        and isinstance(observation_space, gym.spaces.Box)
        and np.array_equal((observation_space.low, observation_space.high), game.observation_bounds)
    ]
    if len(found) != 1:
        ids = " or ".join(game.env_id for game in GAMES.values())
        raise ValueError(f"this policy needs the unchanged spaces of {ids}")
    return found[0]


def _one_position(position: Any) -> Position:
    if not isinstance(position, Position):
        raise ValueError(f"a single env takes one Position, not {position!r}")
    return position


class PatienceEnv(EnvSettings, gym.Env[Array, int]):
    """One game of Kabale or Klondike. Make it with `gym.make("kabale_env:Klondike-v0")`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _starts: Positions | None = None

    def __init__(
        self,
        game: str,
        render_mode: str | None = None,
        deals: Iterable[str] | None = None,
        starts: Positions | None = None,
        **options: Any,
    ) -> None:
        self._set_up(game, options)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space, self.action_space = spaces_of(self.game, self.options)
        self._change(self.options, deal_choices(deals), starts)
        self._dealt = 0  # since the last seed
        self._position: Position | None = None

    @property
    def position(self) -> Position:
        """The game in progress, hidden cards and all. Agents never get it."""
        if self._position is None:
            raise gym.error.ResetNeeded("call reset() first")
        return self._position

    def _sources(self) -> tuple[Array, Positions | None]:
        return self._choices, self._starts

    def _adopt(self, options: Options, choices: Array, starts: Positions | None) -> None:
        self._choices = choices
        self._starts = starts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Options: a `deal` line to play, or a `position` to go on from."""
        given = checked_reset_options(options)
        line = given.get("deal")
        position = given.get("position")
        start = None if position is None else unfinished(self, _one_position(position))[0]
        cards = None if line is None else np.frombuffer(parse_deal(line), np.int8)
        if seed is not None:
            super().reset(seed=whole_number("a seed", seed, 0))
            self._dealt = 0
        if start is not None:
            self._position = Position.from_states(self.game.name, self.options, start.states)
        elif cards is None and self._starts is not None:
            self._position = self._next_start(self._starts)
        else:
            if self._position is None or self._position.options != self.options:
                states = self.options.new_states(self.game)
                self._position = Position.from_states(self.game.name, self.options, states)
            self._position.restart(self._next_deal() if cards is None else cards)
        if self.render_mode == "human":
            self.render()
        return self._position.observation, self._position.info

    def _next_in_stream(self) -> tuple[int, int]:
        """The seed of the next episode's stream, and its number in that stream."""
        index = self._dealt
        self._dealt += 1
        if self.np_random_seed == ASSIGNED:
            return int(self.np_random.integers(2**63)), 0
        return self.np_random_seed, index

    def _next_deal(self) -> Array:
        cards: Array = seeded_deals(PLAY, *self._next_in_stream(), 1, self._choices)[0]
        return cards

    def _next_start(self, starts: Positions) -> Position:
        seed, index = self._next_in_stream()
        states = starts.states.take([0])
        dealer = np.array([seed_word(seed)]), np.array([index]), self._choices, starts.states
        kernels.deal_many(states, np.arange(1), dealer)
        return Position.from_states(self.game.name, self.options, states)

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        position = self._position or self.position
        result = position.step_uncounted(action)
        info = result[4]
        if info["illegal"] or self._stalls.is_watching:
            self._stalls.note(info["illegal"], info["end"], position.options.stall_limit)
        if self.render_mode == "human":
            self.render()
        return result

    def action_masks(self) -> Array:
        """The legal actions: bool `(actions,)`."""
        return self.position.mask

    def snapshot(self) -> Position:
        """A copy of the game in progress, for `restore` or to play on by itself."""
        return self.position.copy()

    def restore(self, position: Position) -> tuple[Array, dict[str, Any]]:
        """Go on from a copy of `position`, which has the env's rules. Returns what `reset` does."""
        states = states_under(self.game, self.options, _one_position(position))
        self._position = Position.from_states(self.game.name, self.options, states.copy())
        return self._position.observation, self._position.info

    def render(self) -> Any:
        return render(self.position, self.render_mode)
