"""Klondike's own move features."""

from typing import Annotated

from kabale_agents.games.klondike.puzzle import (
    KlondikeNode,
    KlondikePuzzle,
    move_card,
    safe_cards,
    uncovered,
)
from kabale_agents.moves import features as shared
from kabale_agents.moves.games import MoveTools
from kabale_agents.moves.lookahead import Outlook
from kabale_agents.puzzle.nodes import ONTO_COLUMN
from kabale_env.engine.cards import (
    ACES,
    ALL_CARDS,
    KING,
    KINGS,
    NO_CARD,
    SUITS,
    TWO,
    CardSet,
    holds,
    one_rank_up,
    only,
    rank_of,
    ranks_in,
    suit_of,
    without_lowest,
)
from kabale_env.games.klondike.rules import (
    TARGETS,
    TO_FOUNDATION,
    TURN,
    Klondike,
    children_of,
    in_other_colour,
    next_for,
    parent_of,
    parents_of,
    twins_of,
)
from kabale_env.jit import Array, Float, compiled, implements
from kabale_env.jit.instructions import count_of, lowest_of

LOOSE = shared.PLACES
HOME = shared.PLACES + 1
Whereabouts = Annotated[Array, ("f4", HOME + 1)]  # how many of some cards are in each place
_BANDS = 5
_BAND_OF_RANK = (0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4)
ByRankBand = Annotated[Array, ("f4", _BANDS)]  # ace, 2 to 3, 4 to 6, 7 to queen, king


class KlondikeFeatures(shared.Features):
    to_foundation: Float
    stock_to_foundation: Float
    head_to_foundation: Float
    loose_to_foundation: Float
    empties_column: Float
    splits_run: Float
    takes_back: Float
    safe_to_foundation: Float
    unsafe_lead: Float  # how far the card goes ahead of the other colour's foundations

    rank: Float
    is_king: Float
    is_low: Float
    run_length: Float
    distance_to_foundation: Float
    hidden_under_target: Float
    target_distance_to_foundation: Float
    covers_due_card: Float
    target_twin_is_open: Float
    removes_wanted_parent: Float

    twin: Whereabouts
    parents: Whereabouts
    children: Whereabouts
    grandchildren: Whereabouts
    next_in_suit: Whereabouts
    hidden_under_children: Float
    hidden_under_twin: Float

    # Right after the move.
    wanted_parents: Whereabouts  # of the heads that cannot move
    due_cards: Whereabouts
    kings: Whereabouts
    unseen: ByRankBand
    empty_columns: Float
    columns_to_clear: Float
    deepest_column: Float
    hidden_under_stuck: Float  # under heads that the lookahead does not free
    hidden_under_orphans: Float  # under those whose parents are both unseen
    stuck_distance: Float
    stranded_low_cards: Float
    lowest_foundation: Float
    foundation_spread: Float
    below_foundation_high: Float


@compiled
def _uncovered_by(state: Klondike, action: int) -> int:
    """The face-up card that a move splits its run from, or NO_CARD."""
    card = action // TARGETS
    if action % TARGETS == TO_FOUNDATION or not holds(state.face_up, card):
        return NO_CARD
    column = state.pile_of[card] - 1
    height = state.height_of[card] - 1
    return (
        int(state.piles[column, height - 1]) if height > state.pile_face_down[column] else NO_CARD
    )


@compiled
def _move_meant(state: Klondike, action: int) -> int:
    """A split stands for the move to the foundation that it makes way for."""
    freed = _uncovered_by(state, action)
    if freed != NO_CARD and holds(next_for(state.foundation), freed):
        return freed
    return action // TARGETS + (0 if action % TARGETS == TO_FOUNDATION else ONTO_COLUMN)


@implements(shared.preview, KlondikePuzzle)
def preview(puzzle: KlondikePuzzle, node: KlondikeNode, state: Klondike, action: int) -> None:
    move_card(puzzle, node, _move_meant(state, action))


@compiled
def _locate(
    counts: Array, cards: CardSet, puzzle: KlondikePuzzle, node: KlondikeNode, outlook: Outlook
) -> None:
    shared.locate(counts, cards & ~node.loose, puzzle, node, outlook)
    counts[LOOSE] = count_of(cards & node.loose) / 2
    counts[HOME] = count_of(cards & node.foundation) / 2


@compiled
def _distance(foundation: CardSet, card: int) -> int:
    """How many cards must go up before this one can."""
    return max(rank_of(card) - count_of(ranks_in(foundation, suit_of(card))), 0)


@compiled
def _describe_kind(
    features: KlondikeFeatures, state: Klondike, puzzle: KlondikePuzzle, move: int
) -> None:
    card = move % ONTO_COLUMN
    goes_up = move < ONTO_COLUMN
    is_safe = holds(safe_cards(state.foundation), card)
    features.to_foundation = goes_up
    features.stock_to_foundation = goes_up and holds(state.stock_cards, card)
    features.head_to_foundation = goes_up and features.turns_up > 0
    features.loose_to_foundation = goes_up and holds(state.face_up, card) and features.turns_up == 0
    features.empties_column = state.height_of[card] == 1
    features.takes_back = holds(state.foundation, card)
    features.safe_to_foundation = goes_up and is_safe
    if goes_up and not is_safe:
        others = in_other_colour(only(card))
        lead = max(
            _distance(state.foundation, lowest_of(others)),
            _distance(state.foundation, lowest_of(without_lowest(others))),
        )
        features.unsafe_lead = lead / 3
    features.rank = rank_of(card) / KING
    features.is_king = rank_of(card) == KING
    features.is_low = rank_of(card) <= TWO
    features.distance_to_foundation = _distance(state.foundation, card) / 6
    if holds(state.face_up, card):
        features.run_length = (state.pile_size[state.pile_of[card] - 1] - state.height_of[card]) / 4
    if features.turns_up:
        features.hidden_under = puzzle.hidden_under[card] / 4


