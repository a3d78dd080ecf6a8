"""Stochastic MuZero's search from mctx, on the JAX env's exact model: pip install ".[jax]" mctx

The prior and the value are short rules of thumb. A learner would put its networks in their place.
"""

import argparse
from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np

import kabale_env.jax
from kabale_training import benchmark

env = kabale_env.jax.make("KlondikeDraw3")

# mctx works on every branch of every node, so a narrow tree is much quicker. A decision branches
# into the prior's best moves, and a chance node into the cards that can still be face down.
MOVES = 6
OUTCOMES = 21
NEVER = -1e9  # the logit of a branch that does not exist
DISCOUNT = 0.95
BATCH = 64  # games in each call; it has one shape, so that JAX compiles it once

# docs/klondike.md has the layout of the observation and the actions.
STOCK_PLACE = 104
PILE = 156
HEIGHT = 208
PILE_FACE_DOWN = 267
CARD_MOVES = np.arange(156)
CARD, TARGET = np.divmod(CARD_MOVES, 3)


def judge(observation, mask):
    """The prior's best moves, their logits, and the position's value in face-down cards."""
    pile = observation[PILE + CARD].astype(int)
    face_down = jnp.where(pile > 0, observation[PILE_FACE_DOWN + pile - 1], 0)
    turns_up = (face_down > 0) & (observation[HEIGHT + CARD] == face_down + 1)
    from_stock = observation[STOCK_PLACE + CARD] > 0
    is_legal = mask[CARD_MOVES]

    logits = turns_up * (2 + 0.2 * face_down) + (TARGET == 0) + 0.5 * from_stock
    logits -= 1e-4 * CARD_MOVES  # breaks ties, which mctx would break at random
    logits, moves = jax.lax.top_k(jnp.where(is_legal, logits, NEVER), MOVES)
    value = 0.8 * jnp.any(is_legal & turns_up) + 0.3 * jnp.sqrt(jnp.sum(is_legal & from_stock))
    return moves, logits, value


def decide(params, key, branch, position):
    """From a position and a move to the afterstate, with the cards that may turn up there."""
    state, moves, value = position
    action = moves[branch.clip(max=MOVES - 1)]  # mctx calls this at chance nodes too
    cards = jnp.flatnonzero(env.chances(state, action), size=OUTCOMES, fill_value=-1)
    # The cards are equally likely. If none turns up, the one outcome is -1.
    logits = jnp.where(cards >= 0, 0.0, NEVER).at[0].set(0.0)
    value = jnp.where(cards[0] >= 0, 1.8, value)
    output = mctx.DecisionRecurrentFnOutput(chance_logits=logits, afterstate_value=value)
    return output, (state, action, cards)


def turn_up(params, key, branch, afterstate):
    """From an afterstate and a card to the next position."""
    state, action, cards = afterstate
    card = cards[branch.clip(min=0)]  # mctx calls this at decision nodes too
    observation, state, reward, done, _ = env.step(key, state, action, shows=card)
    moves, logits, value = judge(observation, state.action_mask)
    output = mctx.ChanceRecurrentFnOutput(
        action_logits=logits,
        value=value,
        reward=(card >= 0) + 4 * reward,  # a card that turns up counts far more than one played
        discount=jnp.where(done, 0.0, DISCOUNT),
    )
    return output, (state, moves, value)


@partial(jax.jit, static_argnames="simulations")
def search(observations, masks, simulations):
    moves, logits, values = jax.vmap(judge)(observations, masks)
    if simulations == 0:
        return moves[:, 0]
    # No choice depends on this key: `shows` names every card that turns up in the tree.
    key = jax.random.key(0, impl="unsafe_rbg")  # the quickest kind on a CPU
    states = jax.vmap(env.sample, in_axes=(None, 0))(key, observations)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=(states, moves, values))
    output = mctx.stochastic_muzero_policy(
        params=None,
        rng_key=key,
        root=root,
        decision_recurrent_fn=jax.vmap(decide, in_axes=(None, None, 0, 0)),
        chance_recurrent_fn=jax.vmap(turn_up, in_axes=(None, None, 0, 0)),
        num_simulations=simulations,
        invalid_actions=logits == NEVER,
        dirichlet_fraction=0.0,
        pb_c_init=4.0,
    )
    most_visited = output.action_weights.argmax(axis=1)
    return moves[jnp.arange(len(moves)), most_visited]


class Planner:
    def __init__(self, simulations):
        self.simulations = simulations

    def reset_batch(self, seeds):
        """It remembers nothing."""

    def act_batch(self, observations, masks, games):
        actions = masks.argmax(axis=1)
        choosing = np.flatnonzero(masks.sum(axis=1) > 1)
        for first in range(0, len(choosing), BATCH):
            rows = np.resize(choosing[first : first + BATCH], BATCH)  # repeats fill the last one
            actions[rows] = search(observations[rows], masks[rows], self.simulations)
        return actions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--simulations", type=int, nargs="+", default=[4, 16, 64], help="a move")
    args = parser.parse_args()
    agents = {"prior": Planner(0)} | {f"mctx-{n}": Planner(n) for n in args.simulations}
    print(benchmark("KlondikeDraw3", agents, games=args.games, baseline="prior", jobs=0))
