"""A trained `CardNetwork` as an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from kabale_agents.cards.network import CardNetwork
from kabale_agents.core.choosing import CHANCE, ChoosingAgent, Decision, chances_of
from kabale_agents.core.traits import RAW_CARDS, Traits
from kabale_agents.weights import Weights
from kabale_env.jit import Array

_AT_ONCE_ON_A_CPU = 64  # positions; more would not fit its cache


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ValueError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None


class CardAgent(ChoosingAgent):
    """Plays the likeliest move.

    Torch sums in another order for each batch size and device. So the network runs in doubles and
    its logits are rounded, which leaves the moves the same everywhere.
    """

    traits = Traits(uses=(RAW_CARDS,), batch_size=100)
    kind_of_score = CHANCE

    def __init__(
        self, game: str, options: Mapping[str, Any], weights: Weights, device: str
    ) -> None:
        super().__init__(game, options)
        check_device(device)
        parameters = {name: torch.tensor(array) for name, array in weights.arrays.items()}
        try:
            with torch.random.fork_rng(devices=[]):  # validation must not disturb a training run
                network = CardNetwork(game, **weights.about["shape"])
            network.load_state_dict(parameters)
        except (KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"the weights are damaged: {' '.join(str(error).split())}") from None
        self._network, self._device = network.double().to(device), torch.device(device)

    def _decide(self, observations: Array, masks: Array, games: Array) -> Decision:
        size = _AT_ONCE_ON_A_CPU if self._device.type == "cpu" else len(masks)
        inputs = (observations.view(np.int8).reshape(len(masks), -1), masks)
        parts = (torch.split(torch.tensor(array, device=self._device), size) for array in inputs)
        with torch.inference_mode():
            outputs = zip(*map(self._network, *parts), strict=True)
            logits, values = (torch.cat(output).float().numpy(force=True) for output in outputs)
        return Decision(np.where(masks, chances_of(logits, masks), -np.inf), values)
