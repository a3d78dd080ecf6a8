"""Luck: the value of a position once a card has shown, less the mean over all that could have.

It averages zero whatever the agent does and however poor the value is, since the card that shows
is a fair draw from the unseen ones.

With unlimited passes a look through the hand is free, so the whole hand counts as part of the deal,
even before the agent has looked. Knowing more than the agent leaves the other cards a fair draw.
"""

from itertools import pairwise

import numpy as np

from kabale_agents.afterstates.expectimax import play_on_each_card
from kabale_agents.afterstates.search import kept_searcher
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.direct import shown_options
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.cards import CARDS
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import Position

_OTHER_DEALS = 64  # that each game's deal is compared with
# The order in which the unseen cards take each other's places. Any that is fixed beforehand is
# fair, and a shuffled one keeps similar cards apart.
_CARD_ORDER = np.random.default_rng(0).permutation(CARDS)


class LuckMeter:
    """Measures by the shipped value of `td`: a chance of winning, or money. For one thread."""

    def __init__(self, game: str, options: Options) -> None:
        search = kept_searcher(game, options)
        self._game = search.game
        self._options = options
        self._shown = shown_options(options, prune=False)
        self._expectimax = search.expectimax

    def value(self, position: Position) -> float:
        return float(self._values(self._as_known(position.states))[0])

    def card_luck(self, before: Position, action: int) -> float:
        """Of what the action shows, and 0 if that is nothing new.

        One card is compared with every unseen card, and a packet with an even sample of packets.
        """
        if not before.mask[action]:
            return 0.0
        state = self._as_known(before.states)
        state["deal"] = _CARD_ORDER
        outcomes = np.empty(CARDS, state.dtype)
        count = play_on_each_card(state, np.array([action], np.uint8), outcomes)
        values = self._values(outcomes[:count])
        return float(values[0] - values.mean())  # the first outcome is the true one

    def average_start(self, deals: int, generator: np.random.Generator) -> float:
        """The mean value of so many shuffled deals."""
        position = Position(self._game.name, deal_line(_CARD_ORDER), **self._options.as_dict())
        states = np.empty(deals, position.states.dtype)
        for number in range(deals):
            position.restart(generator.permutation(CARDS))
            states[number] = position.states[0]
        return float(self._values(self._as_known(states)).mean())

    def game_luck(self, episode: Episode) -> float:
        """Of the deal and of all the cards, in a game that kept to this meter's rules.

        Each deal is compared with a sample of its own. So the games' luck stays independent, and an
        interval over games also covers the error in the mean value of a deal.
        """
        positions = list(episode.replay())
        generator = np.random.default_rng(list(episode.deal.encode()))
        luck = self.value(positions[0]) - self.average_start(_OTHER_DEALS, generator)
        for action, (before, after) in zip(episode.actions, pairwise(positions), strict=True):
            if after.states["seen"][0] != before.states["seen"][0]:
                luck += self.card_luck(before, action)
        return luck

    def _as_known(self, states: Array) -> Array:
        """Copies, in the game that `td` is shown."""
        states = states.copy()
        self._shown.write_to(self._game, states)
        if self._options.passes is None:
            states["seen"] |= states["stock_cards"]
        return states

    def _values(self, states: Array) -> Array:
        best = self._expectimax.lines_from(states, 1)["value"][:, 0]
        values: Array = in_measure(self._game, self._options, best)
        return values
