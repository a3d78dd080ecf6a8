"""The compiled part of the adapter for direct moves.

The adapter has two halves. `next_step` gives the action that needs no thought, or else prepares
what the agent is shown. `step_towards` gives the first action on the way to the agent's answer.
Both read only the observation and the mask. Batches and single games run the same two.
"""

from typing import Annotated

from kabale_agents.core.agent import GIVE_UP
from kabale_agents.puzzle.visited import mix
from kabale_env.engine.cards import CARDS
from kabale_env.engine.flow import turn_action, write_mask
from kabale_env.engine.observation import BYTE_MAX, Observation, observe, recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import PLAYING, UNLIMITED, State, play
from kabale_env.jit import Array, Flag, Int, compiled, kernel
from kabale_env.jit.instructions import bits_of, count_of

# What `next_step` gives in place of an action.
ASK = -2  # the agent must choose
UNSOUND = -3  # no game gives this observation
STUCK = -4  # no move is left to offer
IDLE = -5  # too many moves have made no progress

NO_AIM = -1
_HISTORY = 128


class Memory:
    """The adapter's settings, and what it remembers of one game."""

    patience: Int  # moves without progress, after which it gives up
    rewinds: Flag
    may_stop: Flag
    pays_by_card: Flag

    aim: Int  # the direct move that the hand is being turned for, or NO_AIM
    aimed_at: Int  # the hash of the position in which that move was chosen
    can_turn: Flag  # in the game that the agent was last shown
    unplayed: Int  # cards that lie face down or in the stock
    foundation_high: Int
    idle: Int
    visits: Int
    visited: Annotated[Array, ("i8", _HISTORY)]  # since the last move that cannot be undone


@compiled
def layout_hash(pile: Array, height: Array, stock_place: Array) -> int:
    """Tells apart the positions of one game, however far the hand is turned."""
    digest = 0
    for card in range(CARDS):
        place = pile[card] + (height[card] << 3) + (stock_place[card] << 8)
        digest = mix(digest, place)
    return digest


@compiled
def hash_of(state: State) -> int:
    return layout_hash(state.pile_of, state.height_of, state.stock_place)


@compiled
def _note_visit(memory: Memory, state: State) -> None:
    unplayed = state.face_down + state.stock_size
    if unplayed != memory.unplayed:
        memory.visits = 0
    is_progress = unplayed != memory.unplayed or state.foundation_high != memory.foundation_high
    memory.idle = 0 if is_progress else memory.idle + 1
    memory.unplayed = unplayed
    memory.foundation_high = state.foundation_high
    memory.visited[memory.visits % _HISTORY] = hash_of(state)
    memory.visits += 1


@compiled
def _drop_repeats(memory: Memory, states: Array, mask: Array) -> bool:
    """Mask the moves that lead to a visited position. Returns whether an action is left."""
    any_left = bool(mask[-1])
    for action in range(turn_action(states[0])):
        if mask[action] and memory.visits > 1:
            states[1] = states[0]
            play(states[1], action)
            result = hash_of(states[1])
            for visit in range(min(memory.visits, _HISTORY)):
                if memory.visited[visit] == result:
                    mask[action] = 0
        any_left |= mask[action] != 0
    return any_left


@compiled
def _routine_step(observation: Observation, mask: Array, memory: Memory) -> int:
    """The next action towards the aim, or of the first look through the hand. Otherwise ASK."""
    turn = len(mask) - 1
    here = layout_hash(observation.pile, observation.height, observation.stock_place)
    if memory.aim != NO_AIM and memory.aimed_at == here:
        action = memory.aim
        if mask[action]:
            memory.aim = NO_AIM
            return action
        if mask[turn]:
            return turn
    memory.aim = NO_AIM
    memory.aimed_at = here
    stock_size = observation.hand_size + observation.waste_size
    has_unseen = count_of(bits_of(observation.stock_place)) < stock_size
    if has_unseen and mask[turn] and observation.passes_left == UNLIMITED:
        return turn
    return ASK


@compiled
def _forget_the_turning(state: State) -> None:
    """In the direct game nobody has looked through the hand, or turned the waste over."""
    state.passes_begun = 1
    if state.waste_size == len(state.stock):
        state.waste_size = 0
        state.fan_size = 0


@compiled
def _write_view(
    observation: Observation, memory: Memory, states: Array, view: Observation, offered: Array
) -> int:
    """Write the observation and the mask for the agent. Returns ASK, or why not to ask it."""
    state = states[0]
    if not recall(state, observation, seeded(SAMPLING, 0, 0)):
        return UNSOUND
    _note_visit(memory, state)
    if state.direct:
        state.stall = min(memory.idle, BYTE_MAX - 1)
    if state.direct and memory.rewinds:
        _forget_the_turning(state)
    observe(state, view)
    write_mask(state, offered)
    memory.can_turn = offered[-1] != 0 and not state.direct
    offered[-1] = memory.can_turn
    if state.end != PLAYING or not _drop_repeats(memory, states, offered):
        return STUCK
    if memory.idle > memory.patience:
        return IDLE
    offered[-1] = memory.can_turn or memory.may_stop
    return ASK


@compiled
def next_step(
    observation: Observation,
    mask: Array,
    memory: Memory,
    states: Array,
    view: Observation,
    offered: Array,
) -> int:
    """A legal action, or ASK, UNSOUND, STUCK or IDLE.

    With ASK, `view` and `offered` hold the observation and the mask for the agent. `states` is
    room for two states that have the options of the game that the agent is shown.
    """
    action = _routine_step(observation, mask, memory)
    if action != ASK:
        return action
    verdict = _write_view(observation, memory, states, view, offered)
    if memory.pays_by_card and verdict in (STUCK, IDLE):
        # Before giving up, play cards to the foundations even if a position repeats.
        targets = (len(mask) - 1) // CARDS
        for card in range(CARDS):
            if mask[card * targets]:
                return card * targets
    return verdict


@compiled
def step_towards(aim: int, mask: Array, memory: Memory) -> int:
    """The agent's move if it is legal now, or else the first turn towards it, or GIVE_UP."""
    turn = len(mask) - 1
    if aim == GIVE_UP or (aim == turn and not memory.can_turn):
        return GIVE_UP
    if mask[aim]:
        return aim
    memory.aim = aim
    return turn if mask[turn] else GIVE_UP


@kernel
def next_steps(
    observations: Array,
    masks: Array,
    games: Array,
    memories: Array,
    states: Array,
    views: Array,
    offered: Array,
    actions: Array,
) -> None:
    for row in range(len(masks)):
        memory = memories[games[row]]
        actions[row] = next_step(
            observations[row], masks[row], memory, states, views[row], offered[row]
        )


@kernel
def steps_towards(
    aims: Array, rows: Array, masks: Array, games: Array, memories: Array, actions: Array
) -> None:
    """`aims` are the agent's answers for these `rows` of the masks, the games and the actions."""
    for index, row in enumerate(rows):
        actions[row] = step_towards(aims[index], masks[row], memories[games[row]])
