"""What the agents know about Klondike."""

from kabale_agents.games.klondike import features, greedy, heuristic, puzzle, value_features
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KlondikePuzzle,
    node=puzzle.KlondikeNode,
    features=features.KlondikeFeatures,
    value_features=value_features.KlondikeValueFeatures,
    positions_to_list=200,
    heuristic=heuristic.WEIGHTS,
    greedy=greedy.greedy_agent,
)
