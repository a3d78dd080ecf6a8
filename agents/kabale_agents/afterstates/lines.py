"""Listing and valuing afterstates: the positions just before the next unseen card shows.

A line also ends where a row of Kabale is opened, since so many moves follow that they would crowd
out the lines that open another.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from kabale_agents.afterstates.features import Description, describe, numbered
from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.afterstates.prospects import Prospects, look
from kabale_agents.core.dense import Network, forward
from kabale_agents.games import toolkit_of
from kabale_agents.puzzle.lines import play_line
from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    ONTO_COLUMN,
    TURN_HAND,
    Node,
    Puzzle,
    is_listed,
    key_of,
    list_moves,
    make_move,
    normalise,
    set_up,
    take_untried,
)
from kabale_agents.puzzle.stock import turn_packet
from kabale_agents.puzzle.visited import Table, forget_all, new_table, remember
from kabale_agents.solver.dives import (
    EXHAUSTED,
    OUT_OF_NODES,
    SOLVED,
    UNDECIDED,
    Progress,
    begin,
    explore,
)
from kabale_env.engine.cards import ALL_CARDS, CARDS, CardSet, holds, only
from kabale_env.engine.state import State
from kabale_env.engine.stock import hand_is_seen
from kabale_env.games.game import Game
from kabale_env.jit import Array, Flag, Int, compiled, kernel, records
from kabale_env.jit.instructions import count_of
from kabale_env.jit.threads import Work, next_slice, share_out
from kabale_env.simulation import count_simulated

# The network's outputs: the chance of winning, and the share of the deck that ends on the
# foundations. The second counts under Vegas.
WIN, SHARE = range(2)
MOST_AFTERSTATES = 48
MOST_LINES = 8  # that a player keeps for a decision
LONGEST_LINE = 240
_MOST_POSITIONS = 4096  # to list afterstates from: for money, or if the usual number gives none
_SOLVER_MOVES = 12_000
_NOT_ASKED = -1  # in place of the solver's status
_NO_DESCRIPTIONS = records(Description, 0)


class Choice:
    """An afterstate, or a position in which the game ends."""

    node: Int
    home: CardSet  # the cards to send to the foundations once it is reached
    is_final: Flag
    is_taken: Flag
    values: Annotated[Array, ("f8", 2)]


class Line:
    """The actions that lead to a choice."""

    choice: Int
    value: Annotated[float, "f8"]  # by the measure that is played for
    values: Annotated[Array, ("f8", 2)]
    secured: Annotated[float, "f8"]  # the share of the deck that is on the foundations at its end
    is_final: Flag  # then the value is exact
    is_unsolved: Flag  # every card is known, but the solver ran out of moves
    length: Int
    actions: Annotated[Array, ("u1", LONGEST_LINE)]


class Workspace(NamedTuple):
    """Arrays for compiled code, which cannot allocate. One thread uses one workspace."""

    measure: int  # WIN or SHARE
    usual_positions: int
    network: Network
    ones: Array
    features: Array
    puzzles: Array
    nodes: Array
    seen: Table
    near: Table  # the start of `seen`, which is quicker to empty
    look_nodes: Array
    look_seen: Table
    prospects: Array
    progress: Array
    choices: Array
    descriptions: Array  # of the choices
    states: Array
    work: Array  # the positions examined so far


def actions_of(line: np.void) -> Array:
    actions: Array = line["actions"][: line["length"]]
    return actions


@contextlib.contextmanager
def counted(space: Workspace) -> Iterator[None]:
    """Count the positions that are examined inside as simulated steps."""
    began = int(space.work[0])
    yield
    count_simulated(int(space.work[0]) - began)


def new_workspace(game: Game, network: Network, lookahead: int, measure: int) -> Workspace:
    toolkit = toolkit_of(game)
    tools = value_tools_of(game)
    # For money, a long line that keeps the game alive must not be missed, since stopping is
    # always on offer and would be taken in its place.
    positions = _MOST_POSITIONS if measure == SHARE else tools.positions_to_list
    slots = 1 << (positions + 3 * MOST_AFTERSTATES * lookahead).bit_length()
    keys, passes = new_table(max(2 * slots, 4 * _MOST_POSITIONS))
    descriptions = records(Description, MOST_AFTERSTATES + 1)
    return Workspace(
        measure=measure,
        usual_positions=positions,
        network=network.for_another_thread(),
        ones=np.ones(descriptions["numbers"].shape[1], np.float32),
        features=numbered(tools.features),
        puzzles=records(toolkit.puzzle),
        nodes=records(toolkit.node, _MOST_POSITIONS + 1),
        seen=(keys, passes),
        near=(keys[:slots], passes[:slots]),
        look_nodes=records(toolkit.node, 2 * lookahead),
        look_seen=new_table(4 << lookahead.bit_length()),
        prospects=records(Prospects),
        progress=records(Progress),
        choices=records(Choice, MOST_AFTERSTATES + 1),
        descriptions=descriptions,
        states=records(game.state),
        work=np.zeros(1, np.int64),
    )


@compiled
def _evaluate(space: Workspace, table: Table, node: int, number: int) -> None:
    """Describe `nodes[node]`, and make it choice `number` with the network's values."""
    puzzle = space.puzzles[0]
    prospects = space.prospects[0]
    choice = space.choices[number]
    found = space.descriptions[number]
    space.look_nodes[0] = space.nodes[node]
    after = space.look_nodes[0]
    prospects.blank_depth = 0
    if after.face_down < space.nodes[0].face_down:
        prospects.blank_depth = puzzle.hidden_under[after.move % ONTO_COLUMN]
    if space.nodes[0].passes_left != 0:
        prospects.passes_left = after.passes_left
    look(prospects, puzzle, space.look_nodes, space.look_seen, table)
    describe(space.features[0], found, puzzle, after, prospects)
    forward(space.network, found.numbers[: found.size], space.ones, choice.values)
    secured = count_of(after.foundation) / CARDS
    choice.values[WIN] = 1 / (1 + math.exp(-choice.values[WIN]))
    choice.values[SHARE] = secured + (1 - secured) / (1 + math.exp(-choice.values[SHARE]))
    choice.node = node
    choice.home = 0
    choice.is_final = False
    space.work[0] += len(space.look_nodes) // 2 + prospects.positions


