"""A position that a user has typed: advice for it, and the solver's verdict."""

from dataclasses import asdict
from pathlib import Path

from kabale_agents import solve
from kabale_agents.core.advice import Advice, advise, in_words
from kabale_agents.loading import AgentSource
from kabale_env import Position, action_name
from kabale_env.engine.cards import CARDS
from kabale_env.games import find_game
from kabale_env.support.files import numbered_lines, write_json
from kabale_env.text import typed_position
from kabale_training.scoring.summary import header_of

_VERDICTS = {
    "winnable": "winnable:",
    "unwinnable": "unwinnable: no play wins from here",
    "unknown": "unknown: try more --seconds or --memory",
}


def read_position(game: str, path: Path, draw: int | None) -> Position:
    """Its unseen cards lie anywhere."""
    game = find_game(game).name
    text = "\n".join(line for _, line in numbered_lines(path))
    try:
        return typed_position(game, text, draw=draw)
    except ValueError as error:
        raise ValueError(
            f"{path}{', ' if str(error).startswith('line') else ': '}{error}"
        ) from None


def advise_position(position: Position, agent: str, output: Path | None) -> Advice:
    game, options = position.game.name, position.options.as_dict()
    advice = advise(AgentSource.find(agent, game).make(options), position)
    if output:
        name = None if advice.action is None else action_name(game, advice.action)
        write_json(
            output, header_of(game, options) | {"agent": agent, "name": name} | asdict(advice)
        )
    return advice


def solve_position(
    position: Position, seconds: float, memory: int, output: Path | None
) -> list[str]:
    """Returns the lines to print."""
    if (unknown := CARDS - int(position.states["seen"][0]).bit_count()) > 1:
        raise ValueError(
            f"{unknown} cards are ??, and the solver needs them all, such as <4H> for a face-down "
            "card; kabale advise works without them"
        )
    solution = solve(position, seconds=seconds, memory_mb=memory)
    line = list(in_words(position, solution.actions))
    if output:
        record = header_of(position.game.name, position.options.as_dict()) | {"knows": "all"}
        record |= {"verdict": solution.verdict, "actions": solution.actions, "moves": line}
        write_json(output, record)
    lines = [_VERDICTS[solution.verdict], *(f"{n:>4}. {words}" for n, words in enumerate(line, 1))]
    if solution.verdict == "winnable":
        lines.append("Any cards that are left now go up in the order of their ranks.")
    return lines
