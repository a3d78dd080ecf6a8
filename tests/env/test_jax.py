"""The JAX door gives the very games of the vector env."""

import os

import gymnasium as gym
import numpy as np
import pytest

from helpers import python, shuffled
from kabale_env import Position, Positions
from kabale_env.simulation import StepCounter
from reference import NAMES

jax = pytest.importorskip("jax")
from kabale_env.jax import Params, make  # noqa: E402


def keys(seeds):
    return jax.vmap(jax.random.key)(np.asarray(seeds))


@pytest.mark.parametrize("task", ["KlondikeDraw3", "VegasDraw1", "Kabale"])
def test_it_agrees_with_the_vector_env_step_for_step(task):
    env, rng = make(task, stall_limit=12), np.random.default_rng(0)
    envs = gym.make_vec(f"kabale_env:{task}-v0", 16, autoreset_mode="Disabled", stall_limit=12)
    expected, info = envs.reset(seed=5)
    observations, states = jax.vmap(env.reset)(keys(range(5, 21)))
    step, ended = jax.jit(jax.vmap(env.step)), 0
    for seed in range(100, 2500, 16):
        np.testing.assert_array_equal(observations, expected, strict=True)
        np.testing.assert_array_equal(states.action_mask, info["action_mask"])
        actions = (rng.random(states.action_mask.shape) + 0.1 * states.action_mask).argmax(axis=1)
        observations, states, rewards, done, figures = step(
            keys(range(seed, seed + 16)), states, actions
        )
        expected, paid, is_over, _, info = envs.step(actions)
        np.testing.assert_equal(
            (np.asarray(rewards), np.asarray(done)), (paid.astype("f"), is_over)
        )
        for name, values in figures.items():
            np.testing.assert_array_equal(values, info[name])
        if is_over.any():
            expected, info = envs.reset(seed=seed, options={"reset_mask": is_over})
            ended += is_over.sum()
    assert ended > 16


def test_it_runs_under_scan_and_nested_vmaps_as_it_does_alone():
    env = make("KabaleDraw3")

    def episode(key):
        def step(state, key):
            _, state, reward, *_ = env.step(key, state, state.action_mask.argmax(), None)
            return state, reward

        return jax.lax.scan(step, env.reset(key)[1], jax.random.split(key, 80))[1]

    nested = jax.jit(jax.vmap(jax.vmap(episode)))(keys(range(6)).reshape(2, 3))
    np.testing.assert_array_equal(nested[1, 1], episode(jax.random.PRNGKey(4)))
    assert len({row.tobytes() for row in np.asarray(nested).reshape(6, -1)}) == 6
    assert (env.action_space().n, env.observation_space().shape) == (53, (281,))
    with pytest.raises(ValueError, match="fixes draw=3"):
        make("KabaleDraw3", draw=1)


@pytest.mark.parametrize("task", ["KlondikeDraw3", "VegasDraw3", "Kabale"])
def test_sample_chances_and_shows_are_those_of_positions(task):
    env, rng = make(task), np.random.default_rng(0)
    observations = jax.vmap(env.reset)(keys(range(8)))[0]
    states = jax.jit(jax.vmap(env.sample))(keys(range(8)), observations)
    many = Positions.of(Positions.sample(task, observations[n], seed=n) for n in range(8))
    chances_of, step = jax.jit(jax.vmap(env.chances)), jax.jit(jax.vmap(env.step))
    np.testing.assert_array_equal(jax.vmap(env.get_obs)(states), observations)
    steered = 0
    while not many.end.any():
        actions = (rng.random(many.masks.shape) * many.masks).argmax(axis=1)
        chances = many.chances(actions)
        np.testing.assert_array_equal(chances_of(states, actions), chances.astype("f"), strict=True)
        is_steered = chances.any(axis=1) & (rng.random(8) < 0.7)
        shows = np.where(is_steered, (rng.random(chances.shape) * chances).argmax(axis=1), -1)
        observations, states, _, done, _ = step(keys(range(8)), states, actions, shows=shows)
        expected, _, is_over, *_ = many.step(actions, shows=shows)
        np.testing.assert_array_equal(done, is_over)
        np.testing.assert_array_equal(np.asarray(observations)[~is_over], expected[~is_over])
        steered += is_steered.sum()
    assert steered


def test_reset_plays_a_given_deal():
    env, lines = make("klondike", open_cards=True), [shuffled(0), shuffled(1)]
    deals = np.array([[NAMES.index(name) for name in line.split()] for line in lines])
    expected = [Position("klondike", line, open_cards=True).observation for line in lines]
    np.testing.assert_array_equal(
        jax.jit(jax.vmap(env.reset))(keys([0, 0]), deal=deals)[0], expected
    )
    np.testing.assert_array_equal(env.reset(jax.random.key(0), deal=lines[1])[0], expected[1])


