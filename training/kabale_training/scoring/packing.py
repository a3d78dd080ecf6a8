"""Outcomes deal by deal, as a results file holds them: lines of CSV, in bzip2 and then base64."""

import base64
import bz2
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ENDINGS, ERROR
from kabale_training.scoring.summary import Outcomes, Score, score_of_games

Row = tuple[str, int, int, float]  # a game's end, foundation, face-down cards and return
_LONGEST_LINE = 64


def pack(lines: Iterable[str]) -> str:
    return base64.b64encode(bz2.compress("\n".join(lines).encode())).decode()


def unpack(text: str, count: int) -> list[str]:
    try:
        content = bz2.BZ2Decompressor().decompress(base64.b64decode(text), _LONGEST_LINE * count)
    except OSError as error:
        raise ValueError(error) from None
    if len(lines := content.decode().splitlines()) != count:
        raise ValueError(f"it lists {len(lines):,} games deal by deal, not {count:,}")
    return lines


def rows_of_games(outcomes: Outcomes | None) -> list[Row]:
    if outcomes is None or outcomes.end is None:
        return []
    columns: Any = (outcomes.end, outcomes.foundation, outcomes.face_down, outcomes.returns)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def packed_outcomes(outcomes: Outcomes | None) -> dict[str, str]:
    """The key for an agent's result, or none if its outcomes are not known."""
    rows = rows_of_games(outcomes)
    return {"outcomes": pack(",".join(map(str, row)) for row in rows)} if rows else {}


def unpacked_score(text: str, count: int) -> Score:
    cells = (line.split(",") for line in unpack(text, count))
    rows = [(end, int(up), int(down), float(total)) for end, up, down, total in cells]
    for number, (end, up, down, total) in enumerate(rows):
        is_possible = 0 <= min(up, down) <= up + down <= CARDS and np.isfinite(total)
        if end not in ENDINGS or not is_possible or (end == "won") != (up == CARDS):
            raise ValueError(f"game {number} has an impossible outcome")
    return score_of_rows(rows)


def score_of_rows(rows: Sequence[Row]) -> Score:
    ends, foundation, face_down, returns = zip(*rows, strict=True)
    counts = np.array([[*map(ENDINGS.index, ends)], foundation, face_down], np.int8)
    figures, outcomes = score_of_games(counts[0], counts[1], counts[2], np.array(returns, float))
    return Score(figures | {"errors": ends.count(ERROR)}, outcomes)


def first_games(score: Score, count: int) -> Score:
    """As if no more had been played. A score without outcomes cannot be cut, and stays whole."""
    if score.figures["games"] <= count or not (rows := rows_of_games(score.outcomes)):
        return score
    figures, outcomes = score_of_rows(rows[:count])
    figures = score.figures | figures
    figures["failures"] = [failure for failure in figures["failures"] if failure["game"] < count]
    figures.pop("usage", None)
    if figures.get("analysis", {}).get("games", 0) > count:
        del figures["analysis"]
    return Score(figures, outcomes)
