"""Checks of single values."""

import decimal
import numbers
import operator
from typing import Any

_MOST_DIGITS = 100  # so that a text such as 1e999999999 cannot fill the memory


def as_whole_number(value: Any) -> int | None:
    """The one rule for a whole number: any integer, or a float such as 5e5. None for all else."""
    if getattr(value, "shape", None) == ():
        value = value.item()  # of NumPy, torch or JAX
    if isinstance(value, bool):
        return None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, or a ValueError that names it."""
    number = as_whole_number(value)
    if number is not None and low <= number and (high is None or number <= high):
        return number
    bounds = f"of {low} or more" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def parse_whole_number(text: str) -> int:
    """A whole number as it is typed for a flag: `1000000`, `1_000_000` or `1e6`."""
    try:
        number = decimal.Decimal(text)
    except decimal.InvalidOperation:
        number = decimal.Decimal("NaN")
    is_small = number.is_finite() and number.adjusted() < _MOST_DIGITS
    if not is_small or number != number.to_integral_value():
        raise ValueError(f"{text!r} is not a whole number")
    return int(number)


def checked_seconds(seconds: Any, flag: str = "--seconds") -> float:
    if not isinstance(seconds, numbers.Real) or not 0 < float(seconds) < 1e9:
        raise ValueError(f"{flag} must be above 0, and below 1e9, not {seconds}")
    return float(seconds)
