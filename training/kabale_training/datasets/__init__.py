"""`kabale dataset`: an agent's games, to learn from."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kabale_agents.core.decisions import views_behind_adapter
from kabale_agents.core.direct import shown_options
from kabale_agents.loading import AgentSource
from kabale_env.episodes import Episode
from kabale_env.games import action_name
from kabale_env.options import Options
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import check_unread
from kabale_env.support.opened import files_opened
from kabale_env.text.writing import question_for
from kabale_training.analysis.solving import SOLVER_NAME, SolveWorkload
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.scoring.playing import PlayWorkload
from kabale_training.workers.items import Deals
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Workload


def play(
    workers: Workers, out: Path, game: str, options: Any, agent: str, seconds: float, deals: Deals
) -> Iterator[Episode]:
    workload: Workload
    more: dict[str, Any] = {"options": options, "agent": agent}
    if agent == SOLVER_NAME:
        workload = SolveWorkload(game, options, checked_seconds(seconds), keep_episodes=True)
        more["seconds"] = seconds
    else:
        with files_opened() as opened:
            source = AgentSource.find(agent, game)
        player = CheckedAgent.checked(workers, agent, source, options)
        check_unread([out], [*opened, *player.opened])
        workload = PlayWorkload(game, player, keeps_all=True, with_notes=False)
        more |= {"sources": player.digests, "weights": source.weights_digest}
    workers.on_deals({"game": game, "dataset": str(out)}, None, deals, **more)
    workers.finish([workload])
    return (
        Episode.from_record(json.loads(line)) for line in workers.journal.entries(0, "episodes")
    )


def chat_lines(episodes: Iterable[Episode]) -> Iterator[str]:
    """For each decision in which `llm` would have a choice, and be offered the agent's move."""
    for episode in episodes:
        options = shown_options(Options.named(episode.env, episode.options))
        for observation, mask, move in views_behind_adapter(episode).values():
            if move >= 0 and mask[move] and mask.sum() > 1:
                reply = {"role": "assistant", "content": f"Move: {action_name(episode.env, move)}"}
                question = question_for(episode.env, observation, mask, options)
                yield json.dumps({"messages": [question, reply]})
