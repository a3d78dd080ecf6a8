"""The record of a training run, which its folder, its weights and its results all hold."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, model_validator

from kabale_env.run_record.migration import with_method
from kabale_env.support.schema import Schema

_Count = Annotated[int, Field(ge=0)]
_BETWEEN_RULES = "; "
_UNSET = "not set"


class _Stored(Schema):
    model_config = ConfigDict(extra="ignore")  # a later release may add keys


class Point(_Stored):
    """One validation on a learning curve."""

    steps: int
    win_rate: float
    mean_return: float | None = None


class Method(_Stored):
    """What the seeds of one method share."""

    policy: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    rules: str | None = None
    init: "Method | None" = None


class RunRecord(_Stored):
    """What a training run was, and how far it got."""

    # How it learnt. An algorithm of the user's own has no policy and no command.
    policy: str | None = None  # as `--policy` takes it
    settings: dict[str, Any] = Field(default_factory=dict)  # without the seed and the hardware
    seed: int | None = None
    command: str | None = None  # for people; only the migration of old records reads it

    # What it learnt from.
    rules: str | None = None  # in words
    uses: list[str] = Field(default_factory=list)  # help that its agent does not show by itself
    init: str | None = None  # the name of its starting weights
    init_method: Method | None = None  # how those were trained
    init_steps: _Count = 0
    scored_deals_seen: _Count = 0  # of the scored deals; in a run's folder, of the test deals

    # How far it got. `steps` and `scored_step` include `init_steps`.
    steps: _Count | None = None
    scored_step: _Count | None = None  # of the weights that play; the best may come early
    steps_counted: bool = True  # otherwise the user declared them
    simulated_steps: _Count = 0  # in positions of the user's own; they are not among `steps`
    resumes: _Count = 0  # how often it was interrupted and went on
    finished: bool = True
    curve: list[Point] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return with_method(stored) if isinstance(stored, Mapping) else stored

    @property
    def method(self) -> Method:
        return Method(
            policy=self.policy, settings=self.settings, rules=self.rules, init=self.init_method
        )

    def add_rules(self, rules: str) -> None:
        """Note rules, in words, that the run has played under. A curriculum has several."""
        played = {*rules.split(_BETWEEN_RULES), *(self.rules or rules).split(_BETWEEN_RULES)}
        self.rules = _BETWEEN_RULES.join(sorted(played))


def method_differences(first: RunRecord, second: RunRecord) -> dict[str, tuple[str, str]]:
    """Each key in which two runs' methods differ, with both values in words.

    It is empty for seeds of one method. A nested key is written as `optimizer.rate`, and one of
    the run that gave the starting weights as `init.learning_rate`.
    """
    ours = dict(_keys_of(first.method))
    theirs = dict(_keys_of(second.method))
    return {
        key: (_in_words(ours.get(key)), _in_words(theirs.get(key)))
        for key in ours | theirs
        if ours.get(key) != theirs.get(key)
    }


def differences_in_words(differences: Mapping[str, tuple[str, str]], most: int = 3) -> str:
    """Such as `learning_rate (0.01 and 0.003), steps (1000 and 4000)`."""
    parts = [f"{key} ({first} and {second})" for key, (first, second) in differences.items()]
    if len(parts) > most:
        parts[most:] = [f"and {len(parts) - most} more"]
    return ", ".join(parts)


def _keys_of(method: Method) -> Iterator[tuple[str, Any]]:
    # These two have an article, since a user's settings may hold a `policy` or `rules` too.
    yield "the policy", method.policy
    yield "the rules", method.rules
    yield from _flattened(method.settings, prefix="")
    if method.init:
        for key, value in _keys_of(method.init):
            yield f"init.{key.removeprefix('the ')}", value


def _flattened(settings: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _in_words(value: Any) -> str:
    if value is None:
        return _UNSET
    return value if isinstance(value, str) else json.dumps(value)
