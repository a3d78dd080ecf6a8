"""What is kept between runs, in the user's data folder."""

import dataclasses
import json
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from kabale_agents.human.pointer import GRIDS, Pointer, movable_cards
from kabale_agents.human.sitting import Sitting, Statistics
from kabale_env.episodes import Episode, write_episodes
from kabale_env.files import numbered_lines, write_text
from kabale_env.klondike.quick_piles import QUICK_KEYS
from kabale_env.options import whole_number

FORMAT = 1
Loaded = TypeVar("Loaded")


@dataclasses.dataclass
class Preferences:
    sound: bool = True
    wrap: bool = True
    auto_win: bool = True
    quick_piles: bool = True
    quick_keys: str = "".join(QUICK_KEYS)
    scoring: str = "standard"
    agent: str = "heuristic"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if type(getattr(self, field.name)) is not type(field.default):
                raise ValueError(f"{field.name} must be a {type(field.default).__name__}")
        self.quick_keys = "".join(self.quick_keys.split())
        if not len(self.quick_keys) == len(set(self.quick_keys.lower())) == len(QUICK_KEYS):
            raise ValueError(f"Quick-Piles needs {len(QUICK_KEYS)} different keys")
        if self.scoring not in ("standard", "vegas"):
            raise ValueError("scoring must be standard or vegas")


@dataclasses.dataclass
class SavedGame:
    """The game and the statistics share a file, so that a game is counted exactly once."""

    sitting: Sitting
    pointer: Pointer
    draw: int  # for the next game too
    statistics: dict[int, Statistics]  # by draw count

    def to_record(self) -> dict[str, Any]:
        return {
            "episode": json.loads(self.sitting.episode.to_json()),
            "pointer": dataclasses.asdict(self.pointer),
            "draw": self.draw,
            "statistics": {
                draw: dataclasses.asdict(sums) for draw, sums in self.statistics.items()
            },
        }


def _saved_game(game: str, record: dict[str, Any]) -> SavedGame:
    sitting, pointer = Sitting(Episode.from_record(record["episode"])), Pointer(**record["pointer"])
    table, grid = sitting.position.table(), GRIDS[game]
    whole_number("the pointer's line", pointer.line, 0, len(grid) - 1)
    whole_number("the pointer's column", pointer.column, 0, len(grid[0]) - 1)
    whole_number("the pointer's split", pointer.split, 0)
    if not table.game == pointer.game == game or record["draw"] not in (1, 3):
        raise ValueError(f"not a game of {game}")
    movable = [card for line in grid for spot in line for card in movable_cards(table, spot)]
    if pointer.held not in (None, *movable):
        raise ValueError("the held card cannot be held")
    statistics = {
        draw: Statistics(
            **{
                name: whole_number(name, n, 0)
                for name, n in record["statistics"][str(draw)].items()
            }
        )
        for draw in (1, 3)
    }
    return SavedGame(sitting, pointer, int(record["draw"]), statistics)


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warnings: list[str] = []

    def load_preferences(self) -> Preferences:
        return self._load("options", lambda record: Preferences(**record)) or Preferences()

    def load_game(self, game: str) -> SavedGame | None:
        return self._load(game, lambda record: _saved_game(game, record))

    def save_preferences(self, preferences: Preferences) -> None:
        self._save("options", dataclasses.asdict(preferences))

    def save_game(self, saved: SavedGame) -> None:
        self._save(saved.pointer.game, saved.to_record())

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
            record = json.loads("\n".join(line for _, line in numbered_lines(path)))
            version = whole_number("format", record.pop("format"), 1)
            if version == FORMAT:
                return build(record)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            aside = path.rename(_unused(self.folder, path.name, ".damaged"))
            self.warnings.append(f"{path.name} was damaged, and is set aside as {aside.name}")
            return None
        raise ValueError(
            f"{path} has format {version}, from a newer kabale; this one reads {FORMAT}"
        )


def _unused(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())
