"""Names and figures as the cells of a table show them."""

import math

from kabale_training.results.intervals import Estimate
from kabale_training.results.model import Entry
from kabale_training.results.rows import Difference, Row


def name_of(of: Row | Entry) -> str:
    """Its label, with the star of a shipped result."""
    label = of.label if isinstance(of, Row) else of.agent
    return f"{label}*" if of.shipped else label


def pair_name(pair: Difference) -> str:
    return f"{name_of(pair.row)} − {name_of(pair.baseline)}"


def percent(rate: Estimate | None) -> str:
    if rate is None:
        return ""
    if rate.interval is None:
        return f"{rate.mean:.1%}"
    low, high = rate.interval
    return f"{rate.mean:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def signed(estimate: Estimate | None, scale: float = 1, digits: int = 2) -> str:
    if estimate is None:
        return ""
    mean = f"{scale * estimate.mean:+.{digits}f}"
    if estimate.interval is None:
        return mean
    low, high = estimate.interval
    return f"{mean} ({scale * low:+.{digits}f} to {scale * high:+.{digits}f})"


def points(gain: Estimate | None) -> str:
    """A difference of win rates, in percentage points."""
    return signed(gain, scale=100, digits=1)


def steps_in_brief(steps: float) -> str:
    """Such as 2.0M or 5,000, and nothing for none."""
    if steps >= 1_000_000:
        return f"{steps / 1e6:.1f}M"
    return f"{math.ceil(steps):,}" if steps else ""


def with_margin(estimate: Estimate, scale: float) -> str:
    mean = f"{scale * estimate.mean:+.1f}"
    if estimate.interval is None:
        return mean
    margin = max(abs(end - estimate.mean) for end in estimate.interval)
    return f"{mean} ±{scale * margin:.1f}"


def milliseconds(seconds: float | None) -> str:
    if not seconds:
        return ""
    digits = 2 if seconds < 0.1 else 0
    return f"{1000 * seconds:,.{digits}f}"


def count_of(games: int | None) -> str:
    """Nothing for none, and where it is not known."""
    return f"{games:,}" if games else ""
