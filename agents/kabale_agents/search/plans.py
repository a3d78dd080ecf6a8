"""Plans: lines of play over the known cards that end as soon as a new card is seen.

Up to that point nothing is left to chance, so the lines are exact. There can be thousands, and
they are found in the order of their likelihood under a move scorer.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from kabale_agents.core.direct_steps import hash_of
from kabale_agents.features.shared import Workspace, describe_moves
from kabale_agents.puzzle.nodes import Index, essence_of
from kabale_agents.puzzle.visited import forget_all, mix, remember
from kabale_agents.scorer.agents import SCORE, VALUE
from kabale_agents.scorer.network import Network, forward
from kabale_env.engine.cards import holds
from kabale_env.engine.flow import advance, card_action, is_legal, turn_action
from kabale_env.engine.observation import recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import PLAYING, UNLIMITED, WON, State
from kabale_env.jit import Array, Float, Int, compiled, kernel
from kabale_env.jit.instructions import count_of, lowest_of

PLANS, POSITIONS = 32, 300  # at most, at the base budget
LONGEST_PLAN = 48


class Plan:
    length: Int
    actions: Annotated[Array, ("i8", LONGEST_PLAN)]
    log_chance: Float


class Branch:
    """A move from a position that the planner has reached."""

    log_chance: Float  # of the whole line; -inf once it has been followed
    position: Index
    action: Index


class Scorer(NamedTuple):
    """A network with the arrays to run it on one position."""

    network: Network
    space: Workspace
    actions: Array
    moves: Array
    features: Array  # the same memory as `moves`, as a matrix
    outputs: Array
    may_stop: bool  # it learnt with a turn always on offer


class Planner(NamedTuple):
    positions: Array
    lines: Array  # the plan that leads to each position
    branches: Array
    keys: Array
    passes: Array
    pays_by_card: bool  # then a line that ends the game is a plan too


@compiled
def assess(scorer: Scorer, state: State) -> tuple[int, float]:
    """The number of legal actions, and the position's value.

    Leaves the actions in `scorer.actions`, and their log-chances in `scorer.outputs[:, SCORE]`.
    """
    count = 0
    for action in range(turn_action(state) + 1):
        if is_legal(state, action) or (scorer.may_stop and action == turn_action(state)):
            scorer.actions[count] = action
            for feature in range(scorer.features.shape[1]):
                scorer.features[count, feature] = 0
            count += 1
    describe_moves(state, scorer.actions[:count], scorer.moves[:count], scorer.space)
    outputs, best = scorer.outputs, -np.inf
    for move in range(count):
        forward(scorer.network, scorer.features[move], outputs[move])
        best = max(best, outputs[move, SCORE])
    total = value = 0.0
    for move in range(count):
        total += math.exp(outputs[move, SCORE] - best)
    for move in range(count):
        outputs[move, SCORE] -= best + math.log(total)
        value += math.exp(outputs[move, SCORE]) * outputs[move, VALUE]
    return count, value


@compiled
def _branch_out(planner: Planner, scorer: Scorer, position: int, branches: int) -> int:
    state = planner.positions[position]
    count, _ = assess(scorer, state)
    # Where the solver's rules leave just one move, turning a card up, the others need no look.
    node, forced = scorer.space.ends[0], -1
    if node.to_column == 0 and count_of(node.to_foundation) == 1 and state.direct:
        card = lowest_of(node.to_foundation)
        if holds(node.heads, card) and is_legal(state, card_action(state, card, 0)):
            forced = card_action(state, card, 0)
    for move in range(min(count, len(planner.branches) - branches)):
        action = scorer.actions[move]
        if is_legal(state, action) and (forced < 0 or action == forced):
            branch = planner.branches[branches]
            branch.position, branch.action = position, action
            branch.log_chance = planner.lines[position].log_chance + scorer.outputs[move, SCORE]
            branches += 1
    return branches


@compiled
def _likeliest(branches: Array) -> int:
    best = 0
    for index in range(len(branches)):
        if branches[index].log_chance > branches[best].log_chance:
            best = index
    return best


@compiled
def _is_new(planner: Planner, state: State, digest: int) -> bool:
    in_step = state.waste_size % state.draw == 0 or state.waste_size == state.stock_size
    waste = 0 if in_step and state.direct else state.waste_size
    key = mix(mix(mix(digest, state.stock_cards), waste), state.passes_left)
    return remember(planner.keys, planner.passes, mix(key, 0) | 1, UNLIMITED)


@kernel
def find_plans(
    observations: Array, planner: Planner, scorer: Scorer, plans: Array, first_moves: Array
) -> tuple[int, int]:
    """Fill `plans`, likeliest first, and the chances of `first_moves`.

    Returns how many plans there are, and how many of the planner's positions were reached.
    """
    positions, lines, root = planner.positions, planner.lines, planner.positions[0]
    recall(root, observations[0], seeded(SAMPLING, 0, 0))
    lines[0].length, lines[0].log_chance = 0, 0.0
    forget_all(planner.keys)
    _is_new(planner, root, hash_of(root))
    found, size, branches = 0, 1, _branch_out(planner, scorer, 0, 0)
    for index in range(branches):
        first_moves[planner.branches[index].action] = planner.branches[index].log_chance

    while found < len(plans) and size < len(positions):
        branch = planner.branches[_likeliest(planner.branches[:branches])]
        if branch.log_chance == -np.inf:
            break
        positions[size], lines[size] = positions[branch.position], lines[branch.position]
        state, line = positions[size], lines[size]
        line.actions[line.length] = branch.action
        line.length += 1
        line.log_chance, branch.log_chance = branch.log_chance, -np.inf
        advance(state, branch.action)
        if state.seen != root.seen or state.face_down < root.face_down or state.end == WON:
            if _is_new(planner, state, essence_of(state)):
                plans[found] = line
                found += 1
        elif state.end != PLAYING:
            if planner.pays_by_card and _is_new(planner, state, state.foundation):
                plans[found] = line
                found += 1
        elif line.length < LONGEST_PLAN and _is_new(planner, state, hash_of(state)):
            branches = _branch_out(planner, scorer, size, branches)
            size += 1
    return found, size
