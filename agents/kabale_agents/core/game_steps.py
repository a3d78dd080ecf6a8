"""The compiled part of playing one game: all that happens between two of the agent's answers.

In both kernels `states` holds the game, `total` the sum of its rewards, and `log` the numbers of
an `ActionLog`. `observations[0]` and `masks[0]` are kept at what the game shows.
"""

from kabale_agents.core.direct_steps import next_step, step_towards
from kabale_env.engine.flow import step, write_mask
from kabale_env.engine.observation import observe
from kabale_env.engine.state import PLAYING
from kabale_env.jit import Array, compiled, kernel

NOT_ASKED = -2  # in place of an answer, before the agent's first decision
OVER = -6  # beside the adapter's own codes


@compiled
def _play(
    action: int, states: Array, total: Array, log: Array, observations: Array, masks: Array
) -> bool:
    state = states[0]
    log[1 + log[0]] = action
    log[0] += 1
    reward, _ = step(state, action)
    total[0] += reward
    observe(state, observations[0])
    write_mask(state, masks[0])
    return bool(state.end != PLAYING)


@kernel
def play_action(
    action: int, states: Array, total: Array, log: Array, observations: Array, masks: Array
) -> bool:
    """Returns whether the game is over."""
    return _play(action, states, total, log, observations, masks)


@kernel
def play_until_asked(
    aim: int,
    states: Array,
    total: Array,
    log: Array,
    observations: Array,
    masks: Array,
    memories: Array,
    shown_states: Array,
) -> int:
    """Play the agent's direct move, and then all that the adapter plays by itself.

    Returns OVER, GIVE_UP or one of the codes of `next_step`. With ASK, `observations[1]` and
    `masks[1]` are for the agent.
    """
    memory = memories[0]
    has_answer = aim != NOT_ASKED
    while True:
        if has_answer:
            action = step_towards(aim, masks[0], memory)
        else:
            action = next_step(
                observations[0], masks[0], memory, shown_states, observations[1], masks[1]
            )
        if action < 0:
            return action
        if _play(action, states, total, log, observations, masks):
            return OVER
        has_answer = False
