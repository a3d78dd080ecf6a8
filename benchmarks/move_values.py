"""Check the values of moves, and the review.

python benchmarks/move_values.py calibration EPISODES...   values against results of search
python benchmarks/move_values.py mistakes TASK N           plays on after greedy's worst mistakes
"""

import functools
import random
import sys
import time

import numpy as np

from kabale_agents.afterstates.move_values import MoveValuer
from kabale_agents.afterstates.search import DEFAULT_BUDGET
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.decisions import decisions
from kabale_agents.loading import AgentSource
from kabale_env import Episode, Position, Positions, read_episodes
from kabale_env.jit import Array
from kabale_env.options import Options, rules_in_words, rules_of
from kabale_training import analyse, benchmark

CASES_PER_GAME = 5  # of its first 60 decisions
PLAY_OUTS = 100


@functools.cache
def valuer_for(game: str, options: Options) -> MoveValuer:
    return MoveValuer(game, options.as_dict())


def cases_of(episode: Episode) -> list[tuple[float, float]]:
    """The values of some played moves, each with the game's result, both from 0 to 1.

    Every game has the same chance for each of its first 60 decisions. Taking a fixed number from
    each game would favour the short games, which are the lost ones.
    """
    positions = list(episode.replay())
    end = positions[-1]
    valuer = valuer_for(end.game.name, end.options)
    low, high = (in_measure(end.game, end.options, value) for value in (0, 1))
    chosen = random.Random(episode.deal).sample(range(60), CASES_PER_GAME)
    cases = []
    for number, (decided_at, step) in enumerate(decisions(episode, positions)):
        if number in chosen:
            action = episode.actions[step]
            value = valuer.values(positions[decided_at], DEFAULT_BUDGET, 0, [action])[action]
            cases.append(((value - low) / (high - low), valuer.result_of(end)))
    return cases


def calibration(*files: str) -> None:
    for file in files:
        cases = []
        for number, episode in enumerate(read_episodes(file)):
            cases += [(number, *case) for case in cases_of(episode)]
        print(f"{rules_in_words(episode.env, episode.options)}: {number + 1:,} games")
        _print_tenths(*np.array(cases).T)


def _print_tenths(games: Array, values: Array, results: Array) -> None:
    """The moves of one game share its result, so the interval counts games."""
    tenths = (values * 10).astype(int).clip(max=9)
    for tenth in np.unique(tenths):
        inside = tenths == tenth
        gaps = (results - values)[inside]
        owners = games[inside].astype(int)
        margin = 1.96 * np.linalg.norm(np.bincount(owners, gaps - gaps.mean())) / len(gaps)
        print(
            f"  {tenth}: {len(gaps):5} moves, value {values[inside].mean():.3f}, "
            f"result less value {gaps.mean():+.3f} ± {margin:.3f}"
        )


def result_after(position: Position, action: int, seed: int) -> float:
    """What `ppo` makes of the game after the move, with the hidden cards drawn anew."""
    game = position.game
    view = valuer_for(game.name, position.options).view(position, prune=False)
    options = view.options.as_dict()
    games = Positions.sample(game.name, view.observation, PLAY_OUTS, seed, **options)
    agent = AgentSource.find("ppo", game.name).make(options)
    agent.reset_batch(range(PLAY_OUTS))
    actions = np.full(PLAY_OUTS, action)
    games.step(actions)
    while len(live := np.flatnonzero((games.end == 0) & (actions >= 0))):
        actions = np.full(PLAY_OUTS, -1)
        actions[live] = agent.act_batch(games.observations[live], games.masks[live], live)
        games.step(actions)
    shares = games.foundation / 52 if view.options.reward in game.stakes else games.won
    return in_measure(game, view.options, float(shares.mean()))


def mistakes(task: str, games: str) -> None:
    game, rules = rules_of(task, None, None)
    settings = {"options": rules, "games": int(games), "seed": 1, "jobs": 0}
    episodes = benchmark(game, "greedy", episodes=True, **settings).episodes()
    analyse(episodes[:1], review=True, jobs=0)  # loads the compiled code
    began = time.process_time()
    losses = analyse(episodes, review=True, jobs=0)
    print(f"{losses}\n{(time.process_time() - began) / len(episodes):.2f} s of one core a game")
    gains = []
    costs = []
    for episode, result in zip(episodes, losses.as_dict()["results"], strict=True):
        for worst in result["mistakes"][:1]:
            position = list(episode.replay())[worst["decided_at"]]
            better, played = (result_after(position, worst[k], 9) for k in ("better", "action"))
            gains.append(better - played)
            costs.append(worst["cost"])
    gain = np.mean(gains)
    margin = 1.96 * np.std(gains, ddof=1) / len(gains) ** 0.5
    low = gain - margin
    high = gain + margin
    print(f"{len(gains)} games have a mistake; the worst costs {np.mean(costs):.3f} on average")
    print(f"ppo then gains {gain:.3f} ({low:.3f} to {high:.3f}) by the better move")


if __name__ == "__main__":
    {"calibration": calibration, "mistakes": mistakes}[sys.argv[1]](*sys.argv[2:])
