"""The hand and the waste of a node, as a set of places."""

from kabale_agents.puzzle.nodes import Node, Puzzle
from kabale_env.engine.cards import CardSet, holds, without_lowest
from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import compiled, inlined
from kabale_env.jit.instructions import count_of, highest_of, lowest_of


@compiled
def waste_of(node: Node) -> int:
    return node.stock & ((1 << node.turned) - 1)


@compiled
def last_place(places: int) -> int:
    """The last of these places, as a set. It is empty if they are."""
    return (1 << highest_of(places)) if places else 0


@compiled
def packet_tops(draw: int, places: int) -> int:
    if draw == 1 or places == 0:
        return places
    tops = 1 << highest_of(places)
    places = without_lowest(without_lowest(places))
    while places:
        tops |= places & -places
        places = without_lowest(without_lowest(without_lowest(places)))
    return tops


@compiled
def places_this_pass(puzzle: Puzzle, node: Node) -> int:
    waste = waste_of(node)
    return packet_tops(puzzle.draw, node.stock & ~waste) | last_place(waste)


@inlined
def places_in_reach(puzzle: Puzzle, node: Node) -> int:
    if node.passes_left == 0:
        return places_this_pass(puzzle, node)
    places = packet_tops(puzzle.draw, node.stock)
    if waste_key(puzzle, node):
        places |= places_this_pass(puzzle, node)
    return places


@compiled
def cards_at(puzzle: Puzzle, places: int) -> CardSet:
    cards = 0
    while places:
        cards |= puzzle.stock_card[lowest_of(places)]
        places = without_lowest(places)
    return cards


@compiled
def waste_key(puzzle: Puzzle, node: Node) -> int:
    """The size of the waste, or 0 where a fresh pass would reach the same cards for free."""
    waste = waste_of(node)
    if node.passes_left != UNLIMITED:
        return count_of(waste)
    if puzzle.draw == 1 or waste == node.stock or count_of(waste) % 3 == 0:
        return 0
    return count_of(waste)


@compiled
def leave_stock(puzzle: Puzzle, node: Node, card: int) -> None:
    place = puzzle.place_of[card]
    if node.passes_left > 0 and not holds(places_this_pass(puzzle, node), place):
        node.passes_left -= 1
    node.stock &= ~(1 << place)
    node.turned = place


@compiled
def turn_packet(puzzle: Puzzle, node: Node) -> None:
    if waste_of(node) == node.stock and node.passes_left != 0:
        node.turned = 0
        if node.passes_left != UNLIMITED:
            node.passes_left -= 1
    for _ in range(puzzle.draw):
        hand = node.stock & ~waste_of(node)
        if hand:
            node.turned = lowest_of(hand) + 1
