"""What one line of an episodes file must hold. Whether its game can be played is not asked here."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from kabale_env.support.checks import whole_number
from kabale_env.support.schema import Schema

FORMAT = 1

# The replay knows a game's range of actions, and names the step. These bounds only keep it safe.
_Action = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class _Stored(Schema):
    # Programs may add keys of their own to a line.
    model_config = ConfigDict(strict=True, extra="ignore")


class _Change(_Stored):
    step: int
    options: dict[str, Any]


class _Adapter(_Stored):
    prune: bool = False
    rewinds: bool = False
    may_stop: bool = False


class EpisodeRecord(_Stored):
    env: str
    options: dict[str, Any]
    deal: str
    agent: str
    actions: list[_Action]
    won: bool
    end: str
    knows: str
    notes: list[Any] = Field(default_factory=list)
    changes: list[_Change] = Field(default_factory=list)
    marks: list[str] = Field(default_factory=list)
    error: str = ""
    reason: str = ""
    task: str = ""
    adapter: _Adapter | None = None

    @classmethod
    def read(cls, record: Any) -> Self:
        """From parsed JSON of any release. A key whose value is null counts as missing."""
        if not isinstance(record, dict) or "format" not in record:
            raise ValueError("this is no episode: expected a JSON object with a format number")
        if record["format"] != FORMAT:
            raise ValueError(f"episode format {record['format']!r}; this kabale reads {FORMAT}")
        given = {name: value for name, value in record.items() if value is not None}
        return cls.checked(_with_listed_notes(given))

    @field_validator("notes")
    @classmethod
    def _keep_objects(cls, notes: list[Any]) -> list[Any]:
        return [note if isinstance(note, dict) else None for note in notes]

    @model_validator(mode="after")
    def _check_changes_and_options(self) -> Self:
        for change in self.changes:
            whole_number("the step of a change", change.step, 0, len(self.actions))
        for options in (self.options, *(change.options for change in self.changes)):
            # `Position` would take these for its own parameters.
            if clashes := options.keys() & {"self", "game", "deal"}:
                raise ValueError(f"unknown option {min(clashes)!r}")
        return self

    def fields(self) -> dict[str, Any]:
        """As plain values, by the names that `Episode` has too."""
        return dict(self) | self.model_dump(include={"changes", "adapter"})


def _with_listed_notes(record: dict[str, Any]) -> dict[str, Any]:
    """Notes may also be stored as an object, with the steps as its keys."""
    notes = record.get("notes")
    actions = record.get("actions")
    if isinstance(notes, dict) and isinstance(actions, list):
        return record | {"notes": [notes.get(str(step)) for step in range(len(actions))]}
    return record
