"""`kabale solve`: the solver on many deals."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kabale_agents import solve
from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_agents.solver import DEFAULT_MEMORY_MB
from kabale_env.engine.card_names import deal_line
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.options import rules_in_words
from kabale_env.position import Position
from kabale_env.simulation import uncounted
from kabale_env.support.files import replacing, write_lines
from kabale_env.support.schema import Schema
from kabale_training.results.model import DEAL_VERDICTS
from kabale_training.results.writing import ceiling_of, header_of
from kabale_training.workers.items import Deals, Items
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Chunk, GameRequest, Workload

SOLVER_NAME = "solver"
_MOST_LISTED = 10  # deals of a file whose verdicts are printed one by one


class SolveRequest(GameRequest):
    command = "solve"

    seconds: float
    memory_mb: int
    keep_episodes: bool


class SolvedDeal(Schema):
    deal: str
    verdict: str
    seconds: float


class SolveChunk(Chunk):
    results: list[SolvedDeal]
    episodes: list[str]  # if they are kept: a won game on each winnable deal, as a line of JSON


class SolveOutputs(NamedTuple):
    json: Path | None
    episodes: Path | None
    winnable: Path | None


@dataclass(frozen=True)
class SolveWorkload(Workload[SolveChunk]):
    game: str
    options: dict[str, Any]
    seconds: float  # for each deal
    memory_mb: int = DEFAULT_MEMORY_MB
    keep_episodes: bool = False

    name = "solutions"
    chunk_type = SolveChunk

    def parts(self) -> list[CodePart]:
        return code_parts((Code.ONE_GAME, Code.SOLVER), [self.game])

    def chunk_size(self, count: int) -> int:
        return min(count // 500 + 1, 50)

    @uncounted()
    def work(self, deals: Array) -> SolveChunk:
        results = []
        episodes = []
        for line in map(deal_line, deals):
            position = Position(self.game, line, **self.options)
            solution = solve(position, seconds=self.seconds, memory_mb=self.memory_mb)
            seconds = round(solution.seconds, 6)
            results.append(SolvedDeal(deal=line, verdict=solution.verdict, seconds=seconds))
            if self.keep_episodes and solution.verdict == "winnable":
                episodes.append(_won_episode(position, solution.actions).to_json())
        return SolveChunk(results=results, episodes=episodes)


def _won_episode(start: Position, actions: Iterable[int]) -> Episode:
    episode = Episode.starting(start, SOLVER_NAME)
    episode.actions = list(actions)
    episode.knows = "all"
    episode.won = True
    episode.end = "won"
    return episode


def solutions_of(workers: Workers, workload: SolveWorkload) -> Iterator[SolvedDeal]:
    """Those that are finished, in the order of the deals."""
    for chunk in workers.chunks(workload):
        yield from chunk.results


def won_episodes(workers: Workers, workload: SolveWorkload) -> Iterator[str]:
    for chunk in workers.chunks(workload):
        yield from chunk.episodes


def solve_deals(
    workers: Workers, workload: SolveWorkload, deals: Deals, outputs: SolveOutputs
) -> Iterator[str]:
    """Write the files, and give the lines to print. After Ctrl-C they hold the finished deals."""
    request = SolveRequest(**asdict(workload))
    items = workers.begin_on_deals(request, next(filter(None, outputs), None), deals)
    is_complete = True
    try:
        workers.run([workload], items, title="deals")
    except KeyboardInterrupt:
        is_complete = False
    counts = Counter(solution.verdict for solution in solutions_of(workers, workload))
    ceiling = ceiling_of([counts[verdict] for verdict in DEAL_VERDICTS])

    if outputs.json:
        header = {
            **header_of(workload.game, workload.options),
            "knows": "all",
            "seconds": workload.seconds,
            **items.about,
            **ceiling,
            "complete": is_complete,
        }
        _write_json(outputs.json, header, solutions_of(workers, workload))
    _write_wins(workers, workload, items, outputs)

    rules = rules_in_words(workload.game, workload.options)
    yield f"{rules}; every card known; up to {workload.seconds:g} s a deal"
    if "seed" in items.about:
        yield f"{counts.total():,} deals from seed {items.about['seed']}"
    elif counts.total() <= _MOST_LISTED and is_complete:
        for number, solution in enumerate(solutions_of(workers, workload), 1):
            yield f"deal {number}: {solution.verdict}"
    for verdict in DEAL_VERDICTS:
        share = counts[verdict] / max(counts.total(), 1)
        yield f"{verdict:>10} {counts[verdict]:>9,} {share:7.2%}"
    low, high = ceiling["winnable_ci95"]
    yield f"The 95% interval of the winnable share is {low:.2%} to {high:.2%}."
    if counts["unknown"]:
        yield "Its low end counts the unknown deals as unwinnable, and its high end as winnable."
    if not is_complete:
        raise KeyboardInterrupt


def _write_json(path: Path, header: dict[str, Any], solutions: Iterable[SolvedDeal]) -> None:
    """Streamed, so that a million results need no memory."""
    with replacing(path) as file:
        file.write(json.dumps(header).removesuffix("}") + ', "results": [')
        separator = "\n"
        for solution in solutions:
            file.write(separator + json.dumps(solution.model_dump()))
            separator = ",\n"
        file.write("\n]}\n")


def _write_wins(
    workers: Workers, workload: SolveWorkload, deals: Items, outputs: SolveOutputs
) -> None:
    if outputs.episodes or outputs.winnable:
        deals.tell_test_deals(outputs.winnable or outputs.episodes)
    if outputs.episodes:
        write_lines(outputs.episodes, won_episodes(workers, workload))
    if outputs.winnable:
        solutions = solutions_of(workers, workload)
        winnable = (solution.deal for solution in solutions if solution.verdict == "winnable")
        write_lines(outputs.winnable, winnable)
