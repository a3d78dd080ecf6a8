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
    return base64.b64encode(bz2.compress("\n".join(lines).encode())).decode()


def unpack(text: str, count: int) -> list[str]:
    content = bz2.BZ2Decompressor().decompress(base64.b64decode(text), _LONGEST_LINE * count)
    if len(lines := content.decode().split("\n", count)) != count:
        raise ValueError(f"it does not list its {count:,} games deal by deal")
    return lines


def unpack_outcomes(text: str, count: int) -> Array:
    outcomes = np.loadtxt(unpack(text, count), OUTCOME, delimiter=",", comments=None, ndmin=1)
    end, up, down = outcomes["end"], outcomes["foundation"].astype(int), outcomes["face_down"]
    is_possible = np.isin(end, ENDINGS) & ((end == "won") == (up == CARDS))
    is_possible &= (np.minimum(up, down) >= 0) & (up + down <= CARDS)
    if len(wrong := np.flatnonzero(~(is_possible & np.isfinite(outcomes["returns"])))):
        raise ValueError(f"game {wrong[0]} has an impossible outcome")
    return outcomes
