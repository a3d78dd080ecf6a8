"""What an agent says about one decision. An episode stores it as a JSON object."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from kabale_env.jit import Array

REASONS = ("no move left", "no progress", "unusable replies", "resigned")  # for giving up
NO_MOVE_LEFT, NO_PROGRESS, UNUSABLE_REPLIES, RESIGNED = REASONS
_PLAIN_FIELDS = {"kind": str, "text": str, "follows_plan": bool, "error": str}


@dataclass(slots=True)
class Note:
    scores: dict[int, float] = field(default_factory=dict)  # by action
    value: float | None = None
    kind: str = ""  # of the scores, such as "chance"
    chosen: int | None = None  # the move that the agent chose, for which the hand may be turned
    plans: dict[int, float] = field(default_factory=dict)  # scores of moves that need turning
    follows_plan: bool = False
    text: str = ""
    reason: str = ""  # one of REASONS
    error: str = ""  # of an `explain` that failed
    rest: dict[str, Any] = field(default_factory=dict)  # a user's other keys, and scores as given

    @classmethod
    def read(cls, given: Any, mask: Array) -> Self:
        """From a stored note, or from whatever a user's `explain` returns."""
        rest = as_json(given)
        if not isinstance(rest, dict):
            name = "text" if isinstance(rest, str) else "scores"
            rest = {name: rest}
        known = {}
        for name, kind in _PLAIN_FIELDS.items():
            if isinstance(rest.get(name), kind):
                known[name] = rest.pop(name)
        if rest.get("reason") in REASONS:
            known["reason"] = rest.pop("reason")
        if _is_number(rest.get("value")):
            known["value"] = rest.pop("value")
        if _is_action(str(rest.get("chosen")), mask):
            known["chosen"] = int(rest.pop("chosen"))
        plans = _by_action(rest.get("plans"), mask)
        if plans:
            del rest["plans"]
        scores = _by_action(rest.get("scores"), mask)
        return cls(scores=scores, plans=plans, rest=rest, **known)

    def as_dict(self) -> dict[str, Any]:
        """Only what is set."""
        record: dict[str, Any] = {"scores": self.scores} if self.scores else {}
        for name in ("plans", "reason", *_PLAIN_FIELDS):
            if part := getattr(self, name):
                record[name] = part
        if self.value is not None:
            record["value"] = self.value
        if self.chosen is not None:
            record["chosen"] = self.chosen
        return record | self.rest

    def move_scores(self, turn: int) -> dict[int, float]:
        """The scores of the moves, best first, with those that need turning in the turn's place."""
        scores = self.scores | self.plans
        if self.plans:
            scores.pop(turn, None)
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300


def _is_action(key: str, mask: Array) -> bool:
    return key.isdecimal() and len(key) < 9 and int(key) < len(mask)


def _by_action(scores: Any, mask: Array) -> dict[int, float]:
    """From a mapping, or from an array over all actions or over the legal ones."""
    if isinstance(scores, list):
        scores = _keyed_by_action(scores, mask)
    if not isinstance(scores, dict):
        return {}
    return {
        int(key): score
        for key, score in scores.items()
        if _is_action(key, mask) and _is_number(score)
    }


def _keyed_by_action(scores: list[Any], mask: Array) -> dict[str, Any]:
    """Those of the legal actions. None count if the list has a length that fits nothing."""
    if len(scores) == 1 and isinstance(scores[0], list):  # a batch of one
        scores = scores[0]
    legal = mask.nonzero()[0].tolist()
    if len(scores) == len(mask):
        return {str(action): scores[action] for action in legal}
    if len(scores) == len(legal):
        return {str(action): score for action, score in zip(legal, scores, strict=True)}
    return {}


def as_json(value: Any) -> Any:
    """Any value as compact JSON values."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return float(f"{value:.7g}") if abs(value) < 1e6 else value  # all that a float32 holds
    return value if isinstance(value, str | int | None) else str(value)
