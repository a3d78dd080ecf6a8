"""A line's value is the mean, over the cards that it may turn up, of the best line after each."""

from typing import NamedTuple

import numpy as np

from kabale_agents.afterstates.lines import MOST_LINES, Line, Workspace, actions_of, rank
from kabale_env.engine.cards import ALL_CARDS, CARDS, NO_CARD, holds
from kabale_env.engine.chance import exchange
from kabale_env.engine.state import State, play
from kabale_env.jit import Array, compiled, kernel, records
from kabale_env.jit.instructions import count_of

# The width within which lines count as close, for values that look 0, 1, and 2 or more cards ahead.
_CLOSE = (0.15, 0.025, 0.012)
_DECIDED = 0.002  # so near to 0 or 1, no choice matters
# A round's shift is how far it moves the lines' values against each other. Deeper rounds shift them
# less, so a line that trails by more than this share of the last shift will hardly catch up.
_SHARE_OF_SHIFT = 0.5
_LEAST_SHIFT = 0.003  # below this, a deeper round is not worth its cost
_SHALLOWER_WEIGHT = 0.1  # the values of two depths err in different ways, so their mix errs less
_REPLIES = 2  # lines that are followed after each card, if they are close
_CLOSE_REPLY = 0.05


def margin(best: float, width: float) -> float:
    """How far below the best a value is still close. The network errs most near a half."""
    return float(2 * width * np.sqrt(best * (1 - best)))


def unseen_cards(state: Array) -> int:
    return CARDS - int(state["seen"][0]).bit_count()


@compiled
def rotate_unseen(state: State) -> None:
    """Move each unseen card to the place of the next, in the random order of `state.deal`."""
    first = NO_CARD
    for card in state.deal:
        if card == NO_CARD or holds(state.seen, card):
            continue
        if first == NO_CARD:
            first = card
            continue
        exchange(state, first, card)


@kernel
def play_on_each_card(states: Array, actions: Array, outcomes: Array) -> int:
    """Play the actions once for each unseen card, which lies in each unseen place just once.

    That gives the exact chances of one card, and an even sample of a packet of three. Returns the
    number of outcomes, which is 1 if the actions show no new card.
    """
    count = max(count_of(ALL_CARDS & ~states[0].seen), 1)
    outcomes[0] = states[0]
    for index in range(1, count):
        outcomes[index] = outcomes[index - 1]
        rotate_unseen(outcomes[index])
    for outcome in outcomes[:count]:
        for action in actions:
            play(outcome, int(np.int64(action)))
    return count if outcomes[0].seen != states[0].seen else 1


class Expectimax(NamedTuple):
    """Each state is an array of one, whose `deal` has the unseen cards in a random order."""

    space: Workspace

    def lines_from(self, states: Array, count: int) -> Array:
        """The best lines from each state: `(states, count)`."""
        lines = records(Line, len(states) * count).reshape(-1, count)
        rank([self.space], np.arange(len(states)), states, lines)
        return lines

    def ranked(self, state: Array, budget: int) -> Array:
        """The lines, best first. Each round takes those that are close one card further.

        Only values of one depth are compared, since deeper ones run higher. A round takes as many
        lines as the budget is likely to pay for, and the others drop out.
        """
        work = self.space.work
        began = int(work[0])
        lines: Array = self.lines_from(state, MOST_LINES)[0]
        unseen = unseen_cards(state)
        values = lines["value"]
        cost_of_line = int(work[0]) - began
        shift = np.inf
        for depth in range(1, unseen + 1):
            best = float(values[0])
            if shift < _LEAST_SHIFT or not _DECIDED < best < 1 - _DECIDED:
                break
            width = _CLOSE[min(depth, len(_CLOSE)) - 1]
            close = min(margin(best, width), _SHARE_OF_SHIFT * shift)
            spent = int(work[0]) - began
            outcomes = unseen + 1 - depth  # of the card that this round adds
            affordable = (budget - spent) // max(cost_of_line * outcomes, 1)
            count = min(int((values >= best - close).sum()), affordable)
            if count < 2:
                break

            deeper = np.array([self.value_of(state, line, depth) for line in lines[:count]])
            shift = np.ptp(deeper - values[:count])
            cost_of_line = (int(work[0]) - began - spent) // count
            values[:count] = deeper + _SHALLOWER_WEIGHT * (values[:count] - deeper)
            values[count:] = -np.inf
            lines[:] = lines[np.argsort(-values, kind="stable")]
        return lines

    def value_of(self, state: Array, line: np.void, depth: int) -> float:
        """`depth` counts the cards that are turned up before the network is asked."""
        if line["is_final"] or depth == 0:
            return float(line["value"])
        return self.value_after(state, actions_of(line), depth - 1)

    def value_after(self, state: Array, actions: Array, depth: int) -> float:
        """The value with `depth` more cards to come after the one that the actions show."""
        outcomes = np.empty(CARDS, state.dtype)
        count = play_on_each_card(state, actions, outcomes)
        is_all_old = outcomes["seen"][0] == state["seen"][0]
        if is_all_old and outcomes["face_down"][0] < state["face_down"][0]:
            # The player knew the card that turned up, so chance is still to come.
            [line] = self.lines_from(outcomes[:1], 1)[0]
            return self.value_of(outcomes[:1], line, depth + 1)
        shows_no_card = count == 1 and unseen_cards(state) > 1
        if shows_no_card:
            depth += 1
        return self.mean_value(outcomes[:count], depth)

    def mean_value(self, states: Array, depth: int) -> float:
        """The mean over `states` of the best line's value, `depth` cards ahead."""
        if depth == 0:
            return float(self.lines_from(states, 1)["value"][:, 0].mean())
        values = []
        for index, lines in enumerate(self.lines_from(states, _REPLIES)):
            best = float(lines["value"][0])
            close = lines[lines["value"] >= best - margin(best, _CLOSE_REPLY)]
            state = states[index : index + 1]
            values.append(max(self.value_of(state, line, depth) for line in close))
        return float(np.mean(values))
