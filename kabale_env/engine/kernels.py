"""The engine's entry points. Callers validate first: nothing here checks an index."""

from kabale_env.engine.flow import (
    is_legal,
    note_what_shows,
    settle,
    start,
    step,
    turn_action,
    write_mask,
)
from kabale_env.engine.observation import (
    counters_are_sound,
    layout_key,
    observe,
    replace_cards,
    resume,
    shown,
    write_known,
)
from kabale_env.engine.shuffle import PLAY, SAMPLING, draw_choice, draw_deal, seeded
from kabale_env.engine.state import PLAYING, WON
from kabale_env.jit import Array, compiled, inlined, kernel
from kabale_env.jit.instructions import count_of
from kabale_env.jit.threads import Work, next_slice

# What `_show` writes for each game: observation, mask, foundation, face_down, end.
Views = tuple[Array, Array, Array, Array, Array]
# Each game's seed and count of deals so far; the deals to choose from; the states to start from.
Dealer = tuple[Array, Array, Array, Array]
WAIT = -1  # the action that leaves a game as it is


@kernel
def start_one(states: Array, observations: Array, mask: Array) -> None:
    start(states[0])
    observe(states[0], observations[0])
    write_mask(states[0], mask)


@kernel
def step_one(
    states: Array, action: int, observations: Array, mask: Array
) -> tuple[float, bool, int, int, int]:
    state = states[0]
    reward, illegal = step(state, action)
    observe(state, observations[0])
    write_mask(state, mask)
    return reward, illegal, count_of(state.foundation), state.face_down, state.end


@kernel
def show_one(states: Array, observations: Array, mask: Array) -> int:
    """Write the observation and the mask, and return the cards that they show."""
    observe(states[0], observations[0])
    write_mask(states[0], mask)
    return shown(states[0])


@kernel
def settle_again(states: Array) -> None:
    """Bring a game up to date with options that changed in the middle of it."""
    if states[0].end != WON:
        note_what_shows(states[0])
        settle(states[0])


@compiled
def _differ(numbers: Array, others: Array) -> bool:
    differ = False
    for index in range(len(numbers)):
        differ |= numbers[index] != others[index]
    return differ


@kernel
def sample_many(
    states: Array,
    observations: Array,
    seed: int,
    keyed: bool,
    echo: Array,
    as_numbers: tuple[Array, Array],
) -> int:
    """Rebuild as many states from each observation. Returns the first impossible one, or -1.

    `keyed` gives each observation shuffles of its own, so that their samples are independent.
    `echo` is room for what the rebuilt cards show, which must be the observation again.
    `as_numbers` holds flat views of the observations and the echo, to compare them.
    """
    given, echoed = as_numbers
    count = len(states) // len(observations)
    for index in range(len(observations)):
        first = layout_key(observations[index]) if keyed else 0
        for sample in range(count):
            state = states[index * count + sample]
            generator = seeded(SAMPLING, seed, first + sample)
            is_rebuilt = replace_cards(state, observations[index], generator)
            if not is_rebuilt or not counters_are_sound(state):
                return index
            if sample == 0:
                write_known(state, echo[0], state.seen)
                if _differ(given[index], echoed):
                    return index
            resume(state)
    return -1


@inlined
def _show(states: Array, game: int, views: Views) -> None:
    observations, masks, foundation, face_down, end = views
    state = states[game]
    observe(state, observations[game])
    write_mask(state, masks[game])
    foundation[game] = count_of(state.foundation)
    face_down[game] = state.face_down
    end[game] = state.end


@compiled
def deal_next(states: Array, game: int, dealer: Dealer) -> bool:
    """Give a game its next start, or its next deal. Returns whether `start` must lay that out."""
    seeds, dealt, choices, starts = dealer
    if len(starts):
        states[game] = starts[draw_choice(PLAY, seeds[game], dealt[game], len(starts))]
    else:
        draw_deal(states[game].deal, PLAY, seeds[game], dealt[game], choices)
    dealt[game] += 1
    return len(starts) == 0


@kernel
def deal_many(states: Array, games: Array, dealer: Dealer) -> None:
    for game in games:
        deal_next(states, game, dealer)


@kernel
def start_many(states: Array, games: Array, views: Views) -> None:
    for game in games:
        start(states[game])
        _show(states, game, views)


@kernel
def show_many(states: Array, games: Array, views: Views) -> None:
    for game in games:
        _show(states, game, views)


@kernel
def step_many(
    work: Work,
    states: Array,
    actions: Array,
    restart: bool,
    dealer: Dealer,
    views: Views,
    rewards: Array,
    illegal: Array,
) -> None:
    """Step every game. With `restart`, a finished one is dealt anew instead."""
    first, last = next_slice(work, 0)
    while first < last:
        for game in range(first, last):
            if restart and states[game].end != PLAYING:
                if deal_next(states, game, dealer):
                    start(states[game])
            elif actions[game] != WAIT:
                rewards[game], illegal[game] = step(states[game], actions[game])
            _show(states, game, views)
        first, last = next_slice(work, last - first)


@kernel
def first_refused(states: Array, actions: Array, lowest: int, must_be_legal: bool) -> int:
    """The first game whose action is out of range, or else the first in play with a masked one."""
    any_outside = False
    for game in range(len(states)):  # with no early return, so it runs several times as fast
        any_outside |= (actions[game] < lowest) | (actions[game] > turn_action(states[game]))
    for game in range(len(states) if any_outside else 0):
        if not lowest <= actions[game] <= turn_action(states[game]):
            return game
    for game in range(len(states) if must_be_legal else 0):
        moves = states[game].end == PLAYING and actions[game] != WAIT
        if moves and not is_legal(states[game], actions[game]):
            return game
    return -1


@kernel
def convert(work: Work, source: Array, target: Array) -> None:
    """Faster than NumPy's `astype`, and it runs on every thread."""
    first, last = next_slice(work, 0)
    while first < last:
        numbers, converted = source[first:last], target[first:last]
        for index in range(len(numbers)):
            converted[index] = numbers[index]
        first, last = next_slice(work, last - first)
