"""For a report: why each agent lost its first games, and which of them are worth showing.

This is a second pass, over the episodes that play has kept. So a run can be resumed with a report
that it did not begin with.
"""

import json
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env.episodes import Episode
from kabale_env.page.data import game_data
from kabale_env.simulation import uncounted
from kabale_training.analysis.losses import analysis_of
from kabale_training.results.analysis import AnalysisTotals, GameAnalysis
from kabale_training.results.model import SAMPLES
from kabale_training.scoring.playing import PlayWorkload, kept_episodes
from kabale_training.workers.items import on_disk
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Chunk, Workload

ANALYSED = 200  # deals on which a report analyses each agent's game
_WORTH_SHOWING = ("won", "lost by a move", "still winnable")


class Verdicts(NamedTuple):
    """On one agent's games."""

    totals: AnalysisTotals
    samples: list[dict[str, Any]]  # its first wins and losses of winnable deals, for the page


class _VerdictChunk(Chunk):
    games: list[GameAnalysis]


@dataclass
class _VerdictWorkload(Workload[_VerdictChunk]):
    game: str
    label: str
    seconds: float  # for each position

    chunk_type = _VerdictChunk

    def __post_init__(self) -> None:
        self.name = f"verdicts on {self.label}, at {self.seconds} s"

    def parts(self) -> list[CodePart]:
        return code_parts((Code.ONE_GAME, Code.SOLVER), [self.game])

    def chunk_size(self, count: int) -> int:
        return 5

    def work(self, lines: list[bytes]) -> _VerdictChunk:
        episodes = (Episode.from_record(json.loads(line)) for line in lines)
        return _VerdictChunk(games=[analysis_of(episode, self.seconds) for episode in episodes])


@uncounted()
def verdicts_on(workers: Workers, played: PlayWorkload, seconds: float) -> Verdicts:
    episodes = dict(takewhile(lambda pair: pair[0] < ANALYSED, kept_episodes(workers, played)))
    workload = _VerdictWorkload(played.game, played.agent.label, seconds)
    lines = on_disk(map(str.encode, episodes.values()), "episodes")
    workers.run([workload], lines, title="verdicts")
    analyses = [game for chunk in workers.chunks(workload) for game in chunk.games]

    samples = []
    wanted = {True: SAMPLES, False: SAMPLES}  # by whether the game was won
    for (number, line), analysis in zip(episodes.items(), analyses, strict=True):
        is_won = analysis.verdict == "won"
        if wanted[is_won] and analysis.verdict in _WORTH_SHOWING:
            wanted[is_won] -= 1
            episode = Episode.from_record(json.loads(line))
            samples.append(game_data(number, episode, analysis.as_dict()))
    return Verdicts(AnalysisTotals.of(analyses), samples)
