"""From a path of nodes to the engine's actions.

A puzzle sends cards to the foundations early, and takes them back when it needs them. A line sends
them only once they are in the way, so it has no such detours.
"""

from kabale_agents.puzzle.nodes import NO_MOVE, NO_NODE, ONTO_COLUMN, TURN_HAND
from kabale_env.engine.cards import ACES, ALL_CARDS, RANKS, CardSet, holds, only, without_lowest
from kabale_env.engine.flow import card_action, turn_action
from kabale_env.engine.state import State, card_moves, play, win_if_decided
from kabale_env.engine.stock import waste_top
from kabale_env.jit import Array, compiled
from kabale_env.jit.instructions import lowest_of


@compiled
def _step(state: State, actions: Array, length: int, action: int) -> int:
    if length == len(actions) or state.foundation == ALL_CARDS:
        return length
    play(state, action)
    win_if_decided(state)
    actions[length] = action
    return length + 1


@compiled
def _action_for(state: State, move: int) -> int:
    """The action that makes a move once its card is at hand, or NO_MOVE if there is none yet."""
    card = move % ONTO_COLUMN
    moves = card_moves(state, only(card) & state.stock_cards)
    for target in range(len(moves)):
        if (target > 0) == (move >= ONTO_COLUMN) and holds(moves[target], card):
            return card_action(state, card, target)
    return NO_MOVE


@compiled
def _play_card(state: State, actions: Array, length: int, move: int) -> int:
    """Uncover the card or turn the hand to it, and make the move."""
    card = move % ONTO_COLUMN
    if move < ONTO_COLUMN and holds(state.face_up & ~state.tops, card):
        cover = state.piles[state.pile_of[card] - 1, state.height_of[card]]
        length = _step(state, actions, length, _action_for(state, ONTO_COLUMN + cover))
    while not state.direct and holds(state.stock_cards & ~waste_top(state), card):
        if length == len(actions):
            break
        length = _step(state, actions, length, turn_action(state))
    return _step(state, actions, length, _action_for(state, move))


@compiled
def _fill_foundations(state: State, actions: Array, length: int, cards: CardSet) -> int:
    for rank in range(RANKS):
        missing = cards & ~state.foundation & (ACES << rank)
        while missing:
            length = _play_card(state, actions, length, lowest_of(missing))
            missing = without_lowest(missing)
    return length


@compiled
def play_line(state: State, nodes: Array, last: int, home: CardSet, actions: Array) -> int:
    """Play from `nodes[0]` to `nodes[last]`, and then send the cards `home` to the foundations.

    `state` must not be pruned. Returns the number of `actions`, which stops at their size.
    """
    nodes[last].next_open = NO_NODE
    while last:
        nodes[nodes[last].parent].next_open = last
        last = nodes[last].parent
    length = 0
    before = nodes[0]
    while before.next_open != NO_NODE:
        after = nodes[before.next_open]
        card = after.move % ONTO_COLUMN
        if after.move == TURN_HAND:
            length = _step(state, actions, length, turn_action(state))
        elif _is_real(state, card, before.heads | state.stock_cards, after.foundation):
            if _action_for(state, after.move) == NO_MOVE:
                length = _fill_foundations(state, actions, length, before.foundation)
            length = _play_card(state, actions, length, after.move)
        before = after
    return _fill_foundations(state, actions, length, home)


@compiled
def _is_real(state: State, card: int, unplayed: CardSet, foundation_after: CardSet) -> bool:
    """Whether the engine must make a move of the puzzle now.

    It need not for a move to a foundation that can wait, or to take back a card that never went.
    """
    return holds(unplayed | (state.foundation & ~foundation_after), card)
