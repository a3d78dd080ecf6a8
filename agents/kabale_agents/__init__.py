"""Players for Kabale and Klondike, and the solver that knows every card."""

from kabale_agents.base import Agent, BatchAgent
from kabale_agents.loading import load_agent
from kabale_agents.solver import Solution, solve

__all__ = ["Agent", "BatchAgent", "Solution", "load_agent", "solve"]
