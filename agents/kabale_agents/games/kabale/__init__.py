"""What the agents know about Kabale."""

from kabale_agents.games.kabale import features, greedy, heuristic, puzzle
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KabalePuzzle,
    node=puzzle.KabaleNode,
    features=features.KabaleFeatures,
    heuristic=heuristic.WEIGHTS,
    greedy=greedy.KabaleGreedy,
    undecided_credit=0.45,  # a hard sample is often a winnable one
)
