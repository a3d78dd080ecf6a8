"""A training run's folder."""

import contextlib
import csv
import platform
import shutil
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from kabale_agents.loading.names import split_name
from kabale_agents.weights import runs
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import count_test_deals
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.support.files import replacing, write_json, write_text
from kabale_env.support.locks import locked
from kabale_env.support.notices import notice
from kabale_env.tasks import find_task
from kabale_training.learning.settings import Settings
from kabale_training.learning.settings_file import FORMAT, as_toml, read_settings
from kabale_training.results import folders

_PACKAGES = ("kabale", "gymnasium", "numba", "numpy", "torch", "jax")
_MAY_CHANGE_ON_RESUME = ("minutes", "steps", "device", "threads")


class Validation(NamedTuple):
    steps: int
    seconds: float
    games: int
    won: int
    win_rate: float
    mean_foundation: float
    mean_face_down: float
    mean_return: float | None = None  # early runs did not record it


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = path / folders.SETTINGS
        self.about = path / folders.ABOUT
        self.results = path / folders.RESULTS
        self.init = path / "init.npz"
        self.deals = path / runs.DEALS
        self.checkpoint = path / "checkpoint.npz"
        self.best = path / runs.BEST
        self.last = path / runs.LAST
        self.progress = path / folders.PROGRESS
        self.curve = path / "learning-curve.png"
        self.tensorboard = path / "tensorboard"

    def check_is_free(self, overwrite: bool, remedy: str) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, not a folder")
        if not overwrite and any(not path.name.endswith(".tmp") for path in self.path.glob("*")):
            raise ValueError(f"{self.path} is not empty: add {remedy}")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.path / ".lock.tmp", self.path)

    def written_files(self) -> list[Path]:
        return [path for path in vars(self).values() if path not in (self.path, self.tensorboard)]

    def create(self, about: dict[str, Any]) -> None:
        """Start a run, removing the files of an earlier one and no others."""
        for file in self.written_files():
            file.unlink(missing_ok=True)
        shutil.rmtree(self.tensorboard, ignore_errors=True)
        installed = (found for name in _PACKAGES for found in metadata.distributions(name=name))
        versions = {found.name: found.version for found in installed}
        about = {"format": FORMAT, "env": find_game(about["game"]).env_id, **about}
        write_json(self.about, about | {"python": platform.python_version(), "versions": versions})

    def save_settings(self, settings: Settings) -> None:
        own_deals = self.deals.name if settings.deals else None
        write_text(self.settings, as_toml(settings.model_copy(update={"deals": own_deals})))

    def resumed_settings(self, given: Mapping[str, Any]) -> Settings:
        """The run's settings, with a new length or device if one is given."""
        if not self.settings.exists():
            raise ValueError(f"{self.path} holds no run to resume")
        saved, changes = read_settings(self.settings), dict(given)
        if "value_lambda" not in saved:  # a run of version 0.2, which also had no other optimizer
            saved = {"optimizer": "adam", "value_lambda": saved.get("gae_lambda")} | saved
        before = checked_settings({"game": given["game"]} | saved, self.settings)
        if before.has_own_network:
            changes["policy"] = self._same_network(before.policy, changes.get("policy"))
        if "deals" in changes and before.deals:
            new, old = (read_deals(path, before.game) for path in (changes["deals"], before.deals))
            changes["deals"] = before.deals if list(new) == list(old) else changes["deals"]
        after = Settings.checked(overridden(saved, changes))
        for name, value in after.given().items():
            if name not in _MAY_CHANGE_ON_RESUME and value != getattr(before, name):
                raise ValueError(
                    f"the run in {self.path} has {name} = {getattr(before, name)}, not {value}"
                )
        return after

    def _same_network(self, recorded: str, given: Any) -> Any:
        """A folder never chooses what is imported, so the user names the class. It has the keys."""
        name, keys = split_name(recorded)
        if not isinstance(given, str):
            raise ValueError(
                f"the run in {self.path} has a network of its own: add --policy {name}"
            )
        return recorded if split_name(given) in ((name, keys), (name, {})) else given

    def save_history(self, history: Sequence[Validation]) -> None:
        with replacing(self.progress) as file:
            csv.writer(file, lineterminator="\n").writerows([Validation._fields, *history])


def refuse_test_deals(deals: Array, game: str) -> None:
    """Under a game's name they are allowed, and a result on them is unranked."""
    if count := count_test_deals(deals):
        said = f"{count:,} of the deals are the tasks' test deals, which are those of seed 0"
        if find_task(game):
            raise ValueError(f"{said}: to train for {game}, make deals with another --seed")
        notice(f"{said}, so the run will be unranked on them")


def checked_settings(values: Mapping[str, Any], file: Path | None) -> Settings:
    """An error names the file that some of the values came from."""
    try:
        return Settings.checked(values)
    except ValueError as error:
        raise ValueError(f"{error} (with the settings of {file})" if file else error) from None


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A length in `changes` replaces one in `values`, whichever unit each is in."""
    lengths = {"minutes", "steps"} if {"minutes", "steps"} & set(changes) else set()
    merged = {name: value for name, value in values.items() if name not in lengths} | dict(changes)
    options = {**values.get("options", {}), **changes.get("options", {})}
    for name in {"draw", "passes"} & (set(changes.get("options", ())) - set(changes)):
        merged.pop(name, None)
    return merged | {"options": options}
