"""What the three env interfaces share: their settings as attributes, and the options of `reset`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from kabale_env.batch import Batch
from kabale_env.deals.streams import deal_choices
from kabale_env.engine.card_names import deal_line
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import OPTION_NAMES, Options, with_task
from kabale_env.positions import Positions, checked_starts, states_under
from kabale_env.rendering import render
from kabale_env.stalls import StallWatch

_FIXED = ("game", "options", "num_envs", "threads", "autoreset_mode", "max_episode_steps")


class EnvSettings:
    """Each option, `deals` and `starts` is an attribute. A change holds from the next episode."""

    _name = ""  # of the game or the task

    def _set_up(self, name: str, options: Mapping[str, Any]) -> None:
        self._name = name
        self.game = find_game(name)
        self.options = Options.named(name, options)
        self.options.warn_if_idle()

    @cached_property
    def _stalls(self) -> StallWatch:
        return StallWatch()

    def _sources(self) -> tuple[Array, Positions | None]:
        """The deals to choose from, and the starts."""
        raise NotImplementedError

    def _adopt(self, options: Options, choices: Array, starts: Positions | None) -> None:
        raise NotImplementedError

    def _change(self, options: Options, choices: Array, starts: Any) -> None:
        self._adopt(options, choices, checked_starts(self.game, options, starts, choices))
        self.options = options

    @property
    def deals(self) -> list[str] | None:
        """The deal lines that each episode picks from, or None to shuffle."""
        return [*map(deal_line, self._sources()[0].tolist())] or None

    @deals.setter
    def deals(self, deals: Iterable[str] | None) -> None:
        self._change(self.options, deal_choices(deals), self.starts)

    @property
    def starts(self) -> Positions | None:
        """The positions that episodes begin from, if any."""
        return self._sources()[1]

    @starts.setter
    def starts(self, starts: Positions | None) -> None:
        self._change(self.options, self._sources()[0], starts)


def _option(name: str) -> property:
    def change(env: EnvSettings, value: Any) -> None:
        options = env.options.changed(env.game, {name: value})
        with_task(env._name, {name: getattr(options, name)})
        env._change(options, *env._sources())

    return property(lambda env: getattr(env.options, name), change)


for _option_name in OPTION_NAMES:
    setattr(EnvSettings, _option_name, _option(_option_name))


class BatchSettings(EnvSettings):
    """Of an env whose games are one `Batch`."""

    _batch: Batch
    render_mode: str | None

    def _sources(self) -> tuple[Array, Positions | None]:
        return self._batch.dealer()[2], self._batch.starts

    def _adopt(self, options: Options, choices: Array, starts: Positions | None) -> None:
        self._batch.configure(options, choices, starts)

    def snapshot(self) -> Positions:
        """Copies of the games in progress, hidden cards and all. Agents never get them."""
        return self._batch.snapshot()

    def action_masks(self) -> Array:
        """The legal actions: bool `(num_envs, actions)`."""
        return self._batch.masks()

    def _set_for(self, games: Sequence[int], name: str, value: Any) -> None:
        if len(set(games)) != self._batch.size:
            raise ValueError("the games share their attributes: set them for all or none")
        if name in _FIXED:
            raise ValueError(f"{name} is fixed when the env is made")
        setattr(self, name, value)

    def _call_for(self, games: Sequence[int], method: str, *args: Any, **kwargs: Any) -> list[Any]:
        """What a method of the single env would return for each of these games."""
        match method:
            case "action_masks":
                return list(self.action_masks()[list(games)])
            case "render":
                return [render(self._batch.position(game), self.render_mode) for game in games]
            case "snapshot":
                return list(self.snapshot()[games])
            case "get_wrapper_attr":
                shared = self._get_wrapper_attr(*args, **kwargs)
            case "has_wrapper_attr":
                shared = self._has_wrapper_attr(*args, **kwargs)
            case "set_wrapper_attr":
                shared = self._set_wrapper_attr(games, *args, **kwargs)
            case _:
                raise AttributeError(f"the games have no method {method!r}")
        return [shared] * len(games)

    def _get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def _has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name)

    def _set_wrapper_attr(
        self, games: Sequence[int], name: str, value: Any, *, force: bool = True
    ) -> bool:
        is_set = force or hasattr(self, name)
        if is_set:
            self._set_for(games, name, value)
        return is_set


def checked_reset_options(options: Mapping[str, Any] | None, *more: str) -> Mapping[str, Any]:
    given = options or {}
    known = ("deal", "position", *more)
    for name in given:
        if name not in known:
            raise ValueError(f"unknown reset option {name!r}: reset takes {', '.join(known)}")
    if given.get("deal") is not None and given.get("position") is not None:
        raise ValueError("reset takes a deal or a position, not both")
    return given


def unfinished(env: EnvSettings, given: Any) -> Positions:
    """Copies of the positions that `reset` was given, which must have the env's rules."""
    positions = Positions.of(given)
    states_under(env.game, env.options, positions)
    if np.any(positions.end):
        raise ValueError("an episode cannot begin in the position of a finished game")
    return positions
