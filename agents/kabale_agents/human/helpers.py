"""Agents and the solver as helpers to the person playing. All of this may run on a thread."""

from collections.abc import Iterator

from kabale_agents.core.agent import GIVE_UP, BatchAgent
from kabale_agents.core.playing import agent_seed, next_action
from kabale_agents.loading import AgentSource
from kabale_agents.solver import solve
from kabale_env.games import action_name
from kabale_env.position import Position

_SOLVER_SECONDS = 3
_FINISHED = {
    "winnable": "That game was finished and won.",
    "unwinnable": "That game could no longer be won.",
    "unknown": "No win was found for that game.",
}


def _agent_for(name: str, position: Position) -> BatchAgent:
    agent = AgentSource.find(name, position.game.name).make(position.options.as_dict())
    agent.reset(agent_seed(0))
    return agent


def hint(name: str, position: Position) -> str:
    agent = _agent_for(name, position)
    action = next_action(agent, position)
    [note] = agent.notes()
    if action == GIVE_UP:
        return f"{name} would give up"
    if note and note.chosen is not None and note.chosen != action:
        return f"{name}: turn the hand, to play {action_name(position.game.name, note.chosen)}"
    return f"{name}: {position.describe(action)}"


def agent_moves(name: str, position: Position) -> Iterator[int]:
    """The agent's actions, played on `position`, until the game ends or it gives up."""
    agent = _agent_for(name, position)
    while not position.end and (action := next_action(agent, position)) != GIVE_UP:
        yield action
        position.step_uncounted(action)


def finishing_moves(position: Position) -> tuple[tuple[int, ...], str]:
    """Actions that win, if the solver finds any, and what to tell the player."""
    solution = solve(position, seconds=_SOLVER_SECONDS)
    return solution.actions, _FINISHED[solution.verdict]