@compiled
def _ends_line(puzzle: Puzzle, root: Node, node: Node) -> bool:
    shows_card = node.face_down < root.face_down or node.move == TURN_HAND
    return shows_card or holds(puzzle.committing, node.move % ONTO_COLUMN)


@compiled
def _could_come_first(puzzle: Puzzle, nodes: Array, last: int, spare: Array) -> bool:
    """Whether the last two moves of a line give the same position in the other order."""
    end: Node = nodes[last]
    if end.parent == 0 or end.move == TURN_HAND:
        return False
    spare[0] = nodes[nodes[end.parent].parent]
    trial: Node = spare[0]
    for move in (end.move, nodes[end.parent].move):
        list_moves(puzzle, trial)
        if not is_listed(trial, move):
            return False
        make_move(puzzle, trial, move)
    return key_of(puzzle, trial) == key_of(puzzle, end) and trial.passes_left >= end.passes_left


@compiled
def _list_afterstates(
    space: Workspace, table: Table, limit: int, may_turn: bool
) -> tuple[int, int]:
    """Breadth first from `nodes[0]`. Returns how many were kept, and how many nodes were used.

    One is dropped if an earlier one can still reach it by known moves.
    """
    puzzle = space.puzzles[0]
    nodes = space.nodes
    root = nodes[0]
    forget_all(table)
    remember(table, key_of(puzzle, root), root.passes_left)
    count = 0
    current = 0
    size = 1
    while current < size and size < limit and count < MOST_AFTERSTATES:
        node: Node = nodes[current]
        if current and _ends_line(puzzle, root, node):
            current += 1
            continue
        list_moves(puzzle, node)
        # A move in the piles can still be made after the turn, but one from the waste cannot.
        turns = may_turn and (current == 0 or node.stock != nodes[node.parent].stock)
        while size < limit and count < MOST_AFTERSTATES:
            move = take_untried(puzzle, node)
            if move == NO_MOVE and not turns:
                break
            nodes[size] = node
            child: Node = nodes[size]
            if move == NO_MOVE:
                move = TURN_HAND
                turns = False
                turn_packet(puzzle, child)
            else:
                make_move(puzzle, child, move)
            child.parent = current
            child.move = move
            if not remember(table, key_of(puzzle, child), child.passes_left):
                continue
            is_afterstate = _ends_line(puzzle, root, child)
            if is_afterstate and not _could_come_first(puzzle, nodes, size, space.look_nodes):
                _evaluate(space, table, size, count)
                count += 1
            size += 1
        current += 1
    space.work[0] += size
    return count, size


@compiled
def _end_at(choice: Choice, node: int, home: CardSet) -> None:
    choice.node = node
    choice.home = home
    choice.is_final = True
    choice.values[WIN] = 1.0 if home == ALL_CARDS else 0.0
    choice.values[SHARE] = count_of(home) / CARDS


