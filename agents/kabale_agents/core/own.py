"""A user's function or object, of any shape, as a `BatchAgent`."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any, cast

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, Notes, as_numbers, legal_action
from kabale_agents.core.traits import Traits
from kabale_env.jit import Array
from kabale_env.notes import Note


def as_agent(own: Any, game: str, options: Mapping[str, Any] | None, /, **keys: Any) -> BatchAgent:
    """`keys` become keyword arguments of each call for an action."""
    is_converted = isinstance(own, BatchAgent) and type(own).__module__.startswith("kabale_agents.")
    if is_converted and not keys:
        agent: BatchAgent = own
        return agent
    return OwnAgent(own, game, options, keys)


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
        self.own = own
        has_act = callable(getattr(own, "act", None))
        self.is_whole = has_act and not keys  # it is a public `Agent` as it stands

        self._act_batch = None
        if hasattr(own, "reset_batch") and hasattr(own, "act_batch"):
            self._act_batch = _with_keys(own.act_batch, ("observations", "masks", "games"), keys)
        self._act = None
        if has_act:
            self._act = _with_keys(own.act, ("observation", "mask"), keys)
        elif self._act_batch is None:
            if not callable(own):
                kind = type(own).__name__
                raise TypeError(f"{kind} has no act method, and is not a function")
            self._act = _with_keys(own, ("observation", "mask"), keys)

        self._reset = attribute_of(own, "reset")
        self._explain = attribute_of(own, "explain")
        self._explain_batch = None  # set while the latest decision was one for a batch
        self._masks: Sequence[Array] | Array = ()  # of the latest decision
        self._dtype = np.dtype(self.options.dtype)
        self.traits = Traits(
            uses=uses_of(own),
            batch_size=Traits.batch_size if self._act_batch else 1,
            explains_batches=not self._explain or hasattr(own, "explain_batch"),
            trusted=False,
        )

    @functools.cached_property
    def _reset_takes_seed(self) -> bool:
        return bool(inspect.signature(self._reset).parameters)

    def reset(self, seed: int) -> None:
        if self._act is None:
            super().reset(seed)
        elif self._reset and self._reset_takes_seed:
            self._reset(seed)
        elif self._reset:
            self._reset()

    def act(self, observation: Array, mask: Array) -> int | None:
        if self._act is None:
            return super().act(observation, mask)
        # The agent may change its mask, and its note is read against the true one.
        self._masks = (np.array(mask) if self._explain else mask,)
        self._explain_batch = None
        answer: int | None = self._act(observation, mask)
        return answer

    def choose_one(self, observation: Array, mask: Array) -> int:
        if self._act_batch:
            return super().choose_one(observation, mask)
        answer = self.act(observation.astype(self._dtype), mask.copy())
        return legal_action(self.game, answer, mask)

    def _prepare(self, seeds: Sequence[int]) -> None:
        if self._act_batch:
            self.own.reset_batch(list(seeds))
        elif len(seeds) == 1:
            self.reset(seeds[0])
        else:
            raise ValueError("an agent without reset_batch and act_batch plays one game at a time")

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        numbers = as_numbers(observations)
        if not self._act_batch:
            return np.array([self.choose_one(numbers[0], masks[0].astype(bool))])
        self._masks = masks
        self._explain_batch = getattr(self.own, "explain_batch", None)
        numbers = numbers.astype(self._dtype, copy=False)
        answer = self._act_batch(numbers, masks.astype(bool), games.copy())
        return self._checked(answer, masks)

    def _checked(self, answer: Any, masks: Array) -> Array:
        """The answer of `act_batch` as legal actions or GIVE_UP. Anything else raises."""
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
        count = len(masks)
        if actions.shape not in ((count,), (count, 1)) or actions.dtype.kind not in "iu":
            given = "None" if answer is None else f"{actions.dtype} of the shape {actions.shape}"
            raise ValueError(f"act_batch must return a whole number for each game, not {given}")
        actions = actions.reshape(-1).astype(np.int64)
        in_range = actions.clip(0, self.game.turn)
        is_legal = (in_range == actions) & (masks[np.arange(count), in_range] != 0)
        for row in np.flatnonzero(~is_legal & (actions != GIVE_UP)):
            legal_action(self.game, int(actions[row]), masks[row])  # raises, and names the fault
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


def _with_keys(
    function: Any, arguments: tuple[str, ...], keys: Mapping[str, Any]
) -> Callable[..., Any]:
    """Fails now, and not in every game, if the function does not take these arguments."""
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keys)
    except TypeError as error:
        if any(key not in signature.parameters for key in keys):
            raise TypeError(f"it takes {signature}, and {error}") from None
        raise TypeError(
            f"it must take ({', '.join(arguments)}), but takes {signature}. "
            "If it is a factory that returns an agent, give it a parameter named game"
        ) from None
    return functools.partial(function, **keys) if keys else cast(Callable[..., Any], function)
