"""The torch network of each policy of PPO. Importing this imports torch."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from kabale_agents.cards.mlp import Mlp
from kabale_agents.cards.network import CardNetwork
from kabale_agents.cards.own import load_state
from kabale_agents.core.torch_layers import load_layers
from kabale_agents.moves.network import MoveNetwork
from kabale_agents.weights import Weights
from kabale_env.games.game import Game


def new_network_of(policy: str, game: Game, shape: Mapping[str, Any], threads: int) -> nn.Module:
    """With random weights. `shape` is as `Weights.shape` gives it."""
    if policy == "moves":
        return MoveNetwork(game, shape["hidden"], shape["lookahead"], threads)
    if policy == "mlp":
        return Mlp(game, shape["hidden"])
    return CardNetwork(game.name, shape["width"], shape["layers"], shape["hidden"])


def load_into(network: nn.Module, weights: Weights) -> None:
    if isinstance(network, Mlp):
        network.load(weights)
    elif weights.policy == "moves":
        load_layers(network.children(), weights.layers("scorer"))
    else:
        load_state(network, weights)
