"""A user's own torch module, which `kabale train` trains in place of `CardNetwork`."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from kabale_agents.weights import USER_PREFIX, Weights
from kabale_agents.weights.about import NetworkRecord
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.support.files import digest_of


@dataclass(frozen=True)
class UserNetwork:
    name: str  # as module:name
    factory: Callable[..., Any]  # usually the class
    keys: dict[str, Any]  # its keyword arguments besides `game`

    def build(self, game: Game) -> nn.Module:
        try:
            inspect.signature(self.factory).bind(game=game.name, **self.keys)
        except TypeError as error:
            wanted = ", ".join(["game", *self.keys])
            raise TypeError(f"expected a class that takes ({wanted}), but {error}") from None
        keys = json.loads(json.dumps(self.keys))  # as a later load will give them
        network = self.factory(game=game.name, **keys)
        if not isinstance(network, nn.Module):
            raise TypeError(f"expected a torch.nn.Module, not a {type(network).__name__}")
        return network

    def record(self) -> NetworkRecord:
        return NetworkRecord(name=self.name, keys=self.keys, source=self._digest_of_source())

    def _digest_of_source(self) -> str | None:
        """None where there is no file to read, as in a worker that was sent the class itself."""
        try:
            text = inspect.getsource(inspect.getmodule(self.factory))  # type: ignore[arg-type]
        except (OSError, TypeError):
            return None
        return digest_of(text.encode())

    def changes_since(self, record: NetworkRecord) -> tuple[str, ...]:
        """A warning, if this is not the code that a run recorded."""
        source = self._digest_of_source()
        if source and record.source and source != record.source:
            return (f"the source of {self.name} has changed since it was trained",)
        if self.name.rpartition(":")[2] != record.name.rpartition(":")[2]:
            return (f"it was trained as {record.name}, not as {self.name}",)
        return ()


def state_of(network: nn.Module, prefix: str = "") -> dict[str, Array]:
    """Copies of the parameters and the buffers."""
    arrays = {}
    for name, tensor in network.state_dict(prefix=prefix).items():
        plain = tensor.float() if tensor.dtype == torch.bfloat16 else tensor  # NumPy lacks it
        arrays[name] = plain.numpy(force=True).copy()
    return arrays


def load_state(network: nn.Module, weights: Weights) -> None:
    state = {
        name.removeprefix(USER_PREFIX): torch.tensor(array)
        for name, array in weights.arrays.items()
    }
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"the weights do not fit the network: {cause}") from None


def checked_outputs(outputs: Any, masks: Tensor) -> tuple[Tensor, Tensor]:
    """What a network's `forward` returned for these bool masks, if it is logits and values."""
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    found = [_shape_or_type(part) for part in parts]
    if found != [tuple(masks.shape), (len(masks),)]:
        raise ValueError(
            f"for {len(masks)} positions, forward must return logits {tuple(masks.shape)} and "
            f"values ({len(masks)},), not {' and '.join(map(str, found))}"
        )
    logits, values = parts
    if not torch.cat([logits[masks], values]).isfinite().all():
        raise ValueError("forward must return finite values and legal logits, not NaN or infinity")
    return logits, values


def _shape_or_type(output: Any) -> tuple[int, ...] | str:
    return tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
