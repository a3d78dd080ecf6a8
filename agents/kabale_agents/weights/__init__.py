"""Trained weights: a user's, and those in the package."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.core.dense import Layer
from kabale_agents.moves.features import FEATURES_VERSION
from kabale_agents.moves.games import move_tools_of
from kabale_agents.moves.lookahead import MOST_LOOKAHEAD
from kabale_agents.weights.archive import load_arrays, save_arrays
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.run_record import RunRecord
from kabale_env.run_record.folder import ABOUT, read_stored_run
from kabale_env.run_record.migration import record_in_weights
from kabale_env.support.checks import whole_number
from kabale_env.support.files import digest_of

POLICIES = ("moves", "cards", "mlp", "td")
OWN = "own"  # the policy of weights for a user's own network, which `about["network"]` describes
OWN_PREFIX = "network."  # before the names of its arrays
_DEALS = "training deals"  # the name of their array in a file
_LARGEST_WEIGHT = 1e6  # far beyond any that learning gives; larger ones could overflow a sum


@dataclass(frozen=True)
class Weights:
    env: str
    policy: str
    lookahead: int
    arrays: dict[str, Array]
    about: dict[str, Any]  # the training's options, command and seed, and the step of the weights
    deals: Array | None = None  # the `fingerprints` of its deals, if they came from a file
    folder: Path | None = None  # of its run, if that is at hand

    def layers(self, network: str) -> list[Layer]:
        names = takewhile(
            lambda name: f"{name}.weights" in self.arrays, (f"{network}.{n}" for n in count())
        )
        missing = np.empty(())
        return [
            (self.arrays[f"{name}.weights"], self.arrays.get(f"{name}.biases", missing))
            for name in names
        ]

    def shape(self) -> dict[str, Any]:
        """The settings of `kabale train` that shaped a built-in policy's network."""
        if self.policy in ("cards", OWN):
            return dict(self.about.get("shape", {}))
        network = {"moves": "scorer", "mlp": "actor", "td": "value"}[self.policy]
        hidden = [len(biases) for _, biases in self.layers(network)[:-1]]
        return {"hidden": hidden, "lookahead": self.lookahead}

    def trained_options(self) -> Options:
        """Of the env that it learnt in. Where the file does not say, that had direct moves."""
        given = self.about.get("env_options", {"stock": "direct", "prune": True})
        return Options.checked(find_game(self.env), given)

    def count_trained_on(self, deals: Iterable[Iterable[int]]) -> int:
        """How many of these deals, each given as 52 card numbers, the weights were trained on.

        Without a file of deals that is none, since training and scoring draw from separate streams.
        """
        return 0 if self.deals is None else int(np.isin(fingerprints(deals), self.deals).sum())

    @property
    def run(self) -> RunRecord:
        """The record of the run that trained them."""
        run = RunRecord.checked(record_in_weights(self.about | {"env": self.env}))
        if not (self.folder and (self.folder / ABOUT).exists()):
            return run
        whole = read_stored_run(self.folder).record
        latest = {name: getattr(whole, name) for name in ("settings", "steps", "finished", "curve")}
        return run.model_copy(update=latest)

    def training(self) -> dict[str, Any]:
        return self.run.model_dump()

    def traits(self) -> dict[str, Any]:
        """Of an agent that plays them. `uses` is the help that they inherited."""
        uses, about = tuple(map(str, self.about.get("uses", ()))), {"training": self.training()}
        return {"digest": self.digest(), "about": about, "uses": uses}

    def digest(self) -> str:
        return digest_of(b"".join(map(np.ndarray.tobytes, self.arrays.values())))

    def save(self, path: Path) -> None:
        record: dict[str, Any] = {"env": self.env, "policy": self.policy}
        record |= {"features": FEATURES_VERSION, "lookahead": self.lookahead}
        deals = {} if self.deals is None else {_DEALS: self.deals}
        save_arrays(path, record | self.about, self.arrays | deals, compress=True)


def fingerprints(deals: Iterable[Iterable[int]]) -> Array:
    """A 64-bit hash of each deal."""
    digests = (hashlib.blake2b(bytes(deal), digest_size=8).digest() for deal in deals)
    return np.frombuffer(b"".join(digests), "<u8")


def arrays_of(network: str, layers: list[Layer]) -> dict[str, Array]:
    return {
        f"{network}.{index}.{part}": array.astype(np.float32)
        for index, layer in enumerate(layers)
        for part, array in zip(("weights", "biases"), layer, strict=True)
    }


def is_sane(array: Array) -> bool:
    """NaN fails the comparison too."""
    return array.dtype.kind == "f" and bool((np.abs(array) < np.float64(_LARGEST_WEIGHT)).all())


def _check_layers(layers: list[Layer], name: str, inputs: int, outputs: int) -> None:
    """Compiled code trusts the shapes, so each is checked."""
    for index, (weights, biases) in enumerate(layers):
        if biases.ndim != 1 or weights.shape != (inputs, len(biases)) or not len(biases):
            raise ValueError(f"layer {index} of the {name} has the wrong shape")
        inputs = len(biases)
    if not layers or inputs != outputs:
        raise ValueError(f"the {name} is incomplete")


def _check(weights: Weights, game: Game) -> None:
    whole_number("lookahead", weights.lookahead, 1, MOST_LOOKAHEAD)
    kinds = {"options": dict, "env_options": dict, "steps": int, "init_steps": int, "command": str}
    for name, kind in (kinds | {"seed": int, "init": str, "uses": list, "shape": dict}).items():
        if not isinstance(weights.about.get(name, kind()), kind):
            raise ValueError(f"its {name} is no {kind.__name__}")
    weights.trained_options()
    if weights.policy == OWN:
        match weights.about.get("network"):
            case {"name": str(), "keys": dict()}:
                return  # its buffers may hold anything, so its outputs are checked instead
        raise ValueError("it does not name its network")
    for name, array in weights.arrays.items():
        if not is_sane(array):
            raise ValueError(f"{name} holds something else than numbers below {_LARGEST_WEIGHT:g}")
    if weights.policy == "cards" and set(weights.shape()) != {"width", "layers", "hidden"}:
        raise ValueError("it does not give its network's shape")
    size = game.observation_size
    shapes = {
        "moves": {"scorer": (move_tools_of(game).feature_count, 2)},
        "td": {"value": (value_tools_of(game).feature_count, 2)},
        "mlp": {"actor": (size, game.actions), "critic": (size, 1)},
    }
    for name, shape in shapes.get(weights.policy, {}).items():
        _check_layers(weights.layers(name), name, *shape)


def load_weights(path: Path, game: Game) -> Weights:
    about, arrays = load_arrays(path)
    env, policy, features = (about.pop(key, None) for key in ("env", "policy", "features"))
    if env != game.env_id:
        raise ValueError(f"{path} holds weights for {env}, not for {game.env_id}")
    if features != FEATURES_VERSION or policy not in (*POLICIES, OWN):
        raise ValueError(f"{path} needs a newer kabale: policy {policy!r}, features {features!r}")
    deals = arrays.pop(_DEALS, None)
    weights = Weights(env, policy, about.pop("lookahead", None), arrays, about, deals)
    try:
        _check(weights, game)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return weights
