"""An actor-critic in plain JAX, with the whole rollout under jit: pip install '.[jax]'"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

import kabale_env.jax
from kabale_training import TrainingRun

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=1_966_080)
parser.add_argument("--games", type=int, help="to score, if not all of the task's")
args = parser.parse_args()
ENVS, LENGTH, GAMMA = 256, 8, 0.9
run = TrainingRun("KlondikeDraw3", f"runs/jax/seed-{args.seed}", seed=args.seed, budget=args.steps)
env = kabale_env.jax.make("KlondikeDraw3", stall_limit=12)
scale = env.observation_space().high
start, update, weights_in = optimizers.adam(1e-3)


def network(weights, observations, masks):
    """Logits and values."""
    hidden = jax.nn.relu(jax.nn.standardize(observations / scale @ weights["in"]))
    outputs = hidden @ weights["out"] + weights["bias"]
    return jnp.where(masks, outputs[..., 1:], -1e8), outputs[..., 0]


def loss(weights, observations, masks, actions, returns):
    logits, values = network(weights, observations, masks)
    taken = jnp.take_along_axis(jax.nn.log_softmax(logits), actions[..., None], -1)[..., 0]
    return ((returns - values) ** 2 - jax.lax.stop_gradient(returns - values) * taken).mean()


@jax.jit
def learn(number, optimizer, games, key):
    weights = weights_in(optimizer)

    def step(games, key):
        (observations, states), (key, dealing) = games, jax.random.split(key)
        actions = jax.random.categorical(key, network(weights, observations, states.action_mask)[0])
        keys = jax.random.split(dealing, ENVS)
        *games, rewards, done, _ = jax.vmap(env.step)(keys, states, actions)
        return tuple(games), ((observations, states.action_mask, actions), (10 * rewards, done))

    def discount(later, outcome):
        return (outcome[0] + GAMMA * ~outcome[1] * later,) * 2

    games, (seen, outcomes) = jax.lax.scan(step, games, jax.random.split(key, LENGTH))
    last = network(weights, games[0], games[1].action_mask)[1]
    returns = jax.lax.scan(discount, last, outcomes, reverse=True)[1]
    return update(number, jax.grad(loss)(weights, *seen, returns), optimizer), games


class Player:
    def __init__(self, optimizer):
        self.weights = jax.device_get(weights_in(optimizer))

    def reset_batch(self, seeds):
        """It remembers nothing."""

    def act_batch(self, observations, masks, games):
        room = ((0, 500 - len(games)), (0, 0))  # one shape, so that JAX compiles once
        padded = (np.pad(part, room) for part in (observations, masks))
        return np.asarray(jax.jit(network)(self.weights, *padded)[0])[: len(games)].argmax(axis=1)


key, first, dealing = jax.random.split(jax.random.key(args.seed), 3)
weights = {"in": 0.1 * jax.random.normal(first, (282, 64)), "out": jnp.zeros((64, 158))}
optimizer = start(weights | {"bias": jnp.zeros(158)})
games = jax.vmap(env.reset)(jax.random.split(dealing, ENVS))
for number in range(run.budget // (ENVS * LENGTH)):
    optimizer, games = learn(number, optimizer, games, jax.random.fold_in(key, number))
    run.steps += ENVS * LENGTH  # a compiled rollout cannot count them itself
    if run.validation_is_due:
        print(run.validate(Player(optimizer)))
print(run.score(Player(optimizer), games=args.games))
