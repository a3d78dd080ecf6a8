"""The vector envs, against Gymnasium's and Stable-Baselines3's own loops over the single env."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from helpers import GAMES, env_id, make, shuffled, wander
from kabale_env.sb3 import PatienceVecEnv

pytestmark = pytest.mark.filterwarnings("error")
SIZE = 7


def mostly_legal(masks, rng):
    return (rng.random(masks.shape) * (masks + 0.05)).argmax(axis=1)


def options_with(game, source):
    """For short games that begin from shuffles, from given deals or from given positions."""
    sources = {
        "deals": [shuffled(n) for n in range(4)],
        "starts": [wander(game, n, n, stall_limit=6)[0] for n in range(4)],
    }
    return {"stall_limit": 6} | ({source: sources[source]} if source else {})


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(("threads", "source"), [(1, None), (3, "deals"), (2, "starts")])
def test_the_native_vector_env_matches_the_synchronous_one(game, mode, threads, source):
    options = options_with(game, source) | {"threads": threads}
    native = gym.make_vec(env_id(game), SIZE, autoreset_mode=mode, **options)
    del options["threads"]
    plain = gym.make_vec(env_id(game), SIZE, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    found, expected = native.reset(seed=11), plain.reset(seed=11)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(150):
        np.testing.assert_equal(
            found[-1].pop("final_obs", np.empty(0)).tolist(),
            expected[-1].pop("final_obs", np.empty(0)).tolist(),
        )
        np.testing.assert_equal(found, expected)
        if len(found) == 5 and found[2].any():
            endings += 1
            if mode is AutoresetMode.DISABLED:
                reset = {"reset_mask": found[2]}
                np.testing.assert_equal(
                    native.reset(options=reset)[0], plain.reset(options=dict(reset))[0]
                )
                assert "reset_mask" in reset
        actions = mostly_legal(native.action_masks(), rng)
        found, expected = native.step(actions), plain.step(actions)
    assert endings > 10


def test_a_large_batch_is_the_same_on_any_number_of_threads():
    results = []
    for threads in (1, 2, 5):
        env, rng = (
            gym.make_vec(env_id("kabale"), 5000, threads=threads, stall_limit=4),
            np.random.default_rng(0),
        )
        _, info = env.reset(seed=0)
        results.append([])
        for _ in range(20):
            *step, info = env.step(mostly_legal(info["action_mask"], rng))
            results[-1].append(step)
    np.testing.assert_equal(results[1:], results[:2])


def test_seeds_and_deals_can_be_given_one_each():
    env, single = gym.make_vec(env_id("klondike"), 2), make("klondike")
    np.testing.assert_equal(env.reset(seed=[None, 9])[0][1], single.reset(seed=9)[0])
    found = env.reset(options={"deal": [shuffled(1), shuffled(2)]})[0][1]
    np.testing.assert_equal(found, single.reset(options={"deal": shuffled(2)})[0])
    with pytest.raises(ValueError, match="list of 2"):
        env.reset(seed=[1, 2, 3])


@pytest.mark.parametrize("actions", [[0, 157], [-1, 0], [0], [0.0, 1.0], [[0, 1]]], ids=str)
def test_bad_actions_are_refused(actions):
    env = gym.make_vec(env_id("klondike"), 2)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        env.step(actions)


def test_stepping_needs_a_reset():
    with pytest.raises(RuntimeError, match="reset"):
        gym.make_vec(env_id("klondike"), 2).step([0, 0])


def test_illegal_raise_steps_no_game_and_spares_the_step_after_an_ending():
    env = gym.make_vec(env_id("klondike"), 2, illegal="raise", stall_limit=1)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="env 1"):
        env.step([156, 155])
    assert env.step([156, 156])[2].all()
    assert not env.step([155, 155])[-1]["illegal"].any()


def test_a_vector_env_renders_a_frame_for_each_game():
    env = gym.make_vec(env_id("kabale"), 3, render_mode="rgb_array")
    env.reset(seed=0)
    assert [frame.shape[2] for frame in env.render()] == [3, 3, 3]


@pytest.mark.parametrize("game", GAMES)
def test_sb3_check_env(game):
    check_env(make(game), skip_render_check=False)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("source", [None, "starts"])
def test_the_native_vec_env_matches_the_dummy_one(game, source):
    options = options_with(game, source)
    native = PatienceVecEnv(game, SIZE, **options)
    plain = DummyVecEnv([lambda: make(game, **options)] * SIZE)
    for env in (native, plain):
        env.seed(11)
        env.set_options([{"deal": shuffled(0)}, *[{}] * (SIZE - 1)])
    np.testing.assert_equal(native.reset(), plain.reset())
    rng, found, expected = np.random.default_rng(0), [], []
    for _ in range(100):
        masks = np.stack(native.env_method("action_masks"))
        np.testing.assert_equal(masks, np.stack(plain.env_method("action_masks")))
        actions = mostly_legal(masks, rng)
        found.append(native.step(actions))
        expected.append(plain.step(actions))
        for info in found[-1][-1] + expected[-1][-1]:
            assert not info.pop("TimeLimit.truncated", False)
    np.testing.assert_equal(found, expected)  # compared last, so a reused buffer would show
    assert sum(step[2].sum() for step in found) > 10
    np.testing.assert_equal(native.reset(), plain.reset())  # seeds and options apply once


def test_the_vec_env_answers_sb3s_questions():
    env = PatienceVecEnv("klondike", 2, render_mode="rgb_array")
    env.reset()
    assert env.has_attr("action_masks")
    assert not env.has_attr("colour")
    assert env.get_attr("render_mode", 1) == ["rgb_array"]
    assert env.env_is_wrapped(Monitor) == [False, False]
    assert env.render().ndim == 3
    with pytest.raises(AttributeError):
        env.env_method("fly")
