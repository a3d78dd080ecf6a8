"""Kabale's own move features."""

from typing import Annotated

from kabale_agents.games.kabale.puzzle import (
    ROW_ORDERS,
    KabaleNode,
    KabalePuzzle,
    best_case,
    open_rows,
)
from kabale_agents.moves import features as shared
from kabale_agents.moves.games import MoveTools
from kabale_agents.moves.lookahead import Outlook
from kabale_agents.puzzle.nodes import make_move
from kabale_env.engine.cards import (
    ACES,
    ALL_CARDS,
    ALL_RANKS,
    SUITS,
    CardSet,
    holds,
    in_suit,
    only,
    rank_of,
    ranks_in,
    suit_of,
    without_lowest,
)
from kabale_env.games.kabale.rules import TURN, Kabale
from kabale_env.jit import Array, Float, compiled, implements
from kabale_env.jit.instructions import count_of, lowest_of

Whereabouts = Annotated[Array, ("f4", shared.PLACES)]
ByRow = Annotated[Array, ("f4", SUITS)]


class KabaleFeatures(shared.Features):
    opens_row: Float
    from_stack_to_open_row: Float
    row: ByRow
    next_row_same_rank: Whereabouts  # the card, or cards, that this one lets in
    same_rank: Whereabouts
    hidden_under_same_rank: Float

    # For a card that opens a row.
    suit: Whereabouts
    hidden_under_suit: Float
    hidden_under_suits_left: Float
    unseen_lead: Float  # unseen cards of its suit, less the mean of the suits left

    # Right after the move.
    rows_open: ByRow
    unseen_by_row: ByRow
    openers: Whereabouts
    blockers: Whereabouts  # the cards that the stacks' tops wait for
    hidden_under_stuck: Float
    deepest_stack: Float

    # With the best order of the rows left, if the hand were kind.
    best_hidden_freed: Float
    best_chance_unseen_fits: Float
    best_cards_left: Float
    best_unseen_burial: Float  # how low in the rows the unseen cards belong


@implements(shared.preview, KabalePuzzle)
def preview(puzzle: KabalePuzzle, node: KabaleNode, state: Kabale, action: int) -> None:
    make_move(puzzle, node, action)


@compiled
def _suits_of_first_rows(node: KabaleNode, rows: int) -> CardSet:
    cards = 0
    for row in range(rows):
        cards |= in_suit(ALL_RANKS, node.row_suit[row])
    return cards


@compiled
def _row_of(puzzle: KabalePuzzle, node: KabaleNode, card: int) -> int:
    """The row of the card's suit, or the next one to open."""
    row = 0
    while row < open_rows(puzzle, node) and node.row_suit[row] != suit_of(card):
        row += 1
    return row


@compiled
def _blockers(puzzle: KabalePuzzle, node: KabaleNode) -> CardSet:
    cards = 0
    heads = node.heads
    while heads:
        head = lowest_of(heads)
        heads = without_lowest(heads)
        cards |= (ACES << rank_of(head)) & _suits_of_first_rows(node, _row_of(puzzle, node, head))
        cards |= in_suit(ALL_RANKS, suit_of(head)) & puzzle.openers
    return cards & ~node.foundation


@compiled
def _describe_best_case(features: KabaleFeatures, puzzle: KabalePuzzle, after: KabaleNode) -> None:
    unseen = ALL_CARDS & ~puzzle.known
    best = -1.0
    orders = after.orders
    while orders:
        order = ROW_ORDERS[lowest_of(orders)]
        orders = without_lowest(orders)
        rows = best_case(puzzle, after, order)
        fitting = 0
        burial = 0
        ranks_above = ALL_RANKS
        for index in range(SUITS):
            suit = in_suit(ALL_RANKS, order[index])
            fitting |= in_suit(ranks_above, order[index]) & (
                suit if rows & suit else puzzle.openers
            )
            burial += index * count_of(unseen & suit)
            ranks_above = ranks_in(rows, order[index])
        freed = shared.hidden_under_all(puzzle, after.heads & rows) / 6
        chance = 2 * count_of(unseen & fitting) / max(count_of(unseen), 1)
        if freed + chance > best:
            best = freed + chance
            features.best_hidden_freed = freed
            features.best_chance_unseen_fits = chance
            features.best_cards_left = count_of(puzzle.known & ~rows) / 12
            features.best_unseen_burial = burial / max(count_of(unseen), 1)


@compiled
def _describe_card(
    features: KabaleFeatures, card: int, puzzle: KabalePuzzle, after: KabaleNode, outlook: Outlook
) -> None:
    index = _row_of(puzzle, after, card)
    opened = open_rows(puzzle, after)
    suits_left = ALL_CARDS & ~_suits_of_first_rows(after, opened)
    same_rank = (ACES << rank_of(card)) & ~only(card)
    next_row = in_suit(ALL_RANKS, after.row_suit[index + 1]) if index + 1 < opened else suits_left
    features.row[index] = 1
    features.opens_row = holds(puzzle.openers, card)
    features.from_stack_to_open_row = not (features.opens_row or features.from_stock)
    shared.locate(features.next_row_same_rank, same_rank & next_row, puzzle, after, outlook)
    shared.locate(features.same_rank, same_rank, puzzle, after, outlook)
    features.hidden_under_same_rank = shared.hidden_under_all(puzzle, same_rank & after.heads) / 3
    if features.opens_row and suits_left:
        suit = in_suit(ALL_RANKS, suit_of(card))
        shared.locate(features.suit, suit, puzzle, after, outlook)
        features.hidden_under_suit = shared.hidden_under_all(puzzle, suit & after.heads) / 3
        features.hidden_under_suits_left = (
            shared.hidden_under_all(puzzle, suits_left & after.heads) / 3
        )
        mean_unseen = count_of(suits_left & ~puzzle.known) / (SUITS - opened)
        features.unseen_lead = (count_of(suit & ~puzzle.known) - mean_unseen) / 2


@implements(shared.describe_for_game, KabaleFeatures, inline=False)
def describe_for_game(
    features: KabaleFeatures,
    state: Kabale,
    puzzle: KabalePuzzle,
    after: KabaleNode,
    outlook: Outlook,
    action: int,
) -> None:
    features.rows_open[open_rows(puzzle, after) - 1] = 1
    for index in range(open_rows(puzzle, after)):
        features.unseen_by_row[index] = count_of(ranks_in(~puzzle.known, after.row_suit[index])) / 3
    shared.locate(features.openers, puzzle.openers, puzzle, after, outlook)
    shared.locate(features.blockers, _blockers(puzzle, after), puzzle, after, outlook)
    features.hidden_under_stuck = shared.hidden_under_all(puzzle, after.heads & ~outlook.moved) / 6
    for stack in range(len(state.pile_size)):
        features.deepest_stack = max(features.deepest_stack, state.pile_face_down[stack] / 3)
    _describe_best_case(features, puzzle, after)
    if action != TURN:
        _describe_card(features, action, puzzle, after, outlook)


# The heuristic plays the move with the highest sum of these weighted features.
HEURISTIC = {
    "from_stack_to_open_row": 10.0,
    "opens_row": -1.0,
    "turns_hand": -3.0,
    "unseen_lead": 1.0,
    "hidden_under_suit": 1.0,
    "best_hidden_freed": 2.0,
    "best_chance_unseen_fits": 2.0,
    "heads_freed_soon": 3.0,
    "stranded": -1.0,
    "playable_behind": -0.5,
    "is_lost": -5.0,
}

MOVE_TOOLS = MoveTools(features=KabaleFeatures, heuristic=HEURISTIC)
