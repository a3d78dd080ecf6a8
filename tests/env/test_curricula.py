"""The calls by which curricula change a vector env, against the libraries' own vector envs."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from helpers import env_id, make, shuffled, wander
from kabale_env.sb3 import PatienceVecEnv

assert_equal = np.testing.assert_equal
DEALS = [shuffled(0), shuffled(1)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("draw", 1),
        ("passes", (2, 2)),
        ("deals", [DEALS, DEALS]),
        ("deals", None),
        ("starts", [None, None]),
    ],
)
def test_set_attr_get_attr_and_call_are_gymnasiums(name, values):
    found = []
    for mode in ("vector_entry_point", "sync"):
        envs = gym.make_vec(env_id("klondike"), 2, mode, deals=DEALS[:1], render_mode="ansi")
        envs.set_attr(name, values)
        observations = envs.reset(seed=3)[0]
        calls = [envs.call(method) for method in ("action_masks", "render", "draw")]
        deals = [position.deal for position in envs.call("snapshot")]
        found.append((observations, envs.get_attr(name), calls, deals))
    assert_equal(*found)


def test_a_plain_list_of_deals_or_starts_is_one_value():
    envs = gym.make_vec(env_id("klondike"), 2)
    envs.set_attr("deals", DEALS)
    assert envs.deals == DEALS
    envs.set_attr("deals", None)
    envs.set_attr("starts", [wander("klondike", seed, 5)[0] for seed in range(3)])
    assert len(envs.starts) == 3


def test_the_games_of_a_vector_env_cannot_differ():
    envs = gym.make_vec(env_id("klondike"), 2)
    for name, values, message in (
        ("draw", [1, 3], "share draw"),
        ("draw", [1], "2 equal ones"),
        ("deals", [DEALS[:1], DEALS[1:]], "share deals"),
        ("draw", 2, "draw must be"),
        ("num_envs", 3, "fixed"),
    ):
        with pytest.raises(ValueError, match=message):
            envs.set_attr(name, values)
    assert (envs.draw, envs.deals) == (3, None)
    with pytest.raises(AttributeError):
        envs.get_attr("colour")


def test_the_wrapper_attr_methods_are_those_of_sb3s_own_vec_env():
    found = []
    for inner in (PatienceVecEnv("klondike", 2), DummyVecEnv([lambda: make("klondike")] * 2)):
        env = VecMonitor(inner)
        answers = [
            env.env_method("set_wrapper_attr", "draw", 1),
            env.env_method("set_wrapper_attr", name="deals", value=DEALS),
            env.env_method("set_wrapper_attr", "colour", "red", force=False),
            env.env_method("get_wrapper_attr", "draw", indices=1),
            env.env_method("has_wrapper_attr", "colour"),
        ]
        env.seed(3)
        found.append((answers, env.reset()))
    assert_equal(*found)
    with pytest.raises(ValueError, match="all or none"):
        PatienceVecEnv("klondike", 2).env_method("set_wrapper_attr", "draw", 1, indices=0)
