"""How each game ended: one record, from the worker to the results file."""

import base64
import bz2
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ENDINGS
from kabale_env.jit import Array

OUTCOME = np.dtype([("end", "U9"), ("foundation", "i1"), ("face_down", "i1"), ("returns", "f8")])
_LONGEST_LINE = 64


@dataclass(frozen=True)
class Outcomes:
    """An agent's games, deal by deal. Each array has the shape `(games,)`.

    A run that was resumed from a journal of format 1 has only `won`, and None for the others.

    Attributes:
        won: bool.
        end: Text: `won`, `dead end`, `stalled`, `gave up` or `error`.
        foundation: int8, cards on the foundations at the end.
        face_down: int8, face-down cards left.
        returns: float64, the sum of the rewards.
    """

    won: Array
    end: Array | None = None
    foundation: Array | None = None
    face_down: Array | None = None
    returns: Array | None = None


def is_whole(outcomes: Array) -> bool:
    """Whether more is known of each game than who won it."""
    return len(outcomes) > 0 and not np.isnan(outcomes["returns"]).any()


def pack(lines: Iterable[str]) -> str:
    """One line for each deal, as a short string for a JSON file."""
    text = "\n".join(lines)
    return base64.b64encode(bz2.compress(text.encode())).decode()


def unpack(packed: str, count: int) -> list[str]:
    compressed = base64.b64decode(packed)
    content = bz2.BZ2Decompressor().decompress(compressed, max_length=_LONGEST_LINE * count)
    lines = content.decode().split("\n", count)
    if len(lines) != count:
        raise ValueError(f"it does not list its {count:,} games deal by deal")
    return lines


def pack_outcomes(outcomes: Array) -> str:
    return pack(",".join(map(str, outcome)) for outcome in outcomes.tolist())


def pack_luck(luck: Array) -> str:
    return pack(map(str, luck.tolist()))


def unpack_luck(packed: str, count: int) -> Array:
    luck = np.array([float(line) for line in unpack(packed, count)])
    if not np.isfinite(luck).all():
        raise ValueError(f"the luck of game {np.isfinite(luck).argmin()} is no number")
    return luck


def unpack_outcomes(packed: str, count: int) -> Array:
    outcomes = np.loadtxt(unpack(packed, count), OUTCOME, delimiter=",", comments=None, ndmin=1)
    foundation = outcomes["foundation"].astype(int)
    face_down = outcomes["face_down"]
    is_possible = np.isin(outcomes["end"], ENDINGS)
    is_possible &= (outcomes["end"] == "won") == (foundation == CARDS)
    is_possible &= (foundation >= 0) & (face_down >= 0)
    is_possible &= foundation + face_down <= CARDS
    is_possible &= np.isfinite(outcomes["returns"])
    if not is_possible.all():
        raise ValueError(f"game {is_possible.argmin()} has an impossible outcome")
    return outcomes
