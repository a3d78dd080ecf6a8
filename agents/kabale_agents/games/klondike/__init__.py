"""What the agents know about Klondike."""

from kabale_agents.games.klondike import greedy, puzzle
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KlondikePuzzle,
    node=puzzle.KlondikeNode,
    greedy=greedy.greedy_agent,
)