@compiled
def _describe_target(features: KlondikeFeatures, state: Klondike, parent: int) -> None:
    features.hidden_under_target = state.pile_face_down[state.pile_of[parent] - 1] / 4
    features.target_distance_to_foundation = _distance(state.foundation, parent) / 6
    features.covers_due_card = holds(next_for(state.foundation), parent)
    features.target_twin_is_open = twins_of(only(parent)) & state.tops != 0


@compiled
def _describe_relatives(
    features: KlondikeFeatures,
    card: CardSet,
    puzzle: KlondikePuzzle,
    after: KlondikeNode,
    outlook: Outlook,
) -> None:
    children = children_of(card)
    _locate(features.twin, twins_of(card), puzzle, after, outlook)
    _locate(features.parents, parents_of(card), puzzle, after, outlook)
    _locate(features.children, children, puzzle, after, outlook)
    _locate(features.grandchildren, children_of(children), puzzle, after, outlook)
    _locate(features.next_in_suit, one_rank_up(card), puzzle, after, outlook)
    features.hidden_under_children = shared.hidden_under_all(puzzle, children & after.heads) / 4
    features.hidden_under_twin = shared.hidden_under_all(puzzle, twins_of(card) & after.heads) / 4
    if features.to_foundation and not twins_of(card) & uncovered(after):
        features.removes_wanted_parent = count_of(children & ~(after.foundation | after.loose)) / 2


@compiled
def _describe_table(
    features: KlondikeFeatures,
    state: Klondike,
    puzzle: KlondikePuzzle,
    after: KlondikeNode,
    outlook: Outlook,
) -> None:
    unseen = ALL_CARDS & ~puzzle.known
    due = next_for(after.foundation)
    covering = after.heads & puzzle.covering
    stuck = covering & ~outlook.moved
    _locate(features.wanted_parents, parents_of(covering & ~after.fitting), puzzle, after, outlook)
    _locate(features.due_cards, due, puzzle, after, outlook)
    _locate(features.kings, KINGS, puzzle, after, outlook)
    for rank in range(KING + 1):
        features.unseen[_BAND_OF_RANK[rank]] += count_of(unseen & (ACES << rank)) / 4
    features.empty_columns = after.empty_columns / 2
    features.hidden_under_stuck = shared.hidden_under_all(puzzle, stuck) / 10
    orphans = stuck & children_of(unseen & twins_of(unseen))
    features.hidden_under_orphans = shared.hidden_under_all(puzzle, orphans) / 6
    while stuck:
        features.stuck_distance += _distance(after.foundation, lowest_of(stuck)) / 24
        stuck = without_lowest(stuck)
    low_cards = due | one_rank_up(due) | one_rank_up(one_rank_up(due))
    features.stranded_low_cards = count_of(low_cards & puzzle.known_stock & ~outlook.reached) / 3
    for column in range(len(state.pile_size)):
        features.columns_to_clear += (state.pile_face_down[column] > 0) / 4
        features.deepest_column = max(features.deepest_column, state.pile_face_down[column] / 6)
    lowest = KING + 1
    highest = 0
    for suit in range(SUITS):
        size = count_of(ranks_in(after.foundation, suit))
        lowest = min(lowest, size)
        highest = max(highest, size)
    features.lowest_foundation = lowest / 4
    features.foundation_spread = (highest - lowest) / 4
    features.below_foundation_high = min(state.foundation_high - count_of(state.foundation), 2)


@implements(shared.describe_for_game, KlondikeFeatures, inline=False)
def describe_for_game(
    features: KlondikeFeatures,
    state: Klondike,
    puzzle: KlondikePuzzle,
    after: KlondikeNode,
    outlook: Outlook,
    action: int,
) -> None:
    _describe_table(features, state, puzzle, after, outlook)
    if action == TURN:
        return
    move = _move_meant(state, action)
    card = action // TARGETS
    target = action % TARGETS
    features.splits_run = _uncovered_by(state, action) != NO_CARD
    _describe_kind(features, state, puzzle, move)
    _describe_relatives(features, only(move % ONTO_COLUMN), puzzle, after, outlook)
    if target != TO_FOUNDATION and rank_of(card) != KING:
        _describe_target(features, state, parent_of(card, target))


# The heuristic plays the move with the highest sum of these weighted features.
HEURISTIC = {
    "turns_up": 3.0,
    "hidden_under": 1.0,
    "safe_to_foundation": 2.0,
    "stock_to_foundation": 0.5,
    "unsafe_lead": -1.0,
    "from_stock": -1.0,
    "takes_back": -4.0,
    "splits_run": -1.0,
    "turns_hand": -2.0,
    "heads_freed_soon": 4.0,
    "most_turn_ups": 2.0,
    "stranded": -2.0,
    "playable_behind": -1.0,
    "chance_unseen_fits_later": 2.0,
    "is_lost": -5.0,
}

MOVE_TOOLS = MoveTools(features=KlondikeFeatures, heuristic=HEURISTIC)
