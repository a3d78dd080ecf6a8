"""What the agents know about Klondike."""

from kabale_agents.games.klondike import features, greedy, heuristic, puzzle
from kabale_agents.games.toolkit import Toolkit

TOOLKIT = Toolkit(
    puzzle=puzzle.KlondikePuzzle,
    node=puzzle.KlondikeNode,
    features=features.KlondikeFeatures,
    heuristic=heuristic.WEIGHTS,
    greedy=greedy.greedy_agent,
    undecided_credit=0.04,
    reward_units={"standard": 700, "vegas": 260},
)
