"""A trained torch network as an agent: `CardNetwork`, or a user's."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kabale_agents.cards.user_network import checked_outputs
from kabale_agents.core.agent import as_numbers
from kabale_agents.core.choosing import CHANCE, ChoosingAgent, MoveScores, chances_of
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import RAW_CARDS, Traits
from kabale_env.jit import Array

_AT_ONCE_ON_A_CPU = 128  # positions; more would not fit its cache


def named_device(name: str) -> torch.device:
    """It need not exist on this machine. `auto` is CUDA where there is one, and else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    with _blaming_device(name):
        return torch.device(name)


def checked_device(name: str) -> torch.device:
    """The same, if it works here."""
    device = named_device(name)
    with _blaming_device(name):
        torch.zeros(1, device=device).cpu()
    return device


@contextlib.contextmanager
def _blaming_device(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ValueError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None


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
        network: nn.Module,
        device: str,
        in_doubles: bool,
    ) -> None:
        super().__init__(game, options)
        self._device = checked_device(device)
        if in_doubles and self._device.type != "mps":
            network = network.double()
        self._network = network.to(self._device).eval()
        declared = tuple(word for part in network.modules() for word in uses_of(part))
        self.traits = self.traits.plus(uses=declared, device=self._device.type)

    @torch.no_grad()
    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        at_once = _AT_ONCE_ON_A_CPU if self._device.type == "cpu" else len(masks)
        inputs = torch.tensor(as_numbers(observations).astype(np.float32), device=self._device)
        legal = torch.tensor(masks != 0, device=self._device)
        logits = []
        values = []
        for some, their_masks in zip(inputs.split(at_once), legal.split(at_once), strict=True):
            their_logits, their_values = checked_outputs(
                self._network(some, their_masks), their_masks
            )
            logits.append(their_logits)
            values.append(their_values)
        chances = chances_of(_joined(logits), masks)
        return MoveScores(np.where(masks, chances, -np.inf), _joined(values))


def _joined(parts: list[Tensor]) -> Array:
    return torch.cat(parts).float().numpy(force=True)
