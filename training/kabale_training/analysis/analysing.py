"""`analyse`: the command as a function."""

import json as json_module
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env import __version__
from kabale_env.episodes import Episode, read_episodes
from kabale_env.games import find_game
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import PathLike, check_outputs, user_path, write_json
from kabale_training.analysis.losses import analysis_of
from kabale_training.analysis.reviewing import review_of
from kabale_training.analysis.sheets import AgentTotals, parts_of
from kabale_training.commands import command_line
from kabale_training.reports.tables import Part, Tables
from kabale_training.results.analysis import (
    VERDICTS,
    AnalysisTotals,
    GameAnalysis,
    Habit,
    ReviewTotals,
)
from kabale_training.workers.items import on_disk
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Chunk, Request, Workload

FORMAT = 2
DEFAULT_SECONDS = 1.0


class AnalysisRequest(Request):
    command = "analyse"
    seconds: float
    review: bool = False


class AnalysisChunk(Chunk):
    results: list[GameAnalysis]


class Losses(Tables):
    """What `analyse` gives. It prints as the command's tables, and a notebook shows it as HTML.

    In `as_dict()`, `results` has a verdict for each episode, and `agents` the totals.
    """

    def __init__(
        self, games: list[GameAnalysis], request: AnalysisRequest, file: Path | None
    ) -> None:
        self._games = games
        self._request = request
        self._file = file
        self._agents = list(_totals_by_agent(games))

    def as_dict(self) -> dict[str, Any]:
        agents = []
        for totals in self._agents:
            record = {"agent": totals.agent, "rules": totals.rules, **totals.solver.model_dump()}
            if totals.review:
                record["review"] = totals.review.model_dump(mode="json")
            agents.append(record)
        return {
            "format": FORMAT,
            "kabale_version": __version__,
            "knows": "all",
            "seconds": self._request.seconds,
            "review": self._request.review,
            "agents": agents,
            "results": [game.as_dict() for game in self._games],
        }

    def __repr__(self) -> str:
        verdicts = Counter(game.verdict for game in self._games)
        counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS)
        return f"<Losses: {len(self._games):,} games; {counts}>"

    def _parts(self) -> Iterator[Part]:
        return parts_of(self._agents, self._command_to_show if self._file else None)

    def _command_to_show(self, habit: Habit) -> str:
        words = ["kabale", "render", self._file, "--review"]
        if self._request.seconds != DEFAULT_SECONDS:
            words += ["--seconds", f"{self._request.seconds:g}"]
        words += ["--index", f"{habit.worst_game}", "--step", f"{habit.worst.decided_at}"]
        return command_line([*words, "--out", "mistake.html"])


def _totals_by_agent(games: list[GameAnalysis]) -> Iterator[AgentTotals]:
    by_agent = defaultdict[tuple[str, str], dict[int, GameAnalysis]](dict)
    for index, game in enumerate(games):
        by_agent[game.agent, game.rules][index] = game
    for (agent, rules), its_games in by_agent.items():
        reviews = {index: game.review for index, game in its_games.items() if game.review}
        solver = AnalysisTotals.of(list(its_games.values()))
        yield AgentTotals(agent, rules, solver, ReviewTotals.of(reviews) if reviews else None)


def analyse(
    episodes: PathLike | Iterable[Episode],
    *,
    seconds: float = DEFAULT_SECONDS,
    review: bool = False,
    jobs: int | None = None,
    json: PathLike | None = None,
    ray: str | None = None,
    resume: bool = False,
    restart: bool = False,
) -> Losses:
    """Find where each game was lost, as `kabale analyse` does. The keywords are its flags.

    `episodes` is a file, or the episodes themselves. `seconds` is the solver's time for a position.
    `review` also tells bad cards from bad play: it measures each game's luck, and finds the moves
    that were bad on what the agent could see.
    """
    file = None
    if isinstance(episodes, str | os.PathLike):
        file = user_path(episodes)
        episodes = read_episodes(episodes)
    output = user_path(json) if json else None
    check_outputs([output], file)
    request = AnalysisRequest(seconds=checked_seconds(seconds), review=review)
    game_names: set[str] = set()

    def line_of(episode: Any) -> bytes:
        if not isinstance(episode, Episode):
            raise ValueError(f"expected episodes, such as results.episodes(), not {episode!r}")
        game_names.add(find_game(episode.env).name)
        return replace(episode, notes=[]).to_json().encode() + b"\n"

    items = on_disk(map(line_of, episodes), "episodes")
    workload = AnalysisWorkload(request, frozenset(game_names))
    with Workers(jobs, ray, resume, restart) as workers:
        workers.begin(request, output, items)
        workers.run([workload], items)
        games = [game for chunk in workers.chunks(workload) for game in chunk.results]
        losses = Losses(games, request, file)
        if output:
            write_json(output, losses.as_dict())
    return losses


@dataclass(frozen=True)
class AnalysisWorkload(Workload[AnalysisChunk]):
    name = "analysis"
    chunk_type = AnalysisChunk

    request: AnalysisRequest
    game_names: frozenset[str]

    def parts(self) -> list[CodePart]:
        code = [Code.ONE_GAME, Code.SOLVER]
        if self.request.review:
            code += [Code.AFTERSTATES, Code.ADAPTER]
        return code_parts(code, self.game_names)

    def chunk_size(self, count: int) -> int:
        return min(count // 100 + 1, 10)

    def work(self, lines: list[bytes]) -> AnalysisChunk:
        games = []
        for line in lines:
            episode = Episode.from_record(json_module.loads(line))
            game = analysis_of(episode, self.request.seconds)
            if self.request.review:
                game.review = review_of(episode)
            games.append(game)
        return AnalysisChunk(results=games)
