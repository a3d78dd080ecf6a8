"""The warning about a policy that ignores the mask."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecMonitor

from helpers import env_id, make
from kabale_env.sb3 import PatienceVecEnv

pytestmark = pytest.mark.filterwarnings("error")
TURN = 156
MASKED = 3 * 12 + 2  # a king has no second parent


def stepper(interface):
    """A function that plays one action in a new env, or in the first of its two games."""
    if interface == "single":
        env = make("klondike", stall_limit=4)
        env.reset(seed=0)
        return lambda action: env.step(action)[2] and env.reset()
    if interface == "sb3":
        env = PatienceVecEnv("klondike", 2, stall_limit=4)
    else:
        env = gym.make_vec(env_id("klondike"), 2, autoreset_mode=interface, stall_limit=4)
    env.reset()
    return lambda action: env.step(np.array([action, TURN]))


@pytest.mark.parametrize("interface", ["single", "NextStep", "SameStep", "sb3"])
def test_it_warns_once_of_a_stall_on_masked_actions_alone(interface):
    step = stepper(interface)
    for action in (TURN, MASKED, MASKED, MASKED):  # a stall, but with one legal action
        step(action)
    step = stepper(interface)
    for _ in range(3):
        step(MASKED)
    with pytest.warns(UserWarning, match="4 masked actions in a row") as caught:
        step(MASKED)
    assert len(caught) == 1
    for _ in range(12):
        step(MASKED)


@pytest.mark.parametrize(
    "new_env",
    [lambda: Monitor(make("klondike")), lambda: VecMonitor(PatienceVecEnv("klondike", 2))],
)
def test_sb3s_own_evaluation_warns_and_the_masked_one_does_not(new_env):
    env = new_env()
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, seed=0, device="cpu")
    evaluate_with_masks(model, env, n_eval_episodes=2)
    with pytest.warns(UserWarning, match="sb3_contrib") as caught:
        evaluate_policy(model, env, n_eval_episodes=4)
    assert len(caught) == 1
