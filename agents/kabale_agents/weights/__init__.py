"""Trained weights: a user's, and those in the package."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kabale_agents.core.dense import Layer
from kabale_agents.weights.about import FEATURES_VERSION, About, Header
from kabale_agents.weights.archive import load_arrays, save_arrays
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.run_record.migration import record_in_weights
from kabale_env.support.files import digest_of

USER_PREFIX = "network."  # before the names of the arrays of a user's network
_DEALS = "training deals"  # the name of their array in a file
_LARGEST_WEIGHT = 1e6  # far beyond any that learning gives; larger ones could overflow a sum


@dataclass(frozen=True)
class Weights:
    env: str
    policy: str
    lookahead: int
    arrays: dict[str, Array]
    about: About = field(default_factory=About)
    deals: Array | None = None  # the `fingerprints` of its deals, if they came from a file
    file: Path | None = None  # that they were read from
    folder: Path | None = None  # of their run, if that is at hand

    def layers(self, network: str) -> list[Layer]:
        """The dense layers that are stored under this name. Their shapes are not checked."""
        layers: list[Layer] = []
        while (name := f"{network}.{len(layers)}.weights") in self.arrays:
            biases = self.arrays.get(f"{network}.{len(layers)}.biases", np.empty(0))
            layers.append((self.arrays[name], biases))
        return layers

    def checked_layers(self, network: str, inputs: int, outputs: int) -> list[Layer]:
        """The same, for compiled code, which trusts the shapes."""
        layers = self.layers(network)
        width = inputs
        for index, (weights, biases) in enumerate(layers):
            if biases.ndim != 1 or not len(biases) or weights.shape != (width, len(biases)):
                raise self.damaged(f"layer {index} of the {network} has the wrong shape")
            width = len(biases)
        if not layers or width != outputs:
            raise self.damaged(f"the {network} is incomplete")
        return layers

    def damaged(self, cause: str) -> ValueError:
        return ValueError(f"{self.file or 'the file of weights'} is damaged: {cause}")

    def trained_options(self) -> Options:
        """The options of the env that they learnt in."""
        return Options.checked(find_game(self.env), self.about.env_options)

    def count_trained_on(self, deals: Iterable[Iterable[int]]) -> int:
        """How many of these deals, each given as 52 card numbers, the weights were trained on.

        Without a file of deals that is none, since training and scoring draw from separate streams.
        """
        if self.deals is None:
            return 0
        return int(np.isin(fingerprints(deals), self.deals).sum())

    def traits(self) -> dict[str, Any]:
        """The traits that they give an agent. `uses` is the help that they inherited."""
        run = self.about.run
        about = {"training": run.model_dump()}
        return {"digest": self.digest(), "about": about, "uses": tuple(run.uses)}

    def digest(self) -> str:
        return digest_of(b"".join(array.tobytes() for array in self.arrays.values()))

    def save(self, path: Path) -> None:
        header = Header(env=self.env, policy=self.policy, lookahead=self.lookahead)
        for_people = {"command": self.about.run.command, "seed": self.about.run.seed}
        record = header.model_dump() | for_people | self.about.model_dump()
        arrays = dict(self.arrays)
        if self.deals is not None:
            arrays[_DEALS] = self.deals
        save_arrays(path, record, arrays, compress=True)


def load_weights(path: Path, game: Game) -> Weights:
    record, arrays = load_arrays(path)
    if (env := record.get("env")) != game.env_id:
        raise ValueError(f"{path} holds weights for {env}, not for {game.env_id}")
    if (features := record.get("features")) != FEATURES_VERSION:
        raise ValueError(f"{path} needs a newer kabale: its features have version {features!r}")
    deals = arrays.pop(_DEALS, None)
    try:
        header = Header.checked(record)
        if "run" not in record:
            record["run"] = record_in_weights(record)
        about = About.checked(record)
        Options.checked(game, about.env_options)
        _check_numbers(arrays)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return Weights(header.env, header.policy, header.lookahead, arrays, about, deals, file=path)


def _check_numbers(arrays: dict[str, Array]) -> None:
    """The buffers of a user's network may hold anything, so its outputs are checked instead."""
    for name, array in arrays.items():
        if not name.startswith(USER_PREFIX) and not is_sane(array):
            raise ValueError(f"{name} holds something else than numbers below {_LARGEST_WEIGHT:g}")


def is_sane(array: Array) -> bool:
    """Whether it holds floats of a size that learning gives. NaN fails the comparison too."""
    return array.dtype.kind == "f" and bool((np.abs(array) < np.float64(_LARGEST_WEIGHT)).all())


def fingerprints(deals: Iterable[Iterable[int]]) -> Array:
    """A 64-bit hash of each deal."""
    digests = (hashlib.blake2b(bytes(deal), digest_size=8).digest() for deal in deals)
    return np.frombuffer(b"".join(digests), "<u8")


def arrays_of(network: str, layers: list[Layer]) -> dict[str, Array]:
    """Dense layers, under the names by which `Weights.layers` finds them."""
    arrays = {}
    for index, (weights, biases) in enumerate(layers):
        arrays[f"{network}.{index}.weights"] = weights.astype(np.float32)
        arrays[f"{network}.{index}.biases"] = biases.astype(np.float32)
    return arrays
