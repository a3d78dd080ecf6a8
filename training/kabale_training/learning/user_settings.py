"""A user's hyperparameters as JSON, in a form that all seeds of one method share."""

import contextlib
import dataclasses
import enum
import functools
import inspect
import math
import re
from collections.abc import Mapping, Set
from pathlib import Path, PurePath
from typing import Any

# Keys that belong to one run, or to one start of it, and not to its method.
_OF_ONE_RUN = re.compile(r"(.*_)?seed|device|resume|overwrite")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_DEEPEST = 8  # levels of objects within objects, which may refer back to each other


def method_settings(given: Any, seed: int, out: Path) -> dict[str, Any]:
    """`given` is a mapping, or an object with attributes such as argparse's `Namespace`."""
    attributes = {} if given is None else _attributes_of(given)
    if attributes is None:
        raise ValueError(f"settings must be a mapping or a Namespace, not a {type(given).__name__}")
    return _Describer(seed, out).mapping(attributes, depth=0)


def _attributes_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if hasattr(value, "__dict__"):
        return {name: part for name, part in vars(value).items() if not name.startswith("_")}
    return None


class _Describer:
    def __init__(self, seed: int, out: Path) -> None:
        self._out = out
        self._seed_in_text = re.compile(rf"(seed[-_= ]?){seed}(?!\d)", re.IGNORECASE)

    def mapping(self, values: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        return {
            str(name): self._described(value, depth + 1)
            for name, value in values.items()
            if not _OF_ONE_RUN.fullmatch(str(name).lower())
        }

    def _described(self, value: Any, depth: int) -> Any:
        if isinstance(value, enum.Enum):
            return value.name
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(value)
        if isinstance(value, str | PurePath):
            return self._text(value)
        if isinstance(value, type) or depth > _DEEPEST:
            return getattr(value, "__name__", type(value).__name__)
        if hasattr(value, "tolist"):  # a number or an array of NumPy, torch or JAX
            return self._described(value.tolist(), depth + 1)
        if isinstance(value, Set):
            return [self._described(part, depth + 1) for part in sorted(value, key=str)]
        if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
            return [self._described(part, depth + 1) for part in value]
        if isinstance(value, functools.partial):
            call = {"function": value.func, "arguments": value.args, **value.keywords}
            return self.mapping(call, depth)
        if inspect.isroutine(value):
            return self.mapping(_facts_of_function(value), depth)
        if isinstance(value, Mapping):
            return self.mapping(value, depth)
        if attributes := _attributes_of(value):
            return self.mapping({"class": type(value), **attributes}, depth)
        return self._text(_ADDRESS.sub("", str(value)))

    def _text(self, value: str | PurePath) -> str:
        """The run's own folder, and its seed in a name such as `stage1/seed-0`, are left open."""
        text = value.as_posix() if isinstance(value, PurePath) else value
        if text and Path(text) == self._out:
            return "the run's folder"
        return self._seed_in_text.sub(r"\1N", text)


def _facts_of_function(function: Any) -> dict[str, Any]:
    """Its name and its numbers, which tell one learning-rate schedule from another."""
    facts = {"function": function.__name__}
    if inspect.isfunction(function):
        constants = [*function.__code__.co_consts, *(function.__defaults__ or ())]
        facts["numbers"] = [value for value in constants if isinstance(value, int | float)]
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with contextlib.suppress(ValueError):  # the variable has no value yet
                if isinstance(cell.cell_contents, int | float):
                    facts[name] = cell.cell_contents
    return facts
