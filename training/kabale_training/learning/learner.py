"""What the training loop needs of an algorithm, and the state that a checkpoint keeps of it."""

from typing import Any, Protocol

import torch
from torch import nn

from kabale_agents.weights import Weights
from kabale_env.jit import Array


class Learner(Protocol):
    @property
    def network(self) -> nn.Module: ...
    @property
    def optimizer(self) -> torch.optim.Optimizer: ...

    def learn(self, remaining: float) -> tuple[int, dict[str, float]]:
        """Play on and update. Returns the steps that it took, and figures for TensorBoard.

        `remaining` is the share of the run that is still to come.
        """

    def weights(self, about: dict[str, Any]) -> Weights:
        """A copy, as an agent plays them."""

    def start_from(self, weights: Weights) -> None: ...


def state_of(network: nn.Module, prefix: str = "") -> dict[str, Array]:
    """Copies of the parameters and the buffers."""
    state = network.state_dict(prefix=prefix)
    return {
        name: (part.float() if part.dtype == torch.bfloat16 else part).numpy(force=True).copy()
        for name, part in state.items()  # NumPy has no bfloat16
    }


def training_state(network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays = state_of(network, "network/")
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{k}": v.numpy(force=True).copy() for k, v in moments.items()}
    return arrays


def restore_training_state(
    network: nn.Module, optimizer: torch.optim.Optimizer, arrays: dict[str, Array]
) -> None:
    parameters, moments, names = {}, optimizer.state_dict(), iter(network.state_dict())
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        if part == "optimiser":
            index, _, name = name.partition("/")
            moments["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        elif part == "network":
            parameters[name] = torch.tensor(array)
        elif "features_extractor" not in name:
            # Up to version 0.2 the parameters had Stable-Baselines3's names, in the same order.
            parameters[next(names, name)] = torch.tensor(array)
    network.load_state_dict(parameters)
    optimizer.load_state_dict(moments)
