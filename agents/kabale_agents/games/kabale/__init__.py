"""What the agents know about Kabale."""

from kabale_agents.games.kabale import features, greedy, heuristic, puzzle, value_features
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KabalePuzzle,
    node=puzzle.KabaleNode,
    features=features.KabaleFeatures,
    value_features=value_features.KabaleValueFeatures,
    positions_to_list=1000,  # the way to the right card often leads through much of the stock
    heuristic=heuristic.WEIGHTS,
    greedy=greedy.KabaleGreedy,
)
