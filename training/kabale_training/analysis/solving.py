"""`kabale solve`: the solver on many deals."""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kabale_agents import solve
from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_agents.solver import DEFAULT_MEMORY_MB
from kabale_env.engine.card_names import deal_line
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.options import rules_in_words
from kabale_env.position import Position
from kabale_env.support.files import replacing, write_lines
from kabale_training.results.model import DEAL_VERDICTS
from kabale_training.results.writing import ceiling_of, header_of
from kabale_training.workers.items import Deals
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Result, Workload

SOLVER_NAME = "solver"
_MOST_LISTED = 10


@dataclass(frozen=True)
class SolveWorkload(Workload):
    game: str
    options: dict[str, Any]
    seconds: float
    memory_mb: int = DEFAULT_MEMORY_MB
    keep_episodes: bool = False

    def parts(self) -> list[CodePart]:
        return code_parts((Code.ONE_GAME, Code.SOLVER), [self.game])

    def chunk_size(self, count: int) -> int:
        return min(count // 500 + 1, 50)

    def work(self, deals: Array) -> Result:
        results, episodes = [], []
        for line in map(deal_line, deals):
            position = Position(self.game, line, **self.options)
            solution = solve(position, seconds=self.seconds, memory_mb=self.memory_mb)
            seconds = round(solution.seconds, 6)
            results.append({"deal": line, "verdict": solution.verdict, "seconds": seconds})
            if self.keep_episodes and solution.verdict == "winnable":
                episode = Episode.starting(position, SOLVER_NAME)
                episode.actions, episode.knows = list(solution.actions), "all"
                episode.won, episode.end = True, "won"
                episodes.append(episode.to_json())
        return {"results": results, "episodes": episodes}


def solve_deals(
    workers: Workers, workload: SolveWorkload, deals: Deals, outputs: Sequence[Path | None]
) -> Iterator[str]:
    """Write the files, and give the lines to print. After Ctrl-C they hold the finished deals."""
    workers.on_deals(vars(workload), next(filter(None, outputs), None), deals)
    (json_file, episodes, winnable), is_complete = outputs, True
    try:
        workers.finish([workload])
    except KeyboardInterrupt:
        is_complete = False
    results = functools.partial(workers.journal.entries, 0, "results")
    counts = Counter(result["verdict"] for result in results())
    ceiling = ceiling_of([counts[verdict] for verdict in DEAL_VERDICTS])
    if json_file:
        header = header_of(workload.game, workload.options) | {
            "knows": "all",
            "seconds": workload.seconds,
        }
        header |= workers.items.about | ceiling | {"complete": is_complete}
        _write_json(json_file, header, results())
    if episodes or winnable:
        workers.items.tell_test_deals(winnable or episodes)
    if episodes:
        write_lines(episodes, workers.journal.entries(0, "episodes"))
    if winnable:
        write_lines(winnable, (r["deal"] for r in results() if r["verdict"] == "winnable"))

    rules = rules_in_words(workload.game, workload.options)
    yield f"{rules}; every card known; up to {workload.seconds:g} s a deal"
    if "seed" in workers.items.about:
        yield f"{counts.total():,} deals from seed {workers.items.about['seed']}"
    elif counts.total() <= _MOST_LISTED and is_complete:
        yield from (f"deal {n}: {result['verdict']}" for n, result in enumerate(results(), 1))
    for verdict in DEAL_VERDICTS:
        yield f"{verdict:>10} {counts[verdict]:>9,} {counts[verdict] / max(counts.total(), 1):7.2%}"
    interval = "{:.2%} to {:.2%}".format(*ceiling["winnable_ci95"])
    yield f"winnable share, 95% interval with the unknown counted either way: {interval}"
    if not is_complete:
        raise KeyboardInterrupt


def _write_json(path: Path, header: dict[str, Any], results: Iterable[dict[str, Any]]) -> None:
    """Streamed, so that a million results need no memory."""
    with replacing(path) as file:
        file.write(json.dumps(header).removesuffix("}") + ', "results": [')
        for index, result in enumerate(results):
            file.write(("," if index else "") + "\n" + json.dumps(result))
        file.write("\n]}\n")
