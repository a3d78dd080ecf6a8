"""The compiled part of the adapter for direct moves."""

from typing import Annotated

from kabale_agents.core.agent import GIVE_UP
from kabale_agents.puzzle.visited import mix
from kabale_env.engine.cards import CARDS
from kabale_env.engine.flow import turn_action, write_mask
from kabale_env.engine.observation import BYTE_MAX, Observation, observe, recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import PLAYING, UNLIMITED, State, play
from kabale_env.jit import Array, Int, compiled, kernel
from kabale_env.jit.instructions import bits_of, count_of

THINK, UNSOUND = -2, -3
NO_AIM = 0
_HISTORY = 128


class Memory:
    aim: Int  # the direct move that the hand is being turned for, plus 1
    aimed_at: Int
    unplayed: Int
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
    memory.unplayed, memory.foundation_high = unplayed, state.foundation_high
    memory.visited[memory.visits % _HISTORY] = hash_of(state)
    memory.visits += 1


@compiled
def _drop_repeats(memory: Memory, states: Array, mask: Array) -> bool:
    """Returns whether an action is left."""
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
def _next_step(observation: Observation, mask: Array, memory: Memory) -> int:
    """The action that needs no thought, or THINK."""
    turn = len(mask) - 1
    here = layout_hash(observation.pile, observation.height, observation.stock_place)
    if memory.aim != NO_AIM and memory.aimed_at == here:
        action = memory.aim - 1
        if mask[action]:
            memory.aim = NO_AIM
            return action
        if mask[turn]:
            return turn
    memory.aim, memory.aimed_at = NO_AIM, here
    stock_size = observation.hand_size + observation.waste_size
    has_unseen = count_of(bits_of(observation.stock_place)) < stock_size
    return turn if has_unseen and mask[turn] and observation.passes_left == UNLIMITED else THINK


@compiled
def _forget_the_turning(state: State) -> None:
    """In the direct game nobody has looked through the hand, or turned the waste over."""
    state.passes_begun = 1
    if state.waste_size == len(state.stock):
        state.waste_size = state.fan_size = 0


@kernel
def follow_aims(
    observations: Array,
    masks: Array,
    games: Array,
    memories: Array,
    states: Array,
    rewinds: bool,
    actions: Array,
    views: Array,
    view_masks: Array,
) -> None:
    """Write each game's action, or THINK beside the observation and mask for the agent."""
    state = states[0]
    for index in range(len(masks)):
        memory = memories[games[index]]
        actions[index] = _next_step(observations[index], masks[index], memory)
        if actions[index] != THINK:
            continue
        if not recall(state, observations[index], seeded(SAMPLING, 0, 0)):
            actions[index] = UNSOUND
            continue
        _note_visit(memory, state)
        if state.direct:
            state.stall = min(memory.idle, BYTE_MAX - 1)
        if state.direct and rewinds:
            _forget_the_turning(state)
        observe(state, views[index])
        write_mask(state, view_masks[index])
        view_masks[index, -1] &= not state.direct
        if state.end != PLAYING or not _drop_repeats(memory, states, view_masks[index]):
            actions[index] = GIVE_UP
