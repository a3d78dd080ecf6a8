"""One game, as `benchmark` plays it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kabale_agents.loading import AgentSource
from kabale_env.episodes import Episode
from kabale_env.options import rules_of
from kabale_env.support.checks import whole_number
from kabale_env.support.files import check_outputs
from kabale_env.support.notices import notice, notice_traceback
from kabale_env.support.opened import files_opened
from kabale_env.tasks import SCORED_DEALS, find_task
from kabale_training.commands import with_slashes
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.scoring.playing import EVERY_GAME, PlayWorkload
from kabale_training.workers.items import DEFAULT_GAMES, Deals, DealSource
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Runner


def play_one(
    game: str,
    agent: str,
    index: int,
    *,
    deals: DealSource = None,
    seed: int | str = 0,
    options: Mapping[str, Any] | None = None,
    output: Path | None = None,
) -> Episode:
    """Game number `index` of `benchmark --episodes`, played in this process.

    `output` is a file that the caller will write, and so must be none that the agent reads.
    """
    task = find_task(game)
    game_name, rules = rules_of(game, None, None, options)
    index = whole_number("--index", index, 0)
    games = max(index + 1, SCORED_DEALS if task else DEFAULT_GAMES)
    items = Deals(games if deals is None else None, deals, seed).items(game_name)
    whole_number("--index", index, 0, items.size - 1)
    with Workers(jobs=0) as workers:
        with files_opened() as inputs:
            source = AgentSource.find(agent, game)
            player = CheckedAgent.checked(workers, with_slashes(agent), source, rules)
        check_outputs([output], *inputs)
        workload = PlayWorkload(
            game_name, player, EVERY_GAME, EVERY_GAME, task=task.name if task else None
        )
        numbers = _games_that_bear_on(index, workload, items.size)
        chunk = workload.run(Runner(), numbers.start, items.take(numbers))
    for failure in chunk.failures:
        if failure.game == index:
            notice_traceback(failure.traceback)
            notice(f"{agent} failed at step {failure.step}: {failure.error}")
    return Episode.from_record(json.loads(chunk.episodes[index]))


def _games_that_bear_on(index: int, workload: PlayWorkload, count: int) -> range:
    """A user's agent may carry anything, such as a generator, through the games of its chunk."""
    if workload.agent.traits.trusted:
        return range(index, index + 1)
    size = workload.chunk_size(count)
    first = index - index % size
    end = min(first + size, count) if workload.plays_as_batch(first) else index + 1
    return range(first, end)
