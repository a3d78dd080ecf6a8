"""Fit and check the values of moves, and check the review.

python benchmarks/move_values.py fit EPISODES...   rewrites calibration.json from games of search
python benchmarks/move_values.py mistakes TASK N   plays on after greedy's worst mistakes in N games
"""

import json
import random
import sys
import time
from itertools import chain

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

CASES_PER_GAME = 6  # of its first 60 decisions
PLAY_OUTS = 100

Case = tuple[Estimate, float]


def cases_of(episode: Episode) -> list[Case]:
    """The estimates of some played moves, each with the game's result from 0 to 1.

    Every game has the same chance for each of its first 60 decisions. Taking a fixed number from
    each game would favour the short games, which are the lost ones.
    """
    positions = list(episode.replay())
    valuer, end = valuer_for(positions[0]), positions[-1]
    result = valuer.result_of(end)
    chosen = random.Random(episode.deal).sample(range(60), CASES_PER_GAME)
    return [
        (valuer.estimate(position, episode.actions[step], DEFAULT_BUDGET, step), result)
        for number, (step, position) in enumerate(decisions(episode, positions))
        if number in chosen
    ]


def logistic_fit(cases: list[Case]) -> Array:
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
    """Each half of a file's games checks the fit to the other half. The saved fit is to all."""
    fits = {
        json.dumps([f["game"], f["options"]]): f
        for f in json.loads(CALIBRATION.read_text())["fits"]
    }
    for file in files:
        episodes = list(read_episodes(file))
        start, by_game = next(episodes[0].replay()), list(map(cases_of, episodes))
        halves = [logistic_fit(list(chain(*by_game[half::2]))) for half in (0, 1)]
        checked = [
            (number, estimate.calibrated(halves[1 - number % 2]), result)
            for number, cases in enumerate(by_game)
            for estimate, result in cases
        ]
        coefficients = logistic_fit(list(chain(*by_game)))
        game, options = start.game.name, start.options.as_dict()
        entry = {"game": game, "options": options, "coefficients": coefficients.round(3).tolist()}
        fits[json.dumps([game, options])] = entry
        print(f"{rules_in_words(game, options)}: {len(episodes):,} games")
        _print_tenths(*np.array(checked).T)
    CALIBRATION.write_text(json.dumps({"format": 1, "fits": list(fits.values())}, indent=1) + "\n")


def _print_tenths(games: Array, values: Array, results: Array) -> None:
    """The moves of one game share its result, so the interval counts games."""
    tenths = (values * 10).astype(int).clip(max=9)
    for tenth in np.unique(tenths):
        inside = tenths == tenth
        gaps, owners = (results - values)[inside], games[inside].astype(int)
        margin = 1.96 * np.linalg.norm(np.bincount(owners, gaps - gaps.mean())) / len(gaps)
        print(
            f"  {tenth}: {len(gaps):5} moves, value {values[inside].mean():.3f}, "
            f"result less value {gaps.mean():+.3f} ± {margin:.3f}"
        )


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
