"""A user's function or object, of any shape, as a `BatchAgent`."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, Notes, as_numbers, legal_action
from kabale_agents.core.traits import Traits
from kabale_env.jit import Array
from kabale_env.notes import Note


def as_agent(own: Any, game: str, options: Mapping[str, Any] | None, /, **keys: Any) -> BatchAgent:
    """`keys` become keyword arguments of each call for an action."""
    is_converted = isinstance(own, BatchAgent) and type(own).__module__.startswith("kabale_agents.")
    return own if is_converted and not keys else OwnAgent(own, game, options, keys)


def attribute_of(own: Any, name: str) -> Any:
    """Also through `functools.partial`. None if there is none."""
    while isinstance(own, functools.partial) and not hasattr(own, name):
        own = own.func
    return getattr(own, name, None)


def uses_of(own: Any) -> tuple[str, ...]:
    """The words of its attribute `uses` in lower case. That is one string, or several."""
    declared = attribute_of(own, "uses")
    if isinstance(declared, str):
        declared = [declared]
    if not isinstance(declared, Collection):
        return ()
    words = [str(word).strip().lower() for word in declared]
    if isinstance(declared, Set):
        words.sort()  # a set's order differs from process to process
    return tuple(dict.fromkeys(word for word in words if word))


class OwnAgent(BatchAgent):
    """It has `act` or is callable, for one game, or has the two methods for batches, or both."""

    def __init__(
        self, own: Any, game: str, options: Mapping[str, Any] | None, keys: Mapping[str, Any]
    ) -> None:
        super().__init__(game, options)
        self.own, self._act, self._act_batch = own, None, None
        self.is_whole = callable(getattr(own, "act", None)) and not keys  # as a public `Agent`
        if hasattr(own, "reset_batch") and hasattr(own, "act_batch"):
            self._act_batch = _with_keys(own.act_batch, 3, keys)
        if callable(getattr(own, "act", None)):
            self._act = _with_keys(own.act, 2, keys)
        elif not self._act_batch:
            if not callable(own):
                kind = type(own).__name__
                raise TypeError(f"a {kind} is neither a function nor an object with an act method")
            self._act = _with_keys(own, 2, keys)
        self._reset, self._explain = attribute_of(own, "reset"), attribute_of(own, "explain")
        self._explain_batch = None  # set while the latest decision was one for a batch
        self._masks: Sequence[Array] | Array = ()
        self.traits = Traits(
            uses=uses_of(own),
            batch_size=Traits.batch_size if self._act_batch else 1,
            explains_batches=not self._explain or hasattr(own, "explain_batch"),
            trusted=False,
        )

    def reset(self, seed: int) -> None:
        if not self._act:
            super().reset(seed)
        elif self._reset and inspect.signature(self._reset).parameters:
            self._reset(seed)
        elif self._reset:
            self._reset()

    def act(self, observation: Array, mask: Array) -> int | None:
        if not self._act:
            return super().act(observation, mask)
        self._masks, self._explain_batch = [np.array(mask)], None
        answer: int | None = self._act(observation, mask)
        return answer

    def _prepare(self, seeds: Sequence[int]) -> None:
        if self._act_batch:
            self.own.reset_batch(list(seeds))
        elif len(seeds) == 1:
            self.reset(seeds[0])
        else:
            raise ValueError("an agent without reset_batch and act_batch plays one game at a time")

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        numbers = as_numbers(observations).astype(self.options.dtype, copy=False)
        if not self._act_batch:
            answer = self.act(numbers[0], masks[0].astype(bool))
            return np.array([legal_action(self.game, answer, masks[0])])
        self._masks, self._explain_batch = masks, getattr(self.own, "explain_batch", None)
        return self._checked(self._act_batch(numbers, masks.astype(bool), games.copy()), masks)

    def _checked(self, answer: Any, masks: Array) -> Array:
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
        if actions.shape not in ((len(masks),), (len(masks), 1)) or actions.dtype.kind not in "iu":
            given = "None" if answer is None else f"{actions.dtype} of the shape {actions.shape}"
            raise ValueError(f"act_batch must return a whole number for each game, not {given}")
        actions = actions.reshape(-1).astype(np.int64)
        inside = actions.clip(0, self.game.turn)
        is_legal = (inside == actions) & (masks[np.arange(len(masks)), inside] != 0)
        for index in np.flatnonzero(~is_legal & (actions != GIVE_UP)):
            legal_action(self.game, int(actions[index]), masks[index])
        return actions

    def notes(self) -> Notes:
        """A failing `explain` costs its note and not the game."""
        try:
            if self._explain_batch:
                said = self._explain_batch()
            elif self._explain and len(self._masks) == 1:
                said = [self._explain()]
            else:
                return [None] * len(self._masks)
            pairs = zip(said, self._masks, strict=True)
            return [None if given is None else Note.read(given, mask) for given, mask in pairs]
        except Exception as error:
            return [Note(error=f"{type(error).__name__}: {error}") for _ in self._masks]


def _with_keys(function: Any, count: int, keys: Mapping[str, Any]) -> Callable[..., Any]:
    """Fails now, and not in every game, if the function does not take these arguments."""
    try:
        inspect.signature(function).bind(*[None] * count, **keys)
    except TypeError as error:
        hint = "an agent takes (observation, mask), and a factory a parameter named game"
        raise TypeError(f"{error}: {hint}") from None
    return functools.partial(function, **keys)
