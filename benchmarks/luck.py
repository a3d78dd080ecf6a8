"""What taking the luck out of a score gains, whether it is unbiased, and what it costs.

python benchmarks/luck.py gains FOLDER      variance ratios and mean luck, at every task
python benchmarks/luck.py coverage FOLDER   how often the intervals of small samples are right
python benchmarks/luck.py cost              the time, in games of td

FOLDER keeps each game's result and luck. They are made anew only when td's weights change.
"""

import sys
import time
from pathlib import Path

import numpy as np

from kabale_agents.core.playing import agent_seed, play_batch
from kabale_agents.loading import AgentSource
from kabale_agents.weights.shipped import shipped_weights
from kabale_env import Episode
from kabale_env.deals.streams import benchmark_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.tasks import SCORED_DEALS, TASKS, Task, find_task
from kabale_training.analysis.luck import luck_of
from kabale_training.results.adjust import adjusted, luck_factors, without_luck
from kabale_training.results.intervals import Estimate

BATCH = 500  # games that are played and stored together
GAMES = 1000  # for a variance ratio
AGENTS = ("td", "heuristic", "random")
STRONG, WEAK = "td", "greedy"  # these play all the deals of KlondikeDraw3
SAMPLE_SIZES = (50, 100, 200, 500, 1000)
SAMPLES = 2000  # of each size


def play(task: Task, agent: str, numbers: range) -> tuple[Array, list[Episode]]:
    """The results in the task's measure, and the games, as `benchmark` plays them."""
    game = find_game(task.game)
    options = Options.checked(game, task.rules)
    player = AgentSource.find(agent, game.name).make(options.as_dict())
    deals = benchmark_deals(0, numbers)
    games = play_batch(player, game, options, deals, [agent_seed(number) for number in numbers])
    if options.reward in game.stakes:
        results = [played.outcome(game, options)[-1] for played in games]
    else:
        results = [played.won for played in games]
    episodes = [
        played.episode(Episode(game.env_id, options.as_dict(), deal_line(deal), agent))
        for played, deal in zip(games, deals, strict=True)
    ]
    return np.array(results, float), episodes


def figures(folder: str, task: Task, agent: str, games: int) -> Array:
    """`(2, games)`: the results, and the luck. Tasks with the same rules share their games."""
    game = find_game(task.game)
    value = shipped_weights("td", game, Options.checked(game, task.rules)).digest()
    rules = "-".join(f"{name}{setting}" for name, setting in task.rules.items())
    batches = []
    for first in range(0, games, BATCH):
        path = Path(folder, f"{task.game}-{rules}-{value[:8]}", f"{agent}-{first}.npy")
        if not path.exists():
            results, episodes = play(task, agent, range(first, first + BATCH))
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, [results, luck_of(episodes)])
        batches.append(np.load(path))
    return np.concatenate(batches, axis=1)


def print_gain(label: str, results: Array, luck: Array) -> None:
    remaining = without_luck(results[None], luck[None]).var()
    ratio = f"{results.var() / remaining:5.2f}" if remaining else "    -"
    margin = 1.96 * luck.std(ddof=1) / np.sqrt(len(luck))
    print(
        f"{label:24} {len(luck):6,} games, score {results.mean():8.3f}, variance ratio {ratio}, "
        f"factor {luck_factors(results, luck).mean():.2f}, "
        f"mean luck {luck.mean():+.4f} ± {margin:.4f}",
        flush=True,
    )


def gains(folder: str) -> None:
    for task in TASKS:
        plain = {}
        adjusted_results = {}
        for agent in AGENTS:
            results, luck = figures(folder, task, agent, GAMES)
            print_gain(f"{task.name} {agent}", results, luck)
            plain[agent] = results
            adjusted_results[agent] = without_luck(results[None], luck[None])
        before = (plain["td"] - plain["heuristic"]).var()
        after = (adjusted_results["td"] - adjusted_results["heuristic"]).var()
        print(f"{task.name} td less heuristic, paired: variance ratio {before / after:.2f}")


def coverage(folder: str) -> None:
    """The plain score of all the deals has luck in it too, so both scores serve as the target."""
    task = find_task("KlondikeDraw3")
    assert task
    strong = figures(folder, task, STRONG, SCORED_DEALS)
    weak = figures(folder, task, WEAK, SCORED_DEALS)
    print_gain(STRONG, *strong)
    print_gain(WEAK, *weak)
    cases = {STRONG: (strong, None), WEAK: (weak, None), f"{STRONG} less {WEAK}": (strong, weak)}
    for label, (games, baseline) in cases.items():
        print_coverage(label, games, baseline)


def print_coverage(label: str, games: Array, baseline: Array | None) -> None:
    def estimate(deals: Array) -> Estimate:
        results, luck = games[:, None, deals]
        if baseline is None:
            return adjusted(results, luck, None, (0, 1))
        their_results, their_luck = baseline[:, None, deals]
        return adjusted(results, luck, (their_results, their_luck), (-1, 1))

    plain_score = games[0].mean() - (0 if baseline is None else baseline[0].mean())
    adjusted_score = estimate(np.arange(SCORED_DEALS)).mean
    print(f"{label}: on all deals {plain_score:.4f} plain, and {adjusted_score:.4f} adjusted")
    generator = np.random.default_rng(0)
    for size in SAMPLE_SIZES:
        samples = (generator.choice(SCORED_DEALS, size, replace=False) for _ in range(SAMPLES))
        lows, highs = np.array([estimate(deals).interval for deals in samples]).T
        of_plain = np.mean((lows <= plain_score) & (plain_score <= highs))
        of_adjusted = np.mean((lows <= adjusted_score) & (adjusted_score <= highs))
        print(
            f"  {size:5} games: ±{np.mean(highs - lows) / 2:.3f}, "
            f"covers the plain score in {of_plain:.1%}, the adjusted in {of_adjusted:.1%}"
        )


def cost() -> None:
    for task in TASKS:
        luck_of(play(task, "td", range(1))[1])  # loads the compiled code
        began = time.process_time()
        _, episodes = play(task, "td", range(BATCH))
        played = time.process_time()
        luck_of(episodes)
        playing = played - began
        measuring = time.process_time() - played
        print(
            f"{task.name}: {1000 * measuring / BATCH:.1f} ms a game, "
            f"which is {measuring / playing:.1f} games of td"
        )


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"gains": gains, "coverage": coverage, "cost": cost}[command](*arguments)  # type: ignore[operator]
