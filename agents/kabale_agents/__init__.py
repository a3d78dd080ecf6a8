"""Players for Kabale and Klondike, and the solver that knows every card."""

from kabale_agents.afterstates.best_lines import Lines, best_lines
from kabale_agents.afterstates.move_values import move_values
from kabale_agents.core.agent import Agent, BatchAgent
from kabale_agents.core.decisions import seen_at
from kabale_agents.core.direct import with_direct_moves
from kabale_agents.loading import load_agent
from kabale_agents.loading.trained import load_network
from kabale_agents.solver import Solution, solve
from kabale_env import __version__ as __version__

__all__ = [
    "Agent",
    "BatchAgent",
    "Lines",
    "Solution",
    "best_lines",
    "load_agent",
    "load_network",
    "move_values",
    "seen_at",
    "solve",
    "with_direct_moves",
]
