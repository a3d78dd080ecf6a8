"""The named numbers that describe a legal move.

They are computed from a position rebuilt from the observation, so they cannot depend on an unseen
card. Counts are divided by a typical size, to be near 1. Stored weights depend on every field
here and in the games' `features` modules: a change needs a new `FEATURES_VERSION` of weights.
"""

from typing import Annotated, Any, NamedTuple

from kabale_agents.moves.lookahead import Outlook, look_ahead
from kabale_agents.puzzle.nodes import Node, Puzzle, list_moves, set_up
from kabale_agents.puzzle.stock import turn_packet
from kabale_agents.puzzle.visited import Table
from kabale_env.engine.cards import ALL_CARDS, NO_CARD, CardSet, holds, without_lowest
from kabale_env.engine.flow import turn_action
from kabale_env.engine.state import UNLIMITED, State, opening_face_down
from kabale_env.jit import Array, Float, compiled
from kabale_env.jit.instructions import count_of, lowest_of

ModuloThree = Annotated[Array, ("f4", 3)]
PLACES = 6
UNSEEN, IN_REACH, SOON_IN_REACH, STRANDED, COVERING, BOTTOM = range(PLACES)


class Features:
    """The features that both games have. Each game's subclass adds its own."""

    turns_hand: Float
    from_stock: Float
    turns_up: Float
    hidden_under: Float

    # Where a stock card lies. Taking it shifts the packets behind it.
    stock_place: Float
    packet_place: ModuloThree
    is_last_in_stock: Float
    is_waste_top: Float
    playable_before: Float
    playable_behind: Float

    # Right after the move.
    turn_ups_ready: Float
    turn_ups_gained: Float
    turn_ups_blocked: Float
    plays_ready: Float
    plays_gained: Float
    plays_blocked: Float
    fitting_out_of_reach: Float
    chance_unseen_fits: Float
    stock_size: Float
    stock_size_modulo: ModuloThree
    waste_size_modulo: ModuloThree

    # Within the lookahead.
    most_turn_ups: Float
    heads_freed: Float
    hidden_under_freed: Float
    heads_freed_soon: Float
    first_turn_up: Float
    most_plays: Float
    playable: Float
    playable_soon: Float
    reached_soon: Float
    stranded: Float
    stranded_fitting: Float
    chance_unseen_fits_later: Float
    chance_unseen_fits_soon: Float
    positions: Float
    sees_all: Float
    is_lost: Float

    # What another move's lookahead offers and this one's does not.
    forgone_heads: Float
    forgone_reach: Float
    forgone_plays: Float
    forgone_unseen_fits: Float
    forgone_turn_ups: Float

    # The same for every move.
    face_down: Float
    all_face_up: Float
    foundation: Float
    stall: Float
    is_stalling: Float
    draws_one: Float
    pass_pressure: Float
    hand_left_to_last: Float


class Workspace(NamedTuple):
    """Arrays for compiled code, which cannot allocate. One thread uses one workspace."""

    states: Array
    puzzles: Array
    ends: Array  # the nodes before and after a move
    nodes: Array
    table: Table
    outlooks: Array


def preview(puzzle: Puzzle, node: Node, state: State, action: int) -> None:
    """Make an action of the environment that moves a card."""
    raise NotImplementedError


def describe_for_game(
    features: Any, state: State, puzzle: Puzzle, after: Node, outlook: Outlook, action: int
) -> None:
    """Write the features that only this game has."""
    raise NotImplementedError


@compiled
def hidden_under_all(puzzle: Puzzle, heads: CardSet) -> int:
    hidden = 0
    while heads:
        hidden += puzzle.hidden_under[lowest_of(heads)]
        heads = without_lowest(heads)
    return hidden


@compiled
def locate(counts: Array, cards: CardSet, puzzle: Puzzle, node: Node, outlook: Outlook) -> None:
    """Count how many of `cards` are in each of the PLACES that both games have."""
    in_stock = cards & puzzle.known & ~(node.foundation | node.heads)
    counts[UNSEEN] = count_of(cards & ~puzzle.known) / 2
    counts[IN_REACH] = count_of(in_stock & node.reach) / 2
    counts[SOON_IN_REACH] = count_of(in_stock & ~node.reach & outlook.reached) / 2
    counts[STRANDED] = count_of(in_stock & ~outlook.reached) / 2
    counts[COVERING] = count_of(cards & node.heads & puzzle.covering) / 2
    counts[BOTTOM] = count_of(cards & node.heads & ~puzzle.covering) / 2


@compiled
def _describe_card(
    features: Features, state: State, puzzle: Puzzle, before: Node, card: int
) -> None:
    if holds(before.heads, card):
        features.hidden_under = puzzle.hidden_under[card] / 4
    if not holds(state.stock_cards, card):
        return
    place = puzzle.place_of[card]
    features.from_stock = 1
    features.stock_place = place / state.stock_size
    features.packet_place[place % 3] = 1
    features.is_last_in_stock = place == state.stock_size - 1
    features.is_waste_top = place == state.waste_size - 1
    others = before.reach & before.fitting
    while others:
        features.playable_before += (puzzle.place_of[lowest_of(others)] < place) / 2
        features.playable_behind += (puzzle.place_of[lowest_of(others)] > place) / 2
        others = without_lowest(others)


