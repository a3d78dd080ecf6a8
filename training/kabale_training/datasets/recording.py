"""Playing the games of a dataset."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kabale_agents.loading import AgentSource
from kabale_env.episodes import Episode
from kabale_env.support.files import check_unread
from kabale_env.support.opened import files_opened
from kabale_training.analysis.solving import SolveWorkload, won_episodes
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.scoring.playing import EVERY_GAME, PlayWorkload, kept_episodes
from kabale_training.workers.items import Deals, Items
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import GameRequest


class DatasetRequest(GameRequest):
    command = "dataset"

    dataset: str = ""  # the path of its folder or file
    agent: str
    seconds: float | None = None  # the solver's time for each deal, if the solver plays
    weights: str | None = None  # their digest, if a run plays

    def naming_keys(self) -> dict[str, Any]:
        return {"game": self.game, "dataset": self.dataset}


class Recording(NamedTuple):
    deals: Items
    episodes: Iterator[Episode]  # to be read while the workers are open
    errors: int  # games in which the agent failed


def record(workers: Workers, request: DatasetRequest, path: Path, deals: Deals) -> Recording:
    """`path` is where the dataset will go."""
    request = request.model_copy(update={"dataset": str(path)})
    if request.seconds is not None:
        items = workers.begin_on_deals(request, None, deals)
        solving = SolveWorkload(request.game, request.options, request.seconds, keep_episodes=True)
        workers.run([solving], items, title="deals")
        return Recording(items, _episodes(won_episodes(workers, solving)), errors=0)

    with files_opened() as inputs:
        source = AgentSource.find(request.agent, request.game)
    agent = CheckedAgent.checked(workers, request.agent, source, request.options)
    check_unread([path], [*inputs, *agent.opened])
    digests = {"sources": agent.digests, "weights": source.weights_digest}
    items = workers.begin_on_deals(request.model_copy(update=digests), None, deals)
    workload = PlayWorkload(request.game, agent, episodes=EVERY_GAME)
    workers.run([workload], items)
    errors = sum(len(chunk.failures) for chunk in workers.chunks(workload))
    lines = (line for _, line in kept_episodes(workers, workload))
    return Recording(items, _episodes(lines), errors)


def _episodes(lines: Iterable[str]) -> Iterator[Episode]:
    return (Episode.from_record(json.loads(line)) for line in lines)
