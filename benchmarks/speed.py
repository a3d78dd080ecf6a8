"""Measure speeds beside those of peers: `python benchmarks/speed.py [PART ...]`.

Needs the `speed` extra, Linux, and a machine with nothing else to do. The game is Klondike. Every
step includes the observation and the mask, and in an env also the choice of a random legal action.
"""

import argparse
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium as gym
import jax
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

import kabale_env.jax
from kabale_agents import best_lines, load_agent
from kabale_agents.core.random_agent import RandomAgent
from kabale_env import Position, Positions
from kabale_training import benchmark

KLONDIKE = "kabale_env:Klondike-v0"
TASK = "KlondikeDraw3"
TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
ROUNDS = 9
POSITIONS = 4096
CORES = os.sched_getaffinity(0)
Runner = Callable[[], int]  # plays for a moment and returns how many steps, games or such
Player = Callable[[np.ndarray, np.ndarray], int]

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
    _, start = jax.vmap(env.reset)(keys)
    rollout = jax.jit(partial(jax.lax.scan, step))
    return repeated(lambda: jax.block_until_ready(rollout(start, keys[:500])), 1, 500 * games)


def repeated(work: Callable[[], object], times: int, each: int = 1) -> Runner:
    def run() -> int:
        for _ in range(times):
            work()
        return times * each

    return run


def first_legal(observation: np.ndarray, mask: np.ndarray) -> int:
    return mask.argmax()