@compiled
def _describe_effect(
    features: Features, state: State, puzzle: Puzzle, before: Node, after: Node
) -> None:
    unseen = ALL_CARDS & ~puzzle.known
    turn_ups = after.heads & puzzle.covering & after.fitting
    old_turn_ups = after.heads & puzzle.covering & before.fitting
    plays = after.reach & after.fitting
    old_plays = before.reach & before.fitting
    features.turns_up = before.face_down - after.face_down
    features.turn_ups_ready = count_of(turn_ups)
    features.turn_ups_gained = count_of(turn_ups & ~old_turn_ups)
    features.turn_ups_blocked = count_of(old_turn_ups & ~turn_ups)
    features.plays_ready = count_of(plays) / 3
    features.plays_gained = count_of(plays & ~old_plays) / 2
    features.plays_blocked = (count_of(old_plays & ~plays) - features.from_stock) / 2
    features.fitting_out_of_reach = count_of(puzzle.known_stock & after.fitting & ~after.reach) / 3
    features.chance_unseen_fits = 2 * count_of(unseen & after.fitting) / max(count_of(unseen), 1)
    features.stock_size = count_of(after.stock) / len(state.stock)
    features.stock_size_modulo[count_of(after.stock) % 3] = 1
    features.waste_size_modulo[after.turned % 3] = 1


@compiled
def _describe_outlook(features: Features, state: State, puzzle: Puzzle, outlook: Outlook) -> None:
    unseen = ALL_CARDS & ~puzzle.known
    stranded = puzzle.known_stock & ~outlook.reached
    features.most_turn_ups = (state.face_down - outlook.fewest_face_down) / 2
    features.heads_freed = count_of(outlook.moved) / 2
    features.hidden_under_freed = hidden_under_all(puzzle, outlook.moved) / 8
    features.heads_freed_soon = outlook.moved_soon / 2
    features.first_turn_up = outlook.first_turn_up
    features.most_plays = (state.stock_size - outlook.fewest_in_stock) / 4
    features.playable = count_of(outlook.playable) / 6
    features.playable_soon = outlook.playable_soon / 4
    features.reached_soon = outlook.reached_soon / 8
    features.stranded = count_of(stranded) / 6
    features.stranded_fitting = count_of(stranded & outlook.fitting) / 2
    features.chance_unseen_fits_later = (
        2 * count_of(unseen & outlook.fitting) / max(count_of(unseen), 1)
    )
    features.chance_unseen_fits_soon = 2 * outlook.unseen_fitting_soon / max(count_of(unseen), 1)
    features.positions = outlook.fullness
    features.sees_all = outlook.is_complete
    features.is_lost = (
        outlook.is_complete
        and outlook.fewest_face_down == state.face_down
        and state.face_down + outlook.fewest_in_stock > 0
    )


@compiled
def _describe_position(features: Features, state: State) -> None:
    features.face_down = state.face_down / opening_face_down(state)
    features.all_face_up = state.face_down == 0
    features.foundation = count_of(state.foundation) / 26
    features.stall = min(state.stall, 16) / 8
    features.is_stalling = state.stall > 0
    features.draws_one = state.draw == 1
    if state.passes_left != UNLIMITED:
        features.pass_pressure = 1 / (1 + state.passes_left)
        features.hand_left_to_last = (
            features.pass_pressure * (state.stock_size - state.waste_size) / 12
        )


@compiled
def _compare_outlooks(moves: Array, outlooks: Array, unseen: CardSet, stock: CardSet) -> None:
    moved = reached = playable = fitting = 0
    fewest_face_down = outlooks[0].fewest_face_down
    for index in range(len(moves)):
        moved |= outlooks[index].moved
        reached |= outlooks[index].reached & stock
        playable |= outlooks[index].playable
        fitting |= outlooks[index].fitting & unseen
        fewest_face_down = min(fewest_face_down, outlooks[index].fewest_face_down)
    for index in range(len(moves)):
        features = moves[index]
        outlook = outlooks[index]
        features.forgone_heads = count_of(moved & ~outlook.moved)
        features.forgone_reach = count_of(reached & ~outlook.reached) / 3
        features.forgone_plays = count_of(playable & ~outlook.playable) / 2
        features.forgone_unseen_fits = count_of(fitting & ~outlook.fitting) / 2
        features.forgone_turn_ups = outlook.fewest_face_down - fewest_face_down


@compiled
def describe_moves(state: State, actions: Array, moves: Array, space: Workspace) -> None:
    """Fill a zeroed record of `moves` for each of `actions`, all legal as direct moves."""
    puzzle = space.puzzles[0]
    before = space.ends[0]
    after = space.ends[1]
    set_up(puzzle, before, state, state.seen)
    list_moves(puzzle, before)
    for index in range(len(actions)):
        features = moves[index]
        outlook = space.outlooks[index]
        action = actions[index]
        space.ends[1] = before
        card = NO_CARD if action == turn_action(state) else action // len(state.moves)
        if card == NO_CARD:
            features.turns_hand = 1
            turn_packet(puzzle, after)
        else:
            preview(puzzle, after, state, action)
            _describe_card(features, state, puzzle, before, card)
        list_moves(puzzle, after)
        space.nodes[0] = after
        covering = before.heads & puzzle.covering
        look_ahead(outlook, puzzle, space.nodes, space.table, covering)
        if features.from_stock:
            outlook.reached |= 1 << card
            outlook.playable |= 1 << card
        _describe_effect(features, state, puzzle, before, after)
        _describe_outlook(features, state, puzzle, outlook)
        _describe_position(features, state)
        describe_for_game(features, state, puzzle, after, outlook, action)
    if len(actions):
        _compare_outlooks(moves, space.outlooks, ALL_CARDS & ~state.seen, state.stock_cards)
