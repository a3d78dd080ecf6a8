"""Measure the environments beside their peers: Klondike, random legal play.

Needs the `speed` extra, Linux, and a machine with nothing else to do. Every step includes the
observation and the mask, and in an env also the choice of a random legal action.
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import jax
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

import kabale_env.jax
from kabale_agents.core.random_agent import RandomAgent
from kabale_env import Position, Positions

KLONDIKE = "kabale_env:Klondike-v0"
ROUNDS = 9
POSITIONS = 4096
Runner = Callable[[], int]  # plays for a moment and returns the number of steps or samples

FIRST_STEP = f"""
import time
began = time.perf_counter()
import gymnasium as gym
env = gym.make("{KLONDIKE}")
env.reset(seed=0)
env.step(156)
print(time.perf_counter() - began)
"""


def open_spiel() -> Runner:
    game = pyspiel.load_game("solitaire")
    observation = make_observation(game)

    def run() -> int:
        steps = 0
        while steps < 20_000:
            state = game.new_initial_state()
            while not state.is_terminal():
                if not state.is_chance_node():
                    observation.set_from(state, 0)
                    state.legal_actions_mask()
                    steps += 1
                state.apply_action(random.choice(state.legal_actions()))
        return steps

    return run


def single(env_id: str, choose: Callable[[dict[str, np.ndarray]], int]) -> Runner:
    env = gym.make(env_id)

    def run() -> int:
        _, info = env.reset()
        for _ in range(40_000):
            _, _, terminated, truncated, info = env.step(choose(info))
            if terminated or truncated:
                _, info = env.reset()
        return 40_000

    return run


def any_legal(info: dict[str, np.ndarray]) -> int:
    legal = info["action_mask"].nonzero()[0]
    return int(legal[int(random.random() * len(legal))])


def vector(games: int, threads: int, dtype: str = "float32") -> Runner:
    env = gym.make_vec(KLONDIKE, games, threads=threads, dtype=dtype)
    player = RandomAgent("klondike")
    player.threads = threads
    observations, info = env.reset(seed=0)

    def run() -> int:
        nonlocal observations, info
        batches = 3_000_000 // games
        for _ in range(batches):
            actions = player.act_batch(observations, info["action_mask"])
            observations, _, _, _, info = env.step(actions)
        return batches * games

    return run


def under_jax(games: int) -> Runner:
    """In `lax.scan`. The action is the next legal one after a random one, which costs little."""
    env = kabale_env.jax.make("klondike")

    def step(states, key):
        dealing, choosing = jax.random.split(key)
        order = (np.arange(157) - jax.random.randint(choosing, (games, 1), 0, 157)) % 157
        actions = jax.numpy.where(states.action_mask, order, 157).argmin(axis=1)
        seen, states, *_ = jax.vmap(env.step)(jax.random.split(dealing, games), states, actions)
        return states, seen.sum(axis=1)

    keys = jax.random.split(jax.random.key(0), games)
    start, rollout = jax.vmap(env.reset)(keys)[1], jax.jit(partial(jax.lax.scan, step))
    return repeated(lambda: jax.block_until_ready(rollout(start, keys[:500])), 1, 500 * games)


def repeated(work: Callable[[], object], times: int, each: int = 1) -> Runner:
    def run() -> int:
        for _ in range(times):
            work()
        return times * each

    return run


def compare_positions() -> None:
    """`Positions` against the single `Position`, on games that are 30 random steps old."""
    env, player = gym.make_vec(KLONDIKE, POSITIONS), RandomAgent("klondike")
    seen, info = env.reset(seed=0)
    for _ in range(30):
        seen, *_, info = env.step(player.act_batch(seen, info["action_mask"]))
    many, parents = env.snapshot(), np.random.default_rng(0).integers(POSITIONS, size=POSITIONS)
    actions = player.act_batch(seen, many.masks)[parents]
    one, action = many[parents[0]], int(actions[0])
    compare(
        "Positions against Position, copy and step",
        repeated(lambda: many[parents].step(actions), 200, POSITIONS),
        repeated(lambda: one.copy().step(action), 5000),
    )
    for count in (64, 1):
        sample = partial(Positions.sample, "klondike", seen[: POSITIONS // count], count, seed=0)
        compare(
            f"Positions against Position, samples with count={count}",
            repeated(sample, 50, POSITIONS),
            repeated(lambda: Position.sample("klondike", seen[0], seed=0), 1000),
        )


def compare(title: str, ours: Runner, peer: Runner) -> None:
    """Take turns, so that both meet the same noise, and report the medians."""
    rates: tuple[list[float], list[float]] = ([], [])
    for _ in range(1 + ROUNDS):
        for runner, found in zip((ours, peer), rates, strict=True):
            began = time.perf_counter()
            found.append(runner() / (time.perf_counter() - began))
    first, second = (statistics.median(found[1:]) for found in rates)
    print(f"{title}: {first:,.0f} against {second:,.0f} a second, {first / second:.2f}x")


def first_step(cache: str) -> float:
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", FIRST_STEP]
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def peak_megabytes_after(games: int) -> float:
    vector(games, 1)()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    few, many = peak_megabytes_after(64), peak_megabytes_after(65_536)
    print(f"65,536 games side by side: {many - few:.0f} MB more than 64")
    compare("steps on two threads against one, 16,384 games", vector(16_384, 2), vector(16_384, 1))
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for dtype in ("float32", "int8"):
        title = f"steps of 1,024 games in {dtype} against OpenSpiel"
        compare(title, vector(1024, 1, dtype), open_spiel())
    compare("steps of 1,024 games in JAX against the vector env", under_jax(1024), vector(1024, 1))
    cart_pole = single("CartPole-v1", lambda _: random.getrandbits(1))
    compare("steps of gym.make against CartPole-v1", single(KLONDIKE, any_legal), cart_pole)
    compare_positions()
    with tempfile.TemporaryDirectory() as cache:
        print(f"import to first step, first ever: {first_step(cache):.1f} s")
        later = statistics.median(first_step(cache) for _ in range(5))
        print(f"import to first step, compiled before: {later:.2f} s")


if __name__ == "__main__":
    main()
