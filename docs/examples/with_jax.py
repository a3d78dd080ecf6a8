"""An actor-critic in plain JAX, with the whole rollout under jit. It needs the extra `jax`."""

import argparse
import math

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

ENVS = 256  # games side by side
LENGTH = 8  # steps of each game between two updates
GAMMA = 0.9
ENTROPY_WEIGHT = 0.03

run = TrainingRun("KlondikeDraw3", f"runs/jax/seed-{args.seed}", seed=args.seed, budget=args.steps)
env = kabale_env.jax.make("KlondikeDraw3", stall_limit=12)
scale = env.observation_space().high
# Inputs that are not centred let the network learn little more than a fixed order of the actions.
fresh_deals, _ = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), ENVS))
centre = fresh_deals.mean(axis=0)
start, update, weights_in = optimizers.adam(3e-3)


def network(weights, observations, masks):
    """Logits and values."""
    inputs = (observations - centre) / scale
    hidden = jax.nn.relu(jax.nn.standardize(inputs @ weights["in"]))
    outputs = hidden @ weights["out"] + weights["bias"]
    return jnp.where(masks, outputs[..., 1:], -1e8), outputs[..., 0]


def loss(weights, observations, masks, actions, returns):
    logits, values = network(weights, observations, masks)
    log_chances = jax.nn.log_softmax(logits)
    taken = jnp.take_along_axis(log_chances, actions[..., None], -1)[..., 0]
    entropy = -(jnp.exp(log_chances) * log_chances).sum(axis=-1)
    advantages = returns - values
    policy_gain = jax.lax.stop_gradient(advantages) * taken
    return (advantages**2 - policy_gain - ENTROPY_WEIGHT * entropy).mean()


@jax.jit
def learn(number, optimizer, games, key):
    weights = weights_in(optimizer)

    def step(games, key):
        observations, states = games
        choosing, dealing = jax.random.split(key)
        logits, _ = network(weights, observations, states.action_mask)
        actions = jax.random.categorical(choosing, logits)
        taken = (observations, states.action_mask, actions)
        keys = jax.random.split(dealing, ENVS)
        observations, states, rewards, done, _ = jax.vmap(env.step)(keys, states, actions)
        return (observations, states), (taken, (10 * rewards, done))

    def discount(later, outcome):
        rewards, done = outcome
        returns = rewards + GAMMA * ~done * later
        return returns, returns

    games, (taken, outcomes) = jax.lax.scan(step, games, jax.random.split(key, LENGTH))
    observations, states = games
    _, last_values = network(weights, observations, states.action_mask)
    _, returns = jax.lax.scan(discount, last_values, outcomes, reverse=True)
    gradients = jax.grad(loss)(weights, *taken, returns)
    return update(number, gradients, optimizer), games


class Player:
    def __init__(self, optimizer):
        self.weights = jax.device_get(weights_in(optimizer))

    def reset_batch(self, seeds):
        """It remembers nothing."""

    def act_batch(self, observations, masks, games):
        room = ((0, 500 - len(games)), (0, 0))  # one shape, so that JAX compiles once
        logits, _ = jax.jit(network)(self.weights, np.pad(observations, room), np.pad(masks, room))
        return np.asarray(logits)[: len(games)].argmax(axis=1)


key, first, dealing = jax.random.split(jax.random.key(args.seed), 3)
weights = {"in": 0.1 * jax.random.normal(first, (282, 64)), "out": jnp.zeros((64, 158))}
optimizer = start(weights | {"bias": jnp.zeros(158)})
games = jax.vmap(env.reset)(jax.random.split(dealing, ENVS))
for number in range(math.ceil(run.budget / (ENVS * LENGTH))):
    optimizer, games = learn(number, optimizer, games, jax.random.fold_in(key, number))
    run.steps += ENVS * LENGTH  # a compiled rollout cannot count them itself
    if run.validation_is_due:
        print(run.validate(Player(optimizer)))
print(run.score(Player(optimizer), games=args.games))
