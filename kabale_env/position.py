"""One game in progress, without Gymnasium."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from kabale_env.deals.streams import seed_word
from kabale_env.engine import kernels
from kabale_env.engine.card_names import deal_line, parse_deal
from kabale_env.engine.cards import ALL_CARDS, CARDS, NO_CARD, holds
from kabale_env.engine.chance import cannot_show
from kabale_env.games import action_name, find_game
from kabale_env.games.game import Game
from kabale_env.games.table import Cards, Table
from kabale_env.jit import Array, in_current_layout
from kabale_env.options import Options, rules_in_words
from kabale_env.simulation import count_simulated, is_counting
from kabale_env.support.checks import whole_number

END_NAMES = ("playing", "won", "dead end", "stalled")
StepResult = tuple[Array, float, bool, bool, dict[str, Any]]


class Position:
    """A game with all its cards, hidden ones too. It copies cheaply and pickles mid-game.

    `Position("klondike", deal_line, draw=1)` takes the options of the environments.
    """

    def __init__(self, game: str, deal: str, **options: Any) -> None:
        found = find_game(game)
        checked = Options.named(game, options)
        self._attach(found, checked, checked.new_states(found))
        self.restart(np.frombuffer(parse_deal(deal), np.int8))

    @classmethod
    def sample(cls, game: str, observation: Array, seed: int | None = None, **options: Any) -> Self:
        """A position that gives `observation`, with the unseen cards placed uniformly at random.

        The draw count and the passes come from the observation, other options from the arguments.
        """
        found = find_game(game)
        if np.ndim(observation) != 1:
            raise ValueError(f"expected one observation, not the shape {np.shape(observation)}")
        seen = found.as_records(observation)
        shown = rules_shown(found, seen)
        for name, value in shown.items():
            if options.get(name, value) != value:
                message = f"{name}={options[name]!r} is not used: the observation has {value}"
                warnings.warn(message, stacklevel=2)
        checked = Options.named(game, options | shown)
        states = sampled_states(found, checked, seen, 1, seed, keyed=False)
        return cls.from_states(found.name, checked, states)

    @classmethod
    def from_states(cls, game: str, options: Options, states: Array) -> Self:
        """Wrap an array of one engine state."""
        position = cls.__new__(cls)
        found = find_game(game)
        position._attach(found, options, in_current_layout(states, found.state))
        position._shown()
        return position

    def _attach(self, game: Game, options: Options, states: Array) -> None:
        self.game = game
        self.options = options
        self.states = states
        self._observation = np.zeros(game.observation_size, np.int8)
        self._as_record = game.as_records(self._observation)
        self._mask = np.zeros(game.actions, np.int8)
        self._actions = game.actions
        self._dtype = np.dtype(options.dtype)

    def _shown(self) -> int:
        return kernels.show_one(self.states, self._as_record, self._mask)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_states, (self.game.name, self.options, self.states.copy())

    def __repr__(self) -> str:
        rules = rules_in_words(self.game.name, self.options.as_dict())
        cards = f"{self.foundation} on the foundations, {self.face_down} face down"
        return f"<Position: {rules}; {cards}; {END_NAMES[self.end]}>"

    def _repr_png_(self) -> bytes:
        from kabale_env.rendering.picture import png_of

        return png_of(self.table())

    def copy(self) -> Self:
        """An independent position that goes on alike."""
        return self.from_states(self.game.name, self.options, self.states.copy())

    def restart(self, cards: Array) -> None:
        """Begin again on a deal that is known to be one whole deck."""
        self.states["deal"] = cards
        kernels.start_one(self.states, self._as_record, self._mask)

    def chances(self, action: int) -> Array:
        """Each card's chance of being the one that `action` turns up: float `(52,)`.

        All are 0 if it shows no new card. They depend on the observation and the action alone.
        """
        chances = np.zeros((1, CARDS))
        kernels.write_chances(self.states, np.array([self._checked(action)]), chances)
        return chances.reshape(CARDS)

    def step(self, action: int, shows: int | None = None) -> StepResult:
        """Play one action. Returns what a Gymnasium `step` returns.

        `shows` is the card that the action is to turn up, or -1 for the one that lies there. A card
        whose chance is 0 raises, and changes nothing.
        """
        if shows is not None:
            self._make_show(action, whole_number("shows", shows, NO_CARD, CARDS - 1))
        is_counted = is_counting() and not self.end
        result = self.step_uncounted(action)
        if is_counted:
            count_simulated(1)
        return result

    def _checked(self, action: Any) -> int:
        number = self.game.checked_action(action)
        if self.options.illegal == "raise" and not self._mask[number] and not self.end:
            raise ValueError(f"illegal action {number} ({action_name(self.game.name, number)})")
        return number

    def _make_show(self, action: int, card: int) -> None:
        actions = np.array([self._checked(action)])
        if kernels.make_many_show(self.states, actions, np.array([card])) >= 0:
            raise cannot_show(card)

    def step_uncounted(self, action: int) -> StepResult:
        """A step of a real game or of its replay, which is no simulation."""
        mask = self._mask
        is_plainly_legal = type(action) is int and 0 <= action < self._actions and mask[action]
        if not is_plainly_legal:
            action = self._checked(action)
        reward, illegal, foundation, face_down, end = kernels.step_one(
            self.states, action, self._as_record, mask
        )
        info = info_of(mask.copy(), foundation, face_down, illegal, end)
        return self._observation.astype(self._dtype), reward, end != 0, False, info

    def replay_actions(
        self, actions: Sequence[int], total: float, must_be_legal: bool
    ) -> tuple[int, float]:
        """Play recorded actions, uncounted, up to the first that cannot be played.

        Returns how many were played, and `total` plus their rewards.
        """
        numbers = np.array(actions, np.int64)
        played = kernels.replay_one(self.states, numbers, float(total), must_be_legal)
        self._shown()
        return played

    def change_options(self, **changes: Any) -> None:
        """Go on under other options. A game that is not won may end, or come back to life."""
        self.options = self.options.changed(self.game, changes)
        self.options.write_to(self.game, self.states)
        kernels.settle_again(self.states)
        self._shown()

    @property
    def observation(self) -> Array:
        """What the player knows: `(size,)` of the `dtype` option, float32 by default."""
        return self._observation.astype(self._dtype)

    @property
    def mask(self) -> Array:
        """The legal actions: bool `(actions,)`."""
        return self._mask.astype(bool)

    @property
    def info(self) -> dict[str, Any]:
        """The `info` of an env in this position."""
        return info_of(self._mask.copy(), self.foundation, self.face_down, False, self.end)

    @property
    def foundation(self) -> int:
        """Cards on the foundations, or in the rows."""
        return int(self.states["foundation"][0]).bit_count()

    @property
    def face_down(self) -> int:
        """Face-down cards in the columns or stacks."""
        return int(self.states["face_down"][0])

    @property
    def end(self) -> int:
        """0 playing, 1 won, 2 dead end, 3 stalled."""
        return int(self.states["end"][0])

    @property
    def won(self) -> bool:
        """Whether all 52 cards are on the foundations."""
        return END_NAMES[self.end] == "won"

    @property
    def deal(self) -> str:
        """The deal line that the game began with."""
        cards = self.states["deal"][0]
        if cards[0] == NO_CARD:
            raise ValueError("a sampled position has no deal")
        return deal_line(cards)

    def table(self, reveal: bool = False) -> Table:
        """The cards as the player knows them, or with `reveal` all of them."""
        state = self.states[0]
        reward = self.options.reward
        known = ALL_CARDS if reveal else self._shown()

        def listed(cards: Array) -> Cards:
            return tuple(card if holds(known, card) else NO_CARD for card in cards.tolist())

        piles = zip(state["piles"], state["pile_size"], strict=True)
        return Table(
            game=self.game.name,
            piles=tuple(listed(pile[:size]) for pile, size in piles),
            face_down=tuple(state["pile_face_down"].tolist()),
            foundations=self.game.foundations(int(state["foundation"]), state),
            hand=listed(state["stock"][state["waste_size"] : state["stock_size"]]),
            waste=listed(state["stock"][: state["waste_size"]]),
            fan_size=int(state["fan_size"]),
            passes_left=int(state["passes_left"]) if self.options.passes else None,
            balance=self.game.scores[reward](state) if reward in self.game.stakes else None,
            is_direct=self.options.stock == "direct",
        )

    def describe(self, action: int) -> str:
        """An action in words, as it would be played now."""
        action = self.game.checked_action(action)
        if not self._mask[action]:
            return f"illegal: {action_name(self.game.name, action)}"
        if action == self.game.turn:
            return "turn the hand"
        return self.game.describe(self.table(), action)


def rules_shown(game: Game, seen: Array) -> dict[str, Any]:
    """The draw count and the pass limit of the first of these observation records."""
    draw = int(seen["draw"][0])
    left = int(seen["passes_left"][0])
    begun = int(seen["passes_begun"][0])
    if draw not in (1, 3) or begun < 1:
        raise _impossible(game, seen, 0)
    return {"draw": draw, "passes": None if left < 0 else left + begun}


def sampled_states(
    game: Game, options: Options, seen: Array, count: int, seed: int | None, keyed: bool
) -> Array:
    """`count` states for each observation record, with the unseen cards placed at random."""
    seeds = np.full(len(seen), seed_word(seed))
    return sampled_with_seeds(game, options, seen, count, seeds, keyed)


def sampled_with_seeds(
    game: Game, options: Options, seen: Array, count: int, seeds: Array, keyed: bool
) -> Array:
    """The same, with a uint64 seed for each observation record."""
    states = options.new_states(game, len(seen) * count)
    echo = np.empty(1, seen.dtype)
    numbers = seen.view(np.int8).reshape(len(seen), -1), echo.view(np.int8)
    refused = kernels.sample_many(states, seen, seeds, keyed, echo, numbers)
    if refused >= 0:
        raise _impossible(game, seen, refused)
    states["deal"] = NO_CARD
    return states


def _impossible(game: Game, seen: Array, index: int) -> ValueError:
    which = f"observation {index}" if len(seen) > 1 else "this observation"
    return ValueError(f"no game of {game.name} gives {which}")


def info_of(
    mask: Array, foundation: int, face_down: int, illegal: bool, end: int
) -> dict[str, Any]:
    return {
        "action_mask": mask,
        "foundation": foundation,
        "face_down": face_down,
        "is_success": end == 1,
        "illegal": illegal,
        "end": end,
    }
