"""The engine's entry points. Callers validate first: nothing here checks an index."""

from kabale_env.engine.cards import CARDS, NO_CARD, CardSet, holds, without_lowest
from kabale_env.engine.chance import card_to_show, hidden_cards, make_show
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
from kabale_env.engine.state import PLAYING, WON, State
from kabale_env.jit import Array, compiled, inlined, kernel
from kabale_env.jit.instructions import count_of, lowest_of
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
def replay_one(
    states: Array, actions: Array, total: float, must_be_legal: bool
) -> tuple[int, float]:
    """Play the actions up to the first that cannot be played.

    Returns how many were played, and `total` plus their rewards.
    """
    state = states[0]
    for index in range(len(actions)):
        action = actions[index]
        if state.end != PLAYING or not 0 <= action <= turn_action(state):
            return index, total
        if must_be_legal and not is_legal(state, action):
            return index, total
        reward, _ = step(state, action)
        total += reward
    return len(actions), total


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
    seeds: Array,
    keyed: bool,
    echo: Array,
    as_numbers: tuple[Array, Array],
) -> int:
    """Rebuild equally many states from each observation. Returns the first impossible one, or -1.

    Each observation has a seed. With `keyed`, different observations get independent shuffles even
    from equal seeds.
    `echo` is room for what the rebuilt cards show, which must be the observation again.
    `as_numbers` holds flat views of the observations and the echo, to compare them.
    """
    given, echoed = as_numbers
    count = len(states) // len(observations)
    for index in range(len(observations)):
        first = layout_key(observations[index]) if keyed else 0
        for sample in range(count):
            state = states[index * count + sample]
            generator = seeded(SAMPLING, seeds[index], first + sample)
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


@compiled
def _acts(state: State, action: int) -> bool:
    return state.end == PLAYING and action != WAIT


@kernel
def first_refused(states: Array, actions: Array, lowest: int, must_be_legal: bool) -> int:
    """The first game whose action is out of range, or else the first in play with a masked one."""
    any_outside = False
    for game in range(len(states)):  # with no early return, so it runs several times as fast
        any_outside |= (actions[game] < lowest) | (actions[game] > turn_action(states[game]))
    if any_outside:
        for game in range(len(states)):
            if not lowest <= actions[game] <= turn_action(states[game]):
                return game
    if must_be_legal:
        for game in range(len(states)):
            if _acts(states[game], actions[game]) and not is_legal(states[game], actions[game]):
                return game
    return -1


@compiled
def _possible_cards(state: State, action: int) -> CardSet:
    """The cards that the action may turn up, for all that the player knows."""
    if _acts(state, action) and is_legal(state, action) and card_to_show(state, action) != NO_CARD:
        return hidden_cards(state)
    return 0


@kernel
def write_chances(states: Array, actions: Array, chances: Array) -> None:
    """Write each possible card's chance of showing. `chances` must come in as zeros."""
    for game in range(len(states)):
        cards = _possible_cards(states[game], actions[game])
        count = count_of(cards)
        while cards:
            chances[game, lowest_of(cards)] = 1 / count
            cards = without_lowest(cards)


@kernel
def make_many_show(states: Array, actions: Array, cards: Array) -> int:
    """Make each action show its card, unless that is NO_CARD. Returns -1 once that is done.

    If a card cannot show, it changes nothing and returns the first such game.
    """
    for game in range(len(states)):
        card = cards[game]
        if card != NO_CARD:
            possible = _possible_cards(states[game], actions[game])
            if not (0 <= card < CARDS and holds(possible, card)):
                return game
    for game in range(len(states)):
        if cards[game] != NO_CARD:
            make_show(states[game], actions[game], cards[game])
    return -1


@kernel
def convert(work: Work, source: Array, target: Array) -> None:
    """Faster than NumPy's `astype`, and it runs on every thread."""
    first, last = next_slice(work, 0)
    while first < last:
        numbers = source[first:last]
        converted = target[first:last]
        for index in range(len(numbers)):
            converted[index] = numbers[index]
        first, last = next_slice(work, last - first)
