"""How promising an order of Kabale's rows is: for the stacks, and for the stock."""

from kabale_agents.games.kabale.puzzle import KabaleNode, KabalePuzzle, fitting_in_order
from kabale_agents.puzzle.stock import cards_at, last_place, packet_tops
from kabale_agents.puzzle.visited import mix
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
    without_lowest,
)
from kabale_env.jit import Array, compiled, inlined
from kabale_env.jit.instructions import count_of, highest_of, lowest_of

MOST_TRIES = 100
_ROWS, _STOCK, _UNTRIED = range(3)


@compiled
def _chance_of_lying_well(
    puzzle: KabalePuzzle, node: KabaleNode, blank_depth: int, waiting: CardSet
) -> float:
    """That an unseen card lies under none of the cards that are `waiting` for it."""
    unseen = ALL_CARDS & ~puzzle.known
    others = count_of(unseen) - 1
    harmless = count_of(unseen & ~waiting) - 1
    under_one = harmless / max(others, 1)
    under_two = under_one * (harmless - 1) / max(others - 1, 1)
    bad_places = (0.0, 0.0, 1 - under_one, 2 - under_one - under_two)  # by the face-down cards
    bad = bad_places[blank_depth]
    heads = node.heads
    while heads:
        head = lowest_of(heads)
        heads = without_lowest(heads)
        depth = puzzle.hidden_under[head]
        bad += depth if holds(waiting, head) else bad_places[depth]
    return 1 - bad / (others + 1)


@compiled
def chance_of_order(
    puzzle: KabalePuzzle, node: KabaleNode, blank_depth: int, order: Array
) -> float:
    """Roughly, that no card of a stack waits for one below it, with the rows in this order."""
    chance = 1.0
    from_here = ALL_CARDS  # the suits of this row and those below it
    for row in range(SUITS):
        suit = in_suit(ALL_RANKS, order[row])
        cards = suit & ~puzzle.known
        while cards:
            card = lowest_of(cards)
            cards = without_lowest(cards)
            ranks = ALL_CARDS if holds(puzzle.openers, card) else ACES << rank_of(card)
            waiting = from_here & ranks & ~only(card) & (node.heads | ~puzzle.known)
            if waiting:
                chance *= _chance_of_lying_well(puzzle, node, blank_depth, waiting)
        from_here &= ~suit
    return chance


@inlined
def _enter(
    puzzle: KabalePuzzle, order: Array, depth: int, rows: CardSet, stock: int, turned: int
) -> None:
    """Play all that fits and is not in the stock, and note the step with its moves."""
    fitting = fitting_in_order(puzzle, rows, order)
    while fitting & ~puzzle.known_stock:
        rows |= fitting & ~puzzle.known_stock
        fitting = fitting_in_order(puzzle, rows, order)
    waste = stock & ((1 << turned) - 1)
    step = puzzle.path[depth]
    step[_ROWS] = rows
    step[_STOCK] = stock
    step[_UNTRIED] = 0
    key = mix(mix(stock, count_of(waste) if count_of(waste) % puzzle.draw else 0), 1)
    slot = (key >> 30) & (len(puzzle.met) - 1)
    if puzzle.met[slot] == key:
        return
    puzzle.met[slot] = key
    cards = fitting
    while cards:
        step[_UNTRIED] |= 1 << puzzle.place_of[lowest_of(cards)]
        cards = without_lowest(cards)
    this_pass = packet_tops(puzzle.draw, stock & ~waste) | last_place(waste)
    step[_UNTRIED] &= this_pass | packet_tops(puzzle.draw, stock)


@compiled
def clear_stock(puzzle: KabalePuzzle, node: KabaleNode, order: Array) -> tuple[int, int]:
    """Search depth first for a way to play the known stock, as if all other cards were at hand.

    Returns the fewest cards that were left, and the moves that it tried. If cards are left after
    fewer than MOST_TRIES, this order cannot win.
    """
    for slot in range(len(puzzle.met)):
        puzzle.met[slot] = 0
    _enter(puzzle, order, 0, node.foundation, node.stock, node.turned)
    size = count_of(cards_at(puzzle, node.stock))
    depth = 0
    deepest = 0
    tries = 0
    while depth >= 0 and deepest < size and tries < MOST_TRIES:
        step = puzzle.path[depth]
        if step[_UNTRIED] == 0:
            depth -= 1
            continue
        place = highest_of(step[_UNTRIED])  # which leaves the packets in front as they are
        step[_UNTRIED] &= ~(1 << place)
        depth += 1
        tries += 1
        deepest = max(deepest, depth)
        rows = step[_ROWS] | puzzle.stock_card[place]
        stock = step[_STOCK] & ~(1 << place)
        _enter(puzzle, order, depth, rows, stock, place)
    return size - deepest, tries
