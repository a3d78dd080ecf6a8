"""What is kept between runs, in the user's data folder."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, StrictBool, field_validator

from kabale_agents.human.pointer import Pointer
from kabale_agents.human.recorded_game import RecordedGame, Statistics
from kabale_env.episodes import Episode, write_episodes
from kabale_env.games import GAMES
from kabale_env.support.checks import whole_number
from kabale_env.support.files import numbered_lines, write_text
from kabale_env.support.locks import BusyError, locked
from kabale_env.support.schema import Schema

FORMAT = 1
Loaded = TypeVar("Loaded")
_QUICK_KEYS = next(game.quick_keys.keys for game in GAMES.values() if game.quick_keys)


class Preferences(Schema):
    sound: StrictBool = True
    wrap: StrictBool = True
    auto_win: StrictBool = True
    quick_piles: StrictBool = True
    quick_keys: str = _QUICK_KEYS
    scoring: Literal["standard", "vegas"] = "standard"
    agent: str = "heuristic"

    @field_validator("quick_keys")
    @classmethod
    def _one_key_each(cls, typed: str) -> str:
        keys = "".join(typed.split())
        if not len(keys) == len(set(keys.lower())) == len(_QUICK_KEYS):
            raise ValueError(f"Quick-Piles needs {len(_QUICK_KEYS)} different keys")
        return keys


class _StoredGame(Schema):
    episode: dict[str, Any]
    pointer: Pointer
    draw: Literal[1, 3]
    statistics: dict[Literal["1", "3"], Statistics] = Field(min_length=2)


@dataclasses.dataclass
class SavedGame:
    """The game and the statistics share a file, so that a game is counted exactly once."""

    recorded: RecordedGame
    pointer: Pointer
    draw: int  # for the next game too
    statistics: dict[int, Statistics]  # by draw count

    def to_record(self) -> dict[str, Any]:
        return {
            "episode": json.loads(self.recorded.episode.to_json()),
            "pointer": dataclasses.asdict(self.pointer),
            "draw": self.draw,
            "statistics": {
                draw: dataclasses.asdict(sums) for draw, sums in self.statistics.items()
            },
        }


def _saved_game(game: str, record: dict[str, Any]) -> SavedGame:
    stored = _StoredGame.checked(record)
    recorded = RecordedGame(Episode.from_record(stored.episode))
    table = recorded.position.table()
    if not (table.game == game and stored.pointer.fits(table)):
        raise ValueError(f"not a game of {game}")
    statistics = {int(draw): sums for draw, sums in stored.statistics.items()}
    return SavedGame(recorded, stored.pointer, stored.draw, statistics)


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warnings: list[str] = []
        self._suffix = ""  # of this window's files
        self._lock = contextlib.ExitStack()

    def claim(self, game: str) -> None:
        """Each open window has a file of its own: the first that no other window has locked."""
        for number in count(1):
            self._suffix = f"-{number}" if number > 1 else ""
            name = self.folder / f"{game}{self._suffix}"
            with contextlib.suppress(BusyError):
                self._lock.enter_context(locked(name.with_name(f".{name.name}.lock"), name))
                return

    def release(self) -> None:
        self._lock.close()

    def with_other_windows(self, game: str, here: dict[int, Statistics]) -> dict[int, Statistics]:
        """This window's statistics, plus those in the other windows' files."""
        totals = dict(here)
        for path in self.folder.glob(f"{game}*.json"):
            if re.fullmatch(rf"{game}(-\d+)?", path.stem) and path.stem != game + self._suffix:
                with contextlib.suppress(ValueError):  # its own window sets a damaged file aside
                    _, record = _record_in(path)
                    for draw, sums in _saved_game(game, record).statistics.items():
                        totals[draw] += sums
        return totals

    def load_preferences(self) -> Preferences:
        return self._load("options", Preferences.checked) or Preferences()

    def load_game(self, game: str) -> SavedGame | None:
        return self._load(game + self._suffix, lambda record: _saved_game(game, record))

    def save_preferences(self, preferences: Preferences) -> None:
        self._save("options", preferences.model_dump())

    def save_game(self, saved: SavedGame) -> None:
        self._save(saved.pointer.game + self._suffix, saved.to_record())

    def save_episode(self, game: str, episode: Episode) -> Path:
        path = _unused(self.folder / "episodes", f"{game}-{datetime.now():%Y%m%d-%H%M%S}", ".jsonl")
        write_episodes(path, [episode])
        return path

    def _save(self, name: str, record: dict[str, Any]) -> None:
        write_text(self.folder / f"{name}.json", json.dumps({"format": FORMAT, **record}) + "\n")

    def _load(self, name: str, build: Callable[[dict[str, Any]], Loaded]) -> Loaded | None:
        path = self.folder / f"{name}.json"
        if not path.exists():
            return None
        try:
            version, record = _record_in(path)
            if version == FORMAT:
                return build(record)
        except (ValueError, RecursionError):
            aside = path.rename(_unused(self.folder, path.name, ".damaged"))
            self.warnings.append(f"{path.name} was damaged, and is set aside as {aside.name}")
            return None
        raise ValueError(
            f"{path} has format {version}, from a newer kabale; this one reads {FORMAT}"
        )


def _record_in(path: Path) -> tuple[int, dict[str, Any]]:
    record = json.loads("\n".join(line for _, line in numbered_lines(path)))
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    return whole_number("format", record.pop("format", None), 1), record


def _unused(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())
