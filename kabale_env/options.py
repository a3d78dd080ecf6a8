"""The options of a game: their defaults, their checks, and their place in the state."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from kabale_env.engine import state as engine
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array, records
from kabale_env.support.checks import whole_number
from kabale_env.tasks import FREE_IN_AN_ENV, FREE_IN_SCORING, find_task

# A game has those of these options for which its state has a field.
_COPIED = ("draw", "auto_win", "prune", "memory", "open_cards", "stall_limit")


@dataclasses.dataclass(frozen=True)
class Options:
    draw: int = 3
    passes: int | None = None
    auto_win: bool = True
    stock: str = "turn"
    prune: bool = False
    memory: bool = True
    open_cards: bool = False
    reward: str = "progress"
    stall_limit: int = 100
    illegal: str = "ignore"
    dtype: str = "float32"

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update({"dtype": "int8"} | stored)  # version 0.1 had no other

    @classmethod
    def checked(cls, game: Game, given: Mapping[str, Any]) -> Self:
        choices: dict[str, tuple[Any, ...]] = {
            "draw": (1, 3),
            "stock": ("turn", "direct"),
            "reward": game.rewards,
            "illegal": ("ignore", "raise"),
            "dtype": ("float32", "int8"),
            **dict.fromkeys(("auto_win", "prune", "memory", "open_cards"), (True, False)),
        }
        values = {}
        for name, value in given.items():
            if name == "dtype" and isinstance(value, type | np.dtype):
                value = np.dtype(value).name
            value = value.item() if hasattr(value, "item") and not value.shape else value
            if name in choices:
                if type(value) is not type(choices[name][0]) or value not in choices[name]:
                    allowed = " or ".join(map(repr, choices[name]))
                    raise ValueError(f"{name} must be {allowed} in {game.name}, not {value!r}")
            elif name not in ("passes", "stall_limit"):
                raise ValueError(
                    f"unknown option {name!r}: the options are {', '.join(OPTION_NAMES)}"
                )
            elif value is not None or name != "passes":
                value = whole_number(name, value, 1, BYTE_MAX)
            values[name] = value
        options = cls(**values)
        for name in _COPIED:
            if not game.has_option(name) and getattr(options, name) != getattr(cls, name):
                raise ValueError(f"{name} is not an option of {game.name}")
        if options.stock == "direct" and options.passes is not None:
            raise ValueError(f"stock='direct' needs unlimited passes, not passes={options.passes}")
        return options

    @classmethod
    def named(cls, name: str, given: Mapping[str, Any]) -> Self:
        """Of the env that a game's or a task's name stands for."""
        return cls.checked(find_game(name), with_task(name, given))

    def changed(self, game: Game, changes: Mapping[str, Any]) -> Self:
        """For an env that is in use, and whose spaces must stay as they are."""
        options = self.checked(game, {**self.as_dict(), **changes})
        if options.dtype != self.dtype:
            raise ValueError("dtype is part of the observation space: it cannot be changed later")
        return options

    def warn_if_idle(self) -> None:
        if not self.memory and (self.stock == "direct" or self.open_cards):
            cause = "open_cards=True" if self.open_cards else "stock='direct'"
            warnings.warn(
                f"memory=False changes nothing with {cause}, which shows the whole hand",
                stacklevel=3,
            )

    def as_dict(self) -> dict[str, Any]:
        """The draw count, and every other option that is not at its default."""
        return {
            name: getattr(self, name)
            for name in OPTION_NAMES
            if name == "draw" or getattr(self, name) != getattr(Options, name)
        }

    def write_to(self, game: Game, states: Array) -> None:
        for name in filter(game.has_option, _COPIED):
            states[name] = getattr(self, name)
        states["direct"] = self.stock == "direct"
        states["reward"] = game.rewards.index(self.reward)
        states["passes_left"] = (
            engine.UNLIMITED
            if self.passes is None
            else (self.passes - states["passes_begun"]).clip(min=0)
        )

    def first_not_in(self, game: Game, states: Array) -> str | None:
        """The first of these options under which one of the states does not play, if any."""
        blank = _blank_state(game.name, self)
        for name in (*filter(game.has_option, _COPIED), "direct", "reward"):
            if (states[name] != blank[name]).any():
                return "stock" if name == "direct" else name
        left = states["passes_left"]
        passes = np.where(left == engine.UNLIMITED, 0, left + states["passes_begun"])
        return "passes" if (passes != (self.passes or 0)).any() else None

    def new_states(self, game: Game, count: int = 1) -> Array:
        """Games with these options and no cards yet."""
        return _blank_state(game.name, self).repeat(count)


@functools.lru_cache(maxsize=64)
def _blank_state(game_name: str, options: Options) -> Array:
    game = find_game(game_name)
    states = records(game.state)
    states["passes_begun"] = 1
    options.write_to(game, states)
    return states


OPTION_NAMES = tuple(field.name for field in dataclasses.fields(Options))


def rules_in_words(game: str, options: Mapping[str, Any]) -> str:
    """Such as `Klondike, draw 3, 3 passes, reward=vegas`. No option that is set goes unsaid."""
    others = dict(options)
    parts = [find_game(game).name.capitalize(), f"draw {others.pop('draw', 3)}"]
    if passes := others.pop("passes", None):
        parts.append(f"{passes} pass{'es' if passes > 1 else ''}")
    return ", ".join([*parts, *(f"{name}={value}" for name, value in others.items())])


def learnt_rules(game: str, options: Mapping[str, Any]) -> str:
    """In words, without the options that any task leaves to a learner."""
    return rules_in_words(game, {k: v for k, v in options.items() if k not in FREE_IN_AN_ENV})


def change_in_words(change: Mapping[str, Any]) -> str:
    """Of one of an episode's `changes`."""
    parts = (f"{name}{' ' if name == 'draw' else '='}{n}" for name, n in change["options"].items())
    return f"the rules change to {', '.join(parts)}"


def with_task(name: str, given: Mapping[str, Any], is_scored: bool = False) -> dict[str, Any]:
    """`given`, and the options that `name` fixes if it is a task's. A clash is refused.

    A task's help is part of its env, but not of the game that is scored.
    """
    if not (task := find_task(name)):
        return dict(given)
    fixed = dict(task.rules) if is_scored else {**task.rules, **task.help}
    free = FREE_IN_SCORING if is_scored else FREE_IN_AN_ENV
    values = vars(Options(**fixed))
    for option, value in given.items():
        if option not in free and values.get(option, value) != value:
            raise ValueError(
                f"the task {task.name} fixes {option}={values[option]}: "
                f"for {option}={value}, write {task.game} in place of {task.name}"
            )
    return fixed | dict(given)


def with_rules(
    options: Mapping[str, Any] | None, draw: int | None, passes: int | None
) -> dict[str, Any]:
    """`options`, and the two that commands and functions also take by themselves."""
    merged = dict(options or {})
    for option, value in (("draw", draw), ("passes", passes)):
        if value is not None and merged.setdefault(option, value) != value:
            raise ValueError(f"{option} is given twice: as {value} and as {merged[option]}")
    return merged


def rules_of(
    game: str, draw: int | None, passes: int | None, options: Mapping[str, Any] | None = None
) -> tuple[str, dict[str, Any]]:
    """The scored game's name and its checked options, from what a command was given."""
    found = find_game(game)
    given = with_rules(options, draw, passes)
    checked = Options.checked(found, with_task(game, given, is_scored=True))
    checked.warn_if_idle()
    return found.name, checked.as_dict()
