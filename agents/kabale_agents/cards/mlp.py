"""The network of the policy `mlp`."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from kabale_agents.core.torch_layers import layers_of, load_layers, orthogonal_layer
from kabale_agents.weights import Weights, arrays_of
from kabale_env.games.game import Game
from kabale_env.jit import Array


class Mlp(nn.Module):
    """Stable-Baselines3's `MlpPolicy`, on the observation divided by its upper bounds."""

    def __init__(self, game: Game, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.scale = nn.Buffer(1 / torch.tensor(game.observation_bounds[1]), persistent=False)
        self.actor = nn.Sequential()
        self.critic = nn.Sequential()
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

    def load(self, stored: Weights) -> None:
        for name, head in (("actor", self.logits), ("critic", self.value)):
            (weights, biases), *rest = stored.checked_layers(
                name, len(self.scale), head.out_features
            )
            unscaled = weights / self.scale.numpy(force=True)[:, None]
            load_layers([*getattr(self, name), head], [(unscaled, biases), *rest])
