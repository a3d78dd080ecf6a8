"""The JAX door gives the very games of the vector env."""

import gymnasium as gym
import numpy as np
import pytest

jax = pytest.importorskip("jax")
from kabale_env.jax import make  # noqa: E402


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
