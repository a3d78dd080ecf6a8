"""What the training loop needs of an algorithm."""

from typing import Protocol

import torch
from torch import nn

from kabale_agents.weights import Weights
from kabale_agents.weights.about import About


class Learner(Protocol):
    @property
    def network(self) -> nn.Module: ...
    @property
    def optimizer(self) -> torch.optim.Optimizer: ...

    def learn(self, remaining: float) -> tuple[int, dict[str, float]]:
        """Play on and update. Returns the steps that it took, and figures for TensorBoard.

        `remaining` is the share of the run that is still to come.
        """

    def weights(self, about: About) -> Weights:
        """A copy, as an agent plays them."""

    def start_from(self, weights: Weights) -> None: ...

    def temperatures(self) -> tuple[float, ...]:
        """Those at which its weights are worth validating. 0 plays the likeliest move."""
