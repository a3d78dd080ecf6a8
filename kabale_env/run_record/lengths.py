"""The length of a run, which is the one setting that may change when it is resumed."""

from collections.abc import Mapping, Sequence
from typing import Any

LENGTHS = ("steps", "minutes")  # a run of `kabale train` has one of these


def with_length(
    settings: Mapping[str, Any], length: Mapping[str, Any], units: Sequence[str] = LENGTHS
) -> dict[str, Any]:
    """The settings with a new length, such as `{"steps": 4000}`, in place of any of `units`.

    They keep the first length too, since a run that was prolonged has had other schedules than
    one that was planned so from the start.
    """
    before = {name: settings[name] for name in units if name in settings}
    changed = {name: value for name, value in settings.items() if name not in before}
    if before and before != length:
        changed.setdefault("first_length", before)
    return changed | dict(length)
