"""Migrating the journals of formats 1 to 3, which releases 0.1.0 to 0.4.0 wrote.

They number their workloads, and say neither which command wrote them nor what a chunk holds.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kabale_env.support.notices import notice

OLD_FORMATS = (1, 2, 3)
Record = dict[str, Any]

_ITEM_KEYS = ("seed", "games", "deals", "deals_sha256", "episodes_sha256")
_ENDINGS = ("won", "dead end", "stalled", "gave up", "error")  # as format 2 numbers them
_SOLUTIONS = "solutions"
_ANALYSIS = "analysis"


def migrated(run: Record, records: Iterator[Record]) -> tuple[Record, Iterator[Record]]:
    """The header and the chunks' lines as format 4 has them. `run` is from the old header."""
    request = {name: value for name, value in run.items() if name not in _ITEM_KEYS}
    items = {name: value for name, value in run.items() if name in _ITEM_KEYS}
    if request.get("options", {}).get("dtype") == "float32":
        del request["options"]["dtype"]  # up to 0.3.0 it was no default
    command, workloads = _command_and_workloads(run)
    header = {"format": 4, "command": command, "request": request, "items": items}
    return header, _chunk_lines(run, records, workloads)


def _command_and_workloads(run: Record) -> tuple[str, list[str]]:
    if "agents" in run:
        return "benchmark", [*(f"games of {label}" for label in run["agents"]), _SOLUTIONS]
    if "dataset" in run:
        agent = run.get("agent")
        return "dataset", [_SOLUTIONS if agent == "solver" else f"games of {agent}"]
    if "episodes_sha256" in run:
        return "analyse", [_ANALYSIS]
    return "solve", [_SOLUTIONS]


def _chunk_lines(run: Record, records: Iterator[Record], workloads: list[str]) -> Iterator[Record]:
    if run.get("review"):
        notice("this journal's reviews are from a release that measured no luck: they are redone")
        return
    if "agents" in run and "sources" not in run:
        notice("this journal is too old to tell whether an agent's files have changed since")
    for record in records:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # damaged
            number, first = record["chunk"]
            workload = workloads[number]
            if workload in (_SOLUTIONS, _ANALYSIS):
                chunk = record["result"]
                size = len(chunk["results"])
            else:
                chunk = _games(record["result"])
                size = len(chunk["outcomes"])
            yield {"workload": workload, "first": first, "size": size, "chunk": chunk}


def _games(result: Record) -> Record:
    """A report's verdicts are left out: it finds them again in the episodes."""
    return {
        "outcomes": _outcomes(result),
        "seconds": result.get("seconds", 0),
        "stopped": result.get("stopped"),
        "unplayed": result.get("unplayed", 0),
        "simulated_steps": None,
        "failures": result["failures"],
        "episodes": dict(zip(result["kept"], result["episodes"], strict=True)),
        "usage": result.get("usage", {}),
        "batch_error": result.get("batch_error") or "",
        "sources": result.get("sources", {}),
    }


def _outcomes(result: Record) -> list[Any]:
    """Format 3 has rows, and format 2 columns. Format 1 has only the wins, and tallies of cards."""
    if "outcomes" in result:
        return list(result["outcomes"])
    if "ends" in result:
        ends = [_ENDINGS[end] for end in result["ends"]]
        columns = (result["foundations"], result["face_downs"], result["returns"])
        return list(zip(ends, *columns, strict=True))
    ends = ["won" if digit == "1" else "" for digit in result["won"]]
    foundations = _untallied(result["foundation"])
    face_downs = _untallied(result["face_down"])
    return [(*row, None) for row in zip(ends, foundations, face_downs, strict=True)]


def _untallied(tallies: list[int]) -> list[int]:
    """Each number as often as it was tallied. That keeps the mean, but not which game had which."""
    numbers: list[int] = np.arange(len(tallies)).repeat(tallies).tolist()
    return numbers
