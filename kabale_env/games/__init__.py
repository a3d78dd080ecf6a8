"""The games there are: each folder here is one, and names itself as `GAME`."""

import functools
import importlib
import pkgutil
import re

import numpy as np

from kabale_env.engine.card_names import CARD_BY_NAME, CARD_NAMES, words_of
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.tasks import TASKS, find_task

_FOLDERS = [found.name for found in pkgutil.iter_modules(__path__) if found.ispkg]
GAMES: dict[str, Game] = {
    name: importlib.import_module(f"{__name__}.{name}").GAME for name in _FOLDERS
}


def find_game(name: str) -> Game:
    """A game by its name or its env id, or by those of a task."""
    return _find_game(str(name))


@functools.cache
def _find_game(name: str) -> Game:
    plain_name = name.lower().removeprefix("kabale_env:")
    for game in GAMES.values():
        if plain_name in (game.name, game.env_id.lower()):
            return game
    if task := find_task(name):
        return GAMES[task.game]
    tasks = ", ".join(task.name for task in TASKS)
    raise ValueError(f"unknown game {name!r}: choose {' or '.join(GAMES)}, or a task: {tasks}")


def planes(game: str, observation: Array) -> dict[str, Array]:
    """The named parts of an observation `(size,)` or a batch `(games, size)`, as int8.

    A field with one entry per card has the shape `(52,)` or `(games, 52)`. The parts of an int8
    observation are views, and those of any other are read-only copies.
    """
    found = find_game(game)
    numbers = found.as_bytes(observation)
    if not np.may_share_memory(numbers, observation):
        numbers.flags.writeable = False
    return found.planes(numbers)


def action_name(game: str, action: int) -> str:
    """A short name such as `9H→TS`, `AC→foundation` or `turn`."""
    found = find_game(game)
    action = found.checked_action(action)
    return "turn" if action == found.turn else found.action_name(action)


@functools.cache
def actions_by_words(game: str) -> dict[tuple[str, ...], int]:
    actions = range(find_game(game).actions)
    return {tuple(move_words(action_name(game, action))): action for action in actions}


def move_words(text: str) -> list[str]:
    """The words of a text, with cards by their plain names, and with no arrows."""
    words = words_of(re.sub(r"[-=–>→⟶➔➡*`_.:!#()\[\]]", " ", text))
    kept = (word for word in words if word not in ("TO", "ON", "ONTO", "THE", "ITS", "AN"))
    return [CARD_NAMES[CARD_BY_NAME[word]] if word in CARD_BY_NAME else word for word in kept]


def parse_action(game: str, text: str) -> int:
    """The inverse of `action_name`. It also takes `9h -> 10s` and `9♥ to T♠`."""
    action = actions_by_words(game).get(tuple(move_words(text)))
    if action is None:
        raise ValueError(
            f"{text[:40]!r} is no move of {game}: a move reads like {action_name(game, 1)} or turn"
        )
    return action
