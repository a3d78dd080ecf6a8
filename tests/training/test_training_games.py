"""What the training game adds to the env."""

import numpy as np
import pytest

from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import GAMES
from kabale_env.options import Options
from kabale_env.sb3 import PatienceVecEnv
from kabale_training.learning.ppo.games import TrainingGames

ONE_PASS = {"draw": 1, "passes": 1, "prune": True}
KLONDIKE = GAMES["klondike"]


def new_games(**options):
    return TrainingGames(KLONDIKE, Options(**ONE_PASS, **options), 50, 0, NO_CHOICES)


def test_the_training_games_are_the_public_ones_with_a_bonus():
    plain = PatienceVecEnv("kabale", 64, reward="win")
    games = TrainingGames(plain.game, plain.options, 64, 7, NO_CHOICES)
    games.turn_up_reward = 0.5
    plain.seed(7)
    observations, returns, ends = plain.reset(), np.zeros(64), set()
    for _ in range(1000):
        np.testing.assert_equal(games.view(), (observations, plain.action_masks()))
        actions = plain.action_masks().argmax(axis=1)
        observations, wins, dones, infos = plain.step(actions)
        rewards, ended, won = games.step(actions)
        np.testing.assert_equal((ended, won), (dones, wins > 0))
        returns += rewards
        for game in np.flatnonzero(dones):
            bonus = 0.5 * (1 - infos[game]["face_down"] / 12)
            assert returns[game] == pytest.approx(wins[game] + bonus)
            ends.add(infos[game]["is_success"])
        returns[dones] = 0
    assert ends == {True, False}


@pytest.mark.parametrize(("reward", "may_stop"), [("vegas", True), ("win", False)])
def test_only_for_money_a_turn_past_the_end_of_the_hand_is_offered(reward, may_stop):
    games = new_games(reward=reward)
    turns = np.full(50, KLONDIKE.turn)
    for _ in range(24):
        _, at_dead_end, _ = games.step(turns)
    going_on = ~at_dead_end
    assert going_on.sum() > 10
    assert (games.view()[1][going_on, -1] == may_stop).all()
    if may_stop:
        rewards, stopped, _ = games.step(turns)
        assert (stopped == going_on).all()
        assert not rewards[stopped].any()


def test_the_idle_cost_falls_on_card_moves_that_make_no_progress():
    free, costly = new_games(), new_games()
    costly.idle_cost, random, charged = 0.25, np.random.default_rng(0), 0
    for _ in range(60):
        masks = free.view()[1]
        actions = (random.random(masks.shape) * masks).argmax(axis=1)
        rewards, ended, _ = free.step(actions)
        costs = rewards - costly.step(actions)[0]
        is_idle = (KLONDIKE.as_records(free.view()[0])["stall"] > 0) & (actions != KLONDIKE.turn)
        assert costs[~ended] == pytest.approx(0.25 * is_idle[~ended])
        charged += is_idle.sum()
    assert charged > 20
