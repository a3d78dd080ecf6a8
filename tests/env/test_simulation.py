"""The count of simulated steps."""

import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym

from helpers import env_id, make, wander
from kabale_env import Positions
from kabale_env.simulation import StepCounter, is_counting, uncounted

TURN = 156


def simulate(steps):
    opening = wander("klondike", 0, 0)[0]
    for _ in range(steps):
        opening.copy().step(TURN)


def test_steps_of_positions_count_where_a_game_goes_on():
    one = wander("klondike", 0, 0, stall_limit=1)[0]
    many = Positions.of([one] * 5)
    with StepCounter() as counter:
        one.step(TURN, shows=one.chances(TURN).argmax())
        one.step(TURN)  # it has ended
        many.step([TURN, TURN, -1, -1, -1])
        many.step([TURN, TURN, TURN, -1, -1])
    many.step([TURN] * 5)
    assert counter.steps == 1 + 2 + 1


def test_real_games_and_uncounted_work_do_not_count():
    env, envs = make("klondike"), gym.make_vec(env_id("klondike"), 2)
    with StepCounter() as counter:
        env.reset(seed=0)
        env.step(TURN)
        envs.reset(seed=0)
        envs.step([TURN, TURN])
        with uncounted():
            with uncounted():
                simulate(1)
            simulate(1)
        assert counter.steps == 0
        simulate(1)
    assert counter.steps == 1


def test_counters_nest_reopen_and_stop_when_dropped():
    with StepCounter() as outer:
        inner = StepCounter()
        for _ in range(2):
            with inner:
                simulate(1)
            simulate(10)
    assert (inner.steps, outer.steps) == (2, 22)
    was_counting = is_counting()
    StepCounter().start()
    assert is_counting() == was_counting


def test_no_step_of_a_players_threads_is_lost():
    with StepCounter() as counter, ThreadPoolExecutor(4) as pool:
        list(pool.map(simulate, [200] * 8))
    assert counter.steps == 1600


def test_players_on_two_threads_keep_their_own_counts():
    both_open = threading.Barrier(2, timeout=60)

    def player(steps):
        with StepCounter() as counter:
            both_open.wait()
            simulate(steps)
            both_open.wait()
        return counter.steps

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(player, [0, 50])) == [0, 50]
