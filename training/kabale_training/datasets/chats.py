"""Episodes as chats, on which a language model can be fine-tuned."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kabale_agents.core.decisions import views_behind_adapter
from kabale_agents.core.direct import DirectMoves, shown_options
from kabale_agents.core.random_agent import RandomAgent
from kabale_env.episodes import Episode
from kabale_env.games import action_name
from kabale_env.options import Options
from kabale_env.text.writing import question_for

_START = b'{"messages": ['  # of every line


def check_rules(game: str, options: dict[str, Any]) -> None:
    """A chat shows what `llm` would see behind the adapter, so the adapter must take the rules."""
    try:
        DirectMoves(RandomAgent(game, options), options)
    except ValueError as error:
        raise ValueError(f"--chat shows the game as the agent llm sees it, and {error}") from None


def check_replaceable(path: Path) -> None:
    """Only earlier chats are replaced unasked."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(len(_START))
    if start not in (b"", _START):
        raise ValueError(
            f"{path} exists and holds no chats: choose another file, or add --overwrite"
        )


def chat_lines(episodes: Iterable[Episode]) -> Iterator[str]:
    """For each decision in which `llm` would have a choice, and be offered the agent's move."""
    for episode in episodes:
        options = shown_options(Options.named(episode.env, episode.options))
        for observation, mask, move in views_behind_adapter(episode).values():
            is_offered = move >= 0 and mask[move]
            if is_offered and mask.sum() > 1:
                question = question_for(episode.env, observation, mask, options)
                reply = {"role": "assistant", "content": f"Move: {action_name(episode.env, move)}"}
                yield json.dumps({"messages": [question, reply]})
