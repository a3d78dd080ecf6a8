"""A trained torch network as an agent: `CardNetwork`, or a user's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from kabale_agents.cards.network import CardNetwork
from kabale_agents.cards.own import OwnNetwork, checked_outputs, load_state
from kabale_agents.core.agent import as_numbers
from kabale_agents.core.choosing import CHANCE, ChoosingAgent, Decision, chances_of
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import RAW_CARDS, Traits
from kabale_agents.weights import Weights
from kabale_env.jit import Array

_AT_ONCE_ON_A_CPU = 128  # positions; more would not fit its cache


def checked_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ValueError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None
    return torch.device(name)


class NetworkAgent(ChoosingAgent):
    """Plays the likeliest legal move, in eval mode.

    Torch sums in another order for each batch size and device. So `CardNetwork` runs in doubles
    and its logits are rounded, which leaves its moves the same everywhere but on MPS, which has no
    doubles. A user's network runs as it did in training.
    """

    traits = Traits(uses=(RAW_CARDS,), batch_size=100)
    kind_of_score = CHANCE

    def __init__(
        self,
        game: str,
        options: Mapping[str, Any],
        weights: Weights,
        device: str,
        own: OwnNetwork | None = None,
    ) -> None:
        super().__init__(game, options)
        self._device = checked_device(device)
        self.traits = self.traits.plus(device=self._device.type)
        with torch.random.fork_rng(devices=[]):  # building one draws its first weights
            network = own.build(self.game) if own else CardNetwork(game, **weights.about["shape"])
        load_state(network, weights)
        network = network if own or self._device.type == "mps" else network.double()
        declared = [word for part in network.modules() for word in uses_of(part)]
        self.traits = self.traits.plus(uses=(*declared, *uses_of(own and own.factory)))
        self._network = network.to(self._device).eval()

    @torch.no_grad()
    def _decide(self, observations: Array, masks: Array, games: Array) -> Decision:
        size = _AT_ONCE_ON_A_CPU if self._device.type == "cpu" else len(masks)
        numbers = as_numbers(observations).astype(np.float32)
        inputs = (torch.tensor(a, device=self._device).split(size) for a in (numbers, masks != 0))
        outputs = [
            checked_outputs(self._network(some, their_masks), their_masks)
            for some, their_masks in zip(*inputs, strict=True)
        ]
        logits, values = (
            torch.cat(parts).float().numpy(force=True) for parts in zip(*outputs, strict=True)
        )
        return Decision(np.where(masks, chances_of(logits, masks), -np.inf), values)
