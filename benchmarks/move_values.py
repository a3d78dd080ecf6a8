"""Fit and check the values of moves, and check the review.

python benchmarks/move_values.py fit EPISODES...   rewrites calibration.json from games of search
python benchmarks/move_values.py mistakes TASK N   plays on after greedy's worst mistakes in N games
"""

import json
import random
import sys
import time

import numpy as np

from kabale_agents.loading import AgentSource
from kabale_agents.search.calibration import CALIBRATION, Estimate, in_measure
from kabale_agents.search.values import DEFAULT_BUDGET
from kabale_env import Episode, Position, Positions, read_episodes
from kabale_env.jit import Array
from kabale_env.options import rules_in_words, rules_of
from kabale_training import analyse, benchmark
from kabale_training.intervals import sample_mean
from kabale_training.scoring.reviewing import decisions, valuer_for

CASES = 4000  # decisions from each file, spread over its games
ENOUGH = 100  # cases in a tenth of the range
PLAY_OUTS = 100


def cases_of(episode: Episode, count: int) -> list[tuple[Estimate, float]]:
    """The estimates of some played moves, each with the game's result from 0 to 1.

    Every game has the same chance for each of its first 60 decisions. Taking a fixed number from
    each game would favour the short games, which are the lost ones.
    """
    positions = list(episode.replay())
    valuer, end = valuer_for(positions[0]), positions[-1]
    result = valuer.result_of(end)
    chosen = random.Random(episode.deal).sample(range(60), count)
    return [
        (valuer.estimate(position, episode.actions[step], DEFAULT_BUDGET, step), result)
        for number, (step, position) in enumerate(decisions(episode, positions))
        if number in chosen
    ]


def logistic_fit(cases: list[tuple[Estimate, float]]) -> Array:
    """By Newton's method, with a slight pull towards zero."""
    open_cases = [(estimate, result) for estimate, result in cases if not estimate.is_exact]
    inputs = np.array([estimate.inputs() for estimate, _ in open_cases])
    gains = np.array([(result - e.secured) / (1 - e.secured) for e, result in open_cases])
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(30):
        predicted = 1 / (1 + np.exp(-inputs @ coefficients))
        curvature = (inputs.T * predicted * (1 - predicted)) @ inputs + 0.1 * np.eye(
            inputs.shape[1]
        )
        coefficients += np.linalg.solve(
            curvature, inputs.T @ (gains - predicted) - 0.1 * coefficients
        )
    return coefficients


def fit(*files: str) -> None:
    """The even-numbered games of each file fit, and the odd-numbered ones check."""
    fits = {
        json.dumps([f["game"], f["options"]]): f
        for f in json.loads(CALIBRATION.read_text())["fits"]
    }
    for file in files:
        episodes = list(read_episodes(file))
        count, start = min(-(-2 * CASES // len(episodes)), 60), next(episodes[0].replay())
        fitted, checked = (
            [case for episode in episodes[half::2] for case in cases_of(episode, count)]
            for half in (0, 1)
        )
        coefficients, game, options = logistic_fit(fitted), start.game.name, start.options.as_dict()
        entry = {"game": game, "options": options, "coefficients": coefficients.round(3).tolist()}
        fits[json.dumps([game, options])] = entry
        print(f"{rules_in_words(game, options)}: checked on {len(episodes) // 2:,} games")
        _print_tenths(
            start, np.array([(e.calibrated(coefficients), result) for e, result in checked])
        )
    CALIBRATION.write_text(json.dumps({"format": 1, "fits": list(fits.values())}, indent=1) + "\n")


def _print_tenths(start: Position, pairs: Array) -> None:
    tenths = (pairs[:, 0] * 10).astype(int).clip(max=9)
    for tenth in range(10):
        if len(cases := pairs[tenths == tenth]):
            value, result = (in_measure(start.game, start.options, n) for n in cases.mean(axis=0))
            few = " (too few)" * (len(cases) < ENOUGH)
            print(f"  {tenth}: {len(cases):5} moves, value {value:.3f}, result {result:.3f}{few}")


def result_after(position: Position, action: int, seed: int) -> float:
    """What `ppo` makes of the game after the move, with the hidden cards drawn anew."""
    view = valuer_for(position).view(position, prune=False)
    game, options = view.game, view.options.as_dict()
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
    """On seed 1, since the values were fitted to games on the deals of seed 0."""
    game, rules = rules_of(task, None, None)
    settings = {"options": rules, "games": int(games), "seed": 1, "jobs": 0}
    episodes = benchmark(game, "greedy", episodes=True, **settings).episodes()
    analyse(episodes[:1], review=True, jobs=0)  # loads the compiled code
    began = time.process_time()
    losses = analyse(episodes, review=True, jobs=0)
    print(f"{losses}\n{(time.process_time() - began) / len(episodes):.2f} s of one core a game")
    gains, costs = [], []
    for episode, result in zip(episodes, losses.as_dict()["results"], strict=True):
        for worst in result["mistakes"][:1]:
            position = dict(decisions(episode, list(episode.replay())))[worst["step"]]
            better, played = (result_after(position, worst[k], 9) for k in ("better", "action"))
            gains.append(better - played)
            costs.append(worst["cost"])
    gain, (low, high) = sample_mean(np.array(gains))
    print(f"{len(gains)} games have a mistake; the worst costs {np.mean(costs):.3f} on average")
    print(f"ppo then gains {gain:.3f} ({low:.3f} to {high:.3f}) by the better move")


if __name__ == "__main__":
    {"fit": fit, "mistakes": mistakes}[sys.argv[1]](*sys.argv[2:])
