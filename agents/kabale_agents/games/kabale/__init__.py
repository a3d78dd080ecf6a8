"""What the agents know about Kabale."""

from kabale_agents.games.kabale import greedy, puzzle
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KabalePuzzle,
    node=puzzle.KabaleNode,
    greedy=greedy.KabaleGreedy,
)
