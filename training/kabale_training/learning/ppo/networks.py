"""The network of each policy, and its weights as plain arrays."""

from typing import Any

import torch
from torch import Tensor, nn

from kabale_agents.cards.agent import checked_device
from kabale_agents.cards.mlp import Mlp
from kabale_agents.cards.network import CardNetwork
from kabale_agents.cards.own import OwnNetwork
from kabale_agents.core.torch_layers import layers_of
from kabale_agents.loading.networks import new_network_of
from kabale_agents.weights import OWN, OWN_PREFIX, Weights, arrays_of
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import find_game
from kabale_training.learning.learner import state_of
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.settings import Settings


def network_for(settings: Settings, own: OwnNetwork | None, threads: int) -> nn.Module:
    """With random weights, on the settings' device."""
    game, device = find_game(settings.game), checked_device(settings.device)
    if not own:
        return new_network_of(settings.policy, game, settings.given(), threads).to(device)
    network = own.build(game).to(device).eval()
    with torch.no_grad():  # a lazy layer gets its weights from its first call
        network(*first_positions(settings))
    return network


def first_positions(settings: Settings) -> tuple[Tensor, Tensor]:
    """A few observations and masks, as a network takes them."""
    games = TrainingGames(find_game(settings.game), settings.training_options(), 8, 0, NO_CHOICES)
    device = checked_device(settings.device)
    observations, masks = (torch.tensor(array, device=device) for array in games.view())
    return observations.float(), masks


def weights_of(network: nn.Module, settings: Settings, about: dict[str, Any]) -> Weights:
    if settings.has_own_network:
        arrays = state_of(network, OWN_PREFIX)
    elif isinstance(network, CardNetwork):
        arrays, about = state_of(network), about | {"shape": network.shape}
    elif isinstance(network, Mlp):
        arrays = network.arrays()
    else:
        arrays = arrays_of("scorer", layers_of(network.children()))
    policy = OWN if settings.has_own_network else settings.policy
    return Weights(find_game(settings.game).env_id, policy, settings.lookahead, arrays, about)
