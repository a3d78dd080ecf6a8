"""The network of the policy `moves`, which scores each legal move by its hand-made features."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kabale_agents.cards.network import by_position
from kabale_agents.games import toolkit_of
from kabale_agents.networks.feature_cache import FeatureCache
from kabale_agents.scorer.describing import FeatureMaker
from kabale_agents.scorer.network import new_network, run_network
from kabale_agents.weights import Layer
from kabale_env.games.game import Game


class MoveNetwork(nn.Sequential):
    """A call without gradients belongs to a rollout, whose features are kept for the update."""

    def __init__(
        self,
        game: Game,
        hidden: Sequence[int],
        lookahead: int,
        threads: int,
        activation: Callable[[], nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        self._game, self._threads, self._uses_relu = game, threads, activation is nn.ReLU
        self._features = FeatureCache(FeatureMaker(game, lookahead, threads))
        widths = [toolkit_of(game).feature_count, *hidden]
        for inputs, outputs in pairwise(widths):
            self.append(orthogonal_layer(inputs, outputs, 1))
            self.append(nn.ReLU(inplace=True) if self._uses_relu else activation())
        self.append(orthogonal_layer(widths[-1], 2, 0.01))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        is_rollout, device = not torch.is_grad_enabled(), observations.device
        describe = self._features.make if is_rollout else self._features.find
        moves = describe(
            self._game.as_records(observations.numpy(force=True)), masks.numpy(force=True)
        )
        if is_rollout and device.type == "cpu" and self._uses_relu:
            # The compiled network skips the zeros, and runs on the threads that made the features.
            network = new_network(layers_of(self))
            outputs = torch.from_numpy(run_network(network, moves.features, self._threads))
        else:
            outputs = super().forward(torch.as_tensor(moves.features, device=device))  # type: ignore[no-untyped-call]
        games = np.repeat(np.arange(len(masks)), moves.counts)
        places = (torch.as_tensor(array, device=device) for array in (games, moves.actions))
        return by_position(outputs, masks, *places)


def orthogonal_layer(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def layers_of(modules: Iterable[nn.Module]) -> list[Layer]:
    """Copies of the linear layers' parameters."""
    return [
        (module.weight.numpy(force=True).T.copy(), module.bias.numpy(force=True).copy())
        for module in modules
        if isinstance(module, nn.Linear)
    ]


def load_layers(modules: Iterable[nn.Module], layers: list[Layer]) -> None:
    linear = (module for module in modules if isinstance(module, nn.Linear))
    for module, (weights, biases) in zip(linear, layers, strict=True):
        module.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
