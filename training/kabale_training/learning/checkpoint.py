"""checkpoint.npz: all that a run of `kabale train` needs to go on."""

from pathlib import Path

import torch
from pydantic import ConfigDict
from torch import nn

from kabale_agents.cards.user_network import state_of
from kabale_agents.weights.about import NetworkRecord
from kabale_agents.weights.archive import load_arrays
from kabale_env.jit import Array
from kabale_env.support.schema import Schema
from kabale_training.learning.recorder import Validation


class Checkpoint(Schema):
    """What the file holds besides the arrays of `training_state`."""

    model_config = ConfigDict(extra="ignore")

    steps: int
    seconds: float
    history: list[Validation]
    network: NetworkRecord | None = None


def load_checkpoint(path: Path) -> tuple[Checkpoint, dict[str, Array]]:
    record, arrays = load_arrays(path)
    try:
        return Checkpoint.checked(record), arrays
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def training_state(network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays = state_of(network, "network/")
    for index, moments in optimizer.state_dict()["state"].items():
        for name, moment in moments.items():
            arrays[f"optimiser/{index}/{name}"] = moment.numpy(force=True).copy()
    return arrays


def restore_training_state(
    network: nn.Module, optimizer: torch.optim.Optimizer, arrays: dict[str, Array]
) -> None:
    parameters = {}
    optimizer_state = optimizer.state_dict()
    for key, array in _with_todays_names(arrays, network).items():
        part, _, name = key.partition("/")
        if part == "optimiser":
            index, _, moment = name.partition("/")
            optimizer_state["state"].setdefault(int(index), {})[moment] = torch.tensor(array)
        else:
            parameters[name] = torch.tensor(array)
    network.load_state_dict(parameters)
    optimizer.load_state_dict(optimizer_state)


def _with_todays_names(arrays: dict[str, Array], network: nn.Module) -> dict[str, Array]:
    """Up to version 0.2 the parameters had Stable-Baselines3's names, in the same order."""
    names = iter(network.state_dict())
    renamed = {}
    for key, array in arrays.items():
        if key.startswith(("optimiser/", "network/")):
            renamed[key] = array
        elif "features_extractor" not in key:
            renamed[f"network/{next(names, key)}"] = array
    return renamed
