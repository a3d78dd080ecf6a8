"""Dense layers in torch, to and from the arrays of a weights file. This imports torch."""

from collections.abc import Iterable

import torch
from torch import nn

from kabale_agents.core.dense import Layer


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
