"""The network of each policy, and its weights as plain arrays."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kabale_agents.cards.agent import checked_device
from kabale_agents.cards.network import CardNetwork
from kabale_agents.cards.own import OwnNetwork
from kabale_agents.weights import OWN, OWN_PREFIX, Weights, arrays_of
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_training.learning.learner import state_of
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.settings import Settings
from kabale_training.move_network import MoveNetwork, layers_of, orthogonal_layer


class Mlp(nn.Module):
    """Stable-Baselines3's `MlpPolicy`, on the observation divided by its upper bounds."""

    def __init__(self, game: Game, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.scale = nn.Buffer(1 / torch.tensor(game.observation_bounds[1]), persistent=False)
        self.actor, self.critic = nn.Sequential(), nn.Sequential()
        for layers in (self.actor, self.critic):
            for inputs, outputs in pairwise([game.observation_size, *hidden]):
                layers.extend([orthogonal_layer(inputs, outputs, 2**0.5), nn.Tanh()])
        self.logits = orthogonal_layer(hidden[-1], game.actions, 0.01)
        self.value = orthogonal_layer(hidden[-1], 1, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        scaled = observations * self.scale
        return self.logits(self.actor(scaled)), self.value(self.critic(scaled))[:, 0]

    def arrays(self) -> dict[str, Array]:
        """The scale goes into the first layers, so that an agent feeds them the plain numbers."""
        arrays: dict[str, Array] = {}
        for name, head in (("actor", self.logits), ("critic", self.value)):
            (weights, biases), *rest = layers_of([*getattr(self, name), head])
            scaled = weights * self.scale.numpy(force=True)[:, None]
            arrays |= arrays_of(name, [(scaled, biases), *rest])
        return arrays


def network_for(settings: Settings, own: OwnNetwork | None, threads: int) -> nn.Module:
    """With random weights, on the settings' device."""
    game, device = find_game(settings.game), checked_device(settings.device)
    if not own:
        return _built_in(game, settings, threads).to(device)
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


def _built_in(game: Game, settings: Settings, threads: int) -> nn.Module:
    assert settings.hidden
    if settings.policy == "moves":
        return MoveNetwork(game, settings.hidden, settings.lookahead, threads)
    if settings.policy == "mlp":
        return Mlp(game, settings.hidden)
    return CardNetwork(game.name, **settings.model_dump(include={"width", "layers", "hidden"}))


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