def test_a_batch_without_vmap_is_refused_by_that_name():
    env, key, both = make("klondike"), jax.random.key(0), keys([0, 1])
    observation, state = env.reset(key)
    observations, states = jax.vmap(env.reset)(both)
    for call in (
        lambda: env.reset(both),
        lambda: jax.jit(env.reset)(jax.random.key_data(both)),
        lambda: env.reset(key, deal=np.tile(np.arange(52), (2, 1))),
        lambda: env.step(both, state, 156),
        lambda: env.step(key, states, 156),
        lambda: env.step(key, state, np.array([156, 156])),
        lambda: env.step(key, state, 156, shows=np.array([-1, -1])),
        lambda: jax.vmap(env.step, (0, None, 0))(both, states, np.array([156, 156])),
        lambda: env.sample(both, observation),
        lambda: env.sample(key, observations),
        lambda: env.chances(states, 156),
        lambda: env.get_obs(states),
    ):
        with pytest.raises(ValueError, match="vmap"):
            call()


def test_other_bad_input_is_refused():
    env, key = make("klondike"), jax.random.key(0)
    observation, state = env.reset(key)
    face_up = env.chances(state, 156).argmin()
    zeros = jax.tree.map(np.zeros_like, state)
    for call, message in (
        (lambda: env.step(key, make("kabale").reset(key)[1], 0), "a state of klondike"),
        (lambda: env.step(key, observation, 0), "a state of klondike"),
        (lambda: env.step(key, make("klondike", passes=2).reset(key)[1], 0), "passes=None"),
        (lambda: env.step(key, zeros, 0), "draw=3"),
        (lambda: env.step(key, state, 157), "from 0 to 156"),
        (lambda: env.chances(state, -1), "from 0 to 156"),
        (lambda: env.step(key, state, 1.0), "whole numbers"),
        (lambda: env.step(key, state, 156, shows=face_up), "cannot show"),
        (lambda: env.step(key, state, 156, Params(10)), "time limit"),
        (lambda: env.reset(key, deal=np.zeros(52, int)), "each card from 0 to 51 once"),
        (lambda: env.sample(key, observation / 2), "scale"),
        (lambda: make("klondike", draw=1).sample(key, observation), "draw=1"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(Exception, match="cannot show"):  # its class depends on JAX's version
        jax.block_until_ready(jax.jit(env.step)(key, state, 156, shows=face_up))


def test_it_has_the_names_spaces_and_params_of_gymnax():
    env, key = make("KlondikeDraw3"), jax.random.key(0)
    params = env.default_params
    assert (env.name, env.num_actions, make("kabale").name) == (
        "KlondikeDraw3-v0",
        157,
        "Kabale-v0",
    )
    observation, state = jax.jit(env.reset)(key, params)
    box, actions = env.observation_space(params), env.action_space(params)
    assert box.contains(observation)
    assert box.contains(box.sample(key))
    assert not box.contains(observation - 9)
    drawn = jax.vmap(actions.sample)(keys(range(3000)))
    assert set(drawn.tolist()) == set(range(157))
    assert not actions.contains(drawn.max() + 1)
    jax.jit(env.step)(key, state, drawn[0], params)
    assert params.max_steps_in_episode == 10_400


@pytest.mark.parametrize(("training", "of_dealt_games"), [(False, 4), (True, 0)])
def test_a_training_runs_own_games_are_no_simulation(training, of_dealt_games):
    env, four, turns = make("klondike"), keys(range(4)), np.full(4, 156)
    observations, dealt = jax.vmap(env.reset)(four)
    sampled, step = jax.vmap(env.sample)(four, observations), jax.jit(jax.vmap(env.step))
    for states, shows, expected in (
        (dealt, None, of_dealt_games),
        (sampled, None, 4),
        (dealt, np.full(4, -1), 4),
    ):
        with StepCounter(training=training) as counter:
            jax.block_until_ready(step(four, states, turns, shows=shows))
        assert counter.steps == expected


ON_ONE_CORE = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, kabale_env.jax
env = kabale_env.jax.make("KlondikeDraw3")
keys = jax.random.split(jax.random.key(0), 4096)
for transform, shape in ((jax.jit, (4096,)), (jax.pmap, (2, 2048))):
    states = transform(jax.vmap(env.reset))(keys.reshape(shape))[1]
    step = transform(jax.vmap(env.step))
    for _ in range(100):
        states = step(keys.reshape(shape), states, states.action_mask.argmax(axis=-1))[1]
    print(hash(tuple(states.game.sum(axis=-1).ravel().tolist())))
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs to choose its core")
def test_a_large_batch_does_not_hang_on_one_core():
    two_devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    result = python(ON_ONE_CORE, env=os.environ | two_devices)
    assert result.returncode == 0, result.stderr
    under_jit, under_pmap = result.stdout.split()
    assert under_jit == under_pmap
