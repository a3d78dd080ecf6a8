"""The network that a run of PPO begins with."""

import torch
from torch import Tensor, nn

from kabale_agents.cards.agent import checked_device
from kabale_agents.loading.policies import Means
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import find_game
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.settings import PpoSettings


def network_for(settings: PpoSettings, means: Means) -> nn.Module:
    """With random weights, on the settings' device."""
    network = settings.policy_entry.new_network(find_game(settings.game), settings.given(), means)
    network = network.to(checked_device(settings.device)).eval()
    if means.user_network:
        with torch.no_grad():  # a lazy layer gets its weights from its first call
            network(*first_positions(settings))
    return network


def few_games(settings: PpoSettings) -> TrainingGames:
    game = find_game(settings.game)
    return TrainingGames(game, settings.training_options(), count=8, seed=0, deals=NO_CHOICES)


def first_positions(settings: PpoSettings) -> tuple[Tensor, Tensor]:
    """A few observations and masks, as a network takes them."""
    observations, masks = few_games(settings).view()
    device = checked_device(settings.device)
    return torch.tensor(observations, device=device).float(), torch.tensor(masks, device=device)
