"""The JAX env under gymnax's own wrappers. `.ci/run` runs this with two versions of gymnax."""

import numpy as np
import pytest

pytest.importorskip("gymnax")
import jax
from gymnax.environments import environment, spaces
from gymnax.wrappers import FlattenObservationWrapper, LogWrapper
from gymnax.wrappers.gym import GymnaxToGymWrapper

from kabale_env.jax import make

HAS_SIX_VALUES = hasattr(environment.Environment, "is_truncated")
needs_five_values = pytest.mark.skipif(HAS_SIX_VALUES, reason="needs gymnax before 1.0")


def rollout(env, params, game_of, steps=60):
    """The results of each step of eight games, with the first legal action each time."""

    def play(key):
        def step(state, key):
            action = game_of(state).action_mask.argmax()
            observation, state, *results = env.step(key, state, action, params)
            return state, (observation, *results)

        return jax.lax.scan(step, env.reset(key, params)[1], jax.random.split(key, steps))[1]

    return jax.device_get(jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(0), 8)))


@pytest.mark.parametrize(
    "adapted", [pytest.param(lambda env: env, marks=needs_five_values), lambda env: env.as_gymnax()]
)
def test_the_wrappers_log_its_episodes(adapted):
    env = LogWrapper(FlattenObservationWrapper(adapted(make("KlondikeDraw3", stall_limit=3))))
    params, key = env.default_params, jax.random.key(0)
    assert (env.name, env.num_actions) == ("KlondikeDraw3-v0", 157)
    assert env.observation_space(params).shape == (282,)
    assert isinstance(env.action_space(params), spaces.Discrete)
    assert env.action_space(params).contains(env.action_space(params).sample(key))
    observations, rewards, done, *_, info = rollout(env, params, lambda state: state.env_state)
    assert env.observation_space(params).contains(observations)
    np.testing.assert_array_equal(done, info["end"] != 0)
    assert done.any(axis=1).sum() > 4
    for game in np.flatnonzero(done.any(axis=1)):
        last = done[game].argmax()
        assert info["returned_episode_lengths"][game, last] == last + 1
        logged = info["returned_episode_returns"][game, last]
        assert logged == pytest.approx(rewards[game, : last + 1].sum())


def test_as_gymnax_is_the_same_game():
    plain, key = make("kabale", stall_limit=4), jax.random.key(3)
    env = plain.as_gymnax()
    assert isinstance(env, environment.Environment)
    params = env.default_params
    (_, state), (_, expected_state) = env.reset(key), plain.reset(key)
    while True:
        action = state.action_mask.argmax()
        before = state
        observation, state, reward, done, *_, info = env.step(key, state, action)
        expected, expected_state, paid, is_over, _ = plain.step(key, expected_state, action)
        assert (reward, done) == (paid, is_over)
        np.testing.assert_array_equal(env.get_obs(state), observation)
        if done:
            break
        np.testing.assert_array_equal(observation, expected)
    last_observation, last_state, *_ = env.step_env(key, before, action, params)
    assert (env.discount(before, params), env.discount(last_state, params)) == (1, 0)
    assert state.time == 0
    if HAS_SIX_VALUES:
        np.testing.assert_array_equal(info["final_observation"], last_observation)


def test_as_gymnax_obeys_a_time_limit():
    env = make("klondike").as_gymnax()
    params = env.default_params.replace(max_steps_in_episode=5)
    *_, is_cut_off, _ = rollout(env, params, lambda state: state, steps=10)
    np.testing.assert_array_equal(is_cut_off, np.tile(np.arange(1, 11) % 5 == 0, (8, 1)))


def test_gymnax_can_turn_it_into_a_gymnasium_env():
    env = GymnaxToGymWrapper(make("klondike").as_gymnax())
    env.reset(seed=0)
    assert env.observation_space.contains(np.asarray(env.step(156)[0]))