@compiled
def _solve(space: Workspace, state: State) -> int:
    if count_of(state.seen) < CARDS - 1:  # a single unseen card has only one place to lie
        return _NOT_ASKED
    puzzle = space.puzzles[0]
    progress = space.progress[0]
    set_up(puzzle, space.nodes[0], state, ALL_CARDS)
    normalise(puzzle, space.nodes[0])
    forget_all(space.seen)
    status = begin(puzzle, space.nodes, progress, space.seen)
    if status == UNDECIDED:
        status = explore(puzzle, space.nodes, progress, space.seen, _SOLVER_MOVES)
    space.work[0] += progress.moves
    return status


@compiled
def _is_unsolved(status: int) -> bool:
    return status in (UNDECIDED, OUT_OF_NODES)


@compiled
def _richest_node(nodes: Array, size: int) -> int:
    """The one with the most cards on the foundations, of those that turn no card up."""
    richest = 0
    for index in range(size):
        is_richer = count_of(nodes[index].foundation) > count_of(nodes[richest].foundation)
        if is_richer and nodes[index].face_down == nodes[0].face_down:
            richest = index
    return richest


@compiled
def _list_choices(space: Workspace, state: State, status: int) -> int:
    """Fill `space.choices` from the cards that `state` has seen, and return their number.

    `status` is what the solver has just found.
    """
    if status == SOLVED:
        _end_at(space.choices[0], space.progress[0].size - 1, ALL_CARDS)
        return 1

    puzzle = space.puzzles[0]
    root = space.nodes[0]
    known = state.seen & (state.foundation | state.face_up | state.stock_cards)
    set_up(puzzle, root, state, known)
    normalise(puzzle, root)
    space.prospects[0].passes_left = state.passes_left
    may_turn = not hand_is_seen(state)
    if may_turn:  # the way to the next pass leads through unseen cards
        root.passes_left = 0

    count, size = _list_afterstates(space, space.near, space.usual_positions, may_turn)
    was_cut_short = size == space.usual_positions and size < _MOST_POSITIONS
    if count == 0 and was_cut_short and status != EXHAUSTED:
        count, size = _list_afterstates(space, space.seen, _MOST_POSITIONS, may_turn)
    if status == EXHAUSTED:
        for number in range(count):
            space.choices[number].values[WIN] = 0
    if count and space.measure == WIN:
        return count

    richest = _richest_node(space.nodes, size)
    if count == 0 and richest and _is_unsolved(status):
        # Nothing is proved, so the game goes on from there, and the network judges it.
        _evaluate(space, space.seen, richest, 0)
        space.choices[0].home = space.nodes[richest].foundation
        return 1
    _end_at(space.choices[count], richest, space.nodes[richest].foundation)
    return count + 1


@compiled
def _take_best_choice(space: Workspace, count: int) -> int:
    best = 0
    best_value = -np.inf
    for number in range(count):
        value = space.choices[number].values[space.measure]
        if value > best_value and not space.choices[number].is_taken:
            best = number
            best_value = value
    space.choices[best].is_taken = True
    return best


@compiled
def _fill_lines(space: Workspace, state: State, lines: Array) -> None:
    """Fill `lines` with the ways to the best choices, best first. Spare ones get the value -inf."""
    status = _solve(space, state)
    count = _list_choices(space, state, status)
    for number in range(count):
        space.choices[number].is_taken = False
    for line in lines[count:]:
        line.value = -np.inf
        line.is_final = True
        line.length = 0
    for line in lines[:count]:
        line.choice = _take_best_choice(space, count)
        choice = space.choices[line.choice]
        line.value = choice.values[space.measure]
        line.values[WIN] = choice.values[WIN]
        line.values[SHARE] = choice.values[SHARE]
        line.is_final = choice.is_final
        line.is_unsolved = _is_unsolved(status)
        line.secured = count_of(space.nodes[choice.node].foundation) / CARDS
        space.states[0] = state
        end = space.states[0]
        end.prune = False
        line.length = play_line(end, space.nodes, choice.node, choice.home, line.actions)


@kernel
def _rank_all(
    work: Work, games: Array, states: Array, lines: Array, described: Array, space: Workspace
) -> None:
    """Fill `lines[game]` for each game. `described`, unless empty, gets the best one's features."""
    first, last = next_slice(work, 0)
    while first < last:
        for game in games[first:last]:
            state = states[game]
            for place in range(state.waste_size):  # a typed position may have forgotten these
                state.seen |= only(state.stock[place])
            _fill_lines(space, state, lines[game])
            if len(described):
                described[game] = space.descriptions[lines[game, 0].choice]
        first, last = next_slice(work, last - first)


def rank(
    spaces: Sequence[Workspace],
    games: Array,
    states: Array,
    lines: Array,
    described: Array = _NO_DESCRIPTIONS,
) -> None:
    """`_rank_all`, with a thread for each workspace."""
    share_out(_rank_all, len(spaces), len(games), games, states, lines, described, own=spaces)