def tutorials_player() -> Player:
    source = re.search(r"# mine\.py\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL)[1]
    names = {}
    exec(source, names)
    return names["play"]


def scored_games(agent: Player | str, games: int) -> Runner:
    """The whole of `benchmark`, in this process."""
    return repeated(lambda: benchmark(TASK, agent, games=games, jobs=0), 1, games)


def scored_decisions(player: Player, games: int) -> Runner:
    """The same, counted in the player's decisions. The adapter's turning takes time, uncounted."""
    decisions = 0

    def counting(observation: np.ndarray, mask: np.ndarray) -> int:
        nonlocal decisions
        decisions += 1
        return player(observation, mask)

    benchmark(TASK, counting, games=games, jobs=0)
    return repeated(lambda: benchmark(TASK, player, games=games, jobs=0), 1, decisions)


def open_spiel_decisions(choose: Callable[[pyspiel.State], int]) -> Runner:
    """A bare loop, which scores nothing and keeps no record."""
    game = pyspiel.load_game("solitaire")

    def run() -> int:
        decisions = 0
        while decisions < 10_000:
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    state.apply_action(random.choice(state.legal_actions()))
                else:
                    state.apply_action(choose(state))
                    decisions += 1
        return decisions

    return run


def open_spiel_first_legal() -> Runner:
    observation = make_observation(pyspiel.load_game("solitaire"))

    def choose(state: pyspiel.State) -> int:
        observation.set_from(state, 0)
        return first_legal(observation.tensor, np.array(state.legal_actions_mask(), bool))

    return open_spiel_decisions(choose)


def open_spiel_by_names() -> Runner:
    """OpenSpiel describes its table and moves only as text. This player fetches both, and ranks."""

    def choose(state: pyspiel.State) -> int:
        state.observation_string(0)
        return max(state.legal_actions(), key=state.action_to_string)

    return open_spiel_decisions(choose)


def mid_game(count: int) -> tuple[Positions, np.ndarray]:
    """Games that are 30 random steps old, and a legal action for each."""
    env = gym.make_vec(KLONDIKE, count, threads=1)
    player = RandomAgent("klondike")
    observations, info = env.reset(seed=0)
    for _ in range(30):
        observations, *_, info = env.step(player.act_batch(observations, info["action_mask"]))
    return env.snapshot(), player.act_batch(observations, info["action_mask"])


def copy_and_step(count: int) -> Runner:
    """As a search does: copy parents that lie anywhere, and step the copies."""
    many, actions = mid_game(count)
    parents = np.random.default_rng(0).integers(count, size=count)
    actions = actions[parents]
    return repeated(lambda: many[parents].step(actions), 800_000 // count, count)


def compare(title: str, ours: Runner, peer: Runner) -> None:
    """Take turns, so that both meet the same noise, and report the medians."""
    rates: tuple[list[float], list[float]] = ([], [])
    for _ in range(1 + ROUNDS):
        for runner, found in zip((ours, peer), rates, strict=True):
            began = time.perf_counter()
            found.append(runner() / (time.perf_counter() - began))
    first, second = (statistics.median(found[1:]) for found in rates)
    ratio = first / second
    print(f"{title}: {first:,.0f} against {second:,.0f} a second, {ratio:.2f}x", flush=True)


def first_step(cache: str) -> float:
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", FIRST_STEP]
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def peak_megabytes_after(games: int) -> float:
    vector(games, 1)()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_memory() -> None:
    few = peak_megabytes_after(64)
    many = peak_megabytes_after(65_536)
    print(f"65,536 games side by side: {many - few:.0f} MB more than 64")


def measure_threads() -> None:
    compare("steps on two threads against one, 16,384 games", vector(16_384, 2), vector(16_384, 1))


def measure_envs() -> None:
    for dtype in ("float32", "int8"):
        title = f"steps of 1,024 games in {dtype} against OpenSpiel"
        compare(title, vector(1024, 1, dtype), open_spiel())
    cart_pole = single("CartPole-v1", lambda _: random.getrandbits(1))
    compare("steps of gym.make against CartPole-v1", single(KLONDIKE, any_legal), cart_pole)


def measure_jax() -> None:
    compare("steps of 1,024 games in JAX against the vector env", under_jax(1024), vector(1024, 1))


def measure_players() -> None:
    players = {"the tutorial's player": tutorials_player(), "mask.argmax()": first_legal}
    peers = [open_spiel_by_names(), open_spiel_first_legal()]
    for (name, player), peer in zip(players.items(), peers, strict=True):
        greedy = scored_games("greedy", 500)
        compare(f"games of {name} against greedy", scored_games(player, 500), greedy)
        compare(f"decisions of {name} against OpenSpiel", scored_decisions(player, 500), peer)


def measure_positions() -> None:
    many, actions = mid_game(POSITIONS)
    one = many[0]
    action = int(actions[0])
    compare(
        "Positions against Position, copy and step",
        copy_and_step(POSITIONS),
        repeated(lambda: one.copy().step(action), 5000),
    )
    compare(
        "65,536 Positions against 4,096, copy and step",
        copy_and_step(65_536),
        copy_and_step(POSITIONS),
    )
    seen = many.observations
    for count in (64, 1):
        sample = partial(Positions.sample, "klondike", seen[: POSITIONS // count], count, seed=0)
        compare(
            f"Positions against Position, samples with count={count}",
            repeated(sample, 50, POSITIONS),
            repeated(lambda: Position.sample("klondike", seen[0], seed=0), 1000),
        )


def measure_chance() -> None:
    """The first turn of the hand, so that a card is chosen in every position."""
    env = gym.make_vec(KLONDIKE, POSITIONS, threads=1)
    env.reset(seed=0)
    many = env.snapshot()
    actions = np.full(POSITIONS, 156)
    shows = many.chances(actions).argmax(axis=1)
    compare(
        "Positions, copy and step with shows against without",
        repeated(lambda: many.copy().step(actions, shows=shows), 200, POSITIONS),
        repeated(lambda: many.copy().step(actions), 200, POSITIONS),
    )


def measure_lines() -> None:
    options = {"stock": "direct"}
    env = gym.make_vec(KLONDIKE, 500, **options)
    observations, info = env.reset(seed=0)
    td = load_agent("td", "klondike", options)

    def decide() -> None:
        td.reset_batch(range(env.num_envs))  # so that no game follows an earlier line
        td.act_batch(observations, info["action_mask"])

    compare(
        "best_lines, one line, against the decision of td",
        repeated(lambda: best_lines("klondike", observations, count=1, **options), 10, 500),
        repeated(decide, 10, 500),
    )


def measure_start() -> None:
    with tempfile.TemporaryDirectory() as cache:
        print(f"import to first step, first ever: {first_step(cache):.1f} s")
        later = statistics.median(first_step(cache) for _ in range(5))
        print(f"import to first step, compiled before: {later:.2f} s")


# They run in this order. The memory comes first, since it is measured by the process's peak.
PARTS = {
    "memory": measure_memory,
    "threads": measure_threads,
    "envs": measure_envs,
    "jax": measure_jax,
    "players": measure_players,
    "positions": measure_positions,
    "chance": measure_chance,
    "lines": measure_lines,
    "start": measure_start,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}, or all")
    wanted = parser.parse_args().parts or PARTS
    if unknown := set(wanted) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    for name, measure in PARTS.items():
        if name in wanted:
            os.sched_setaffinity(0, CORES if name == "threads" else {min(CORES)})
            measure()


if __name__ == "__main__":
    main()
