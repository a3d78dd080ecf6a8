"""Results files of earlier releases, brought to today's format. No other module knows them."""

import re
from typing import Any

RESULTS_FORMAT = 2


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """Format 2 added the simulated steps and the luck, which an older file lacks.

    It also gave `training` its method. `RunRecord` migrates that itself, wherever it is stored.
    """
    if record["format"] == RESULTS_FORMAT:
        return record
    if record["format"] != 1:
        raise ValueError(
            f"results format {record['format']!r}; this kabale reads up to {RESULTS_FORMAT}"
        )
    results = []
    for result in record["results"]:
        is_before_0_4 = "unranked" not in result
        results.append(_with_facts(result, record.get("task")) if is_before_0_4 else result)
    return record | {"format": RESULTS_FORMAT, "results": results}


def _with_facts(result: dict[str, Any], task: str | None) -> dict[str, Any]:
    """Up to version 0.3, the facts that decide the ranking stood only in the warnings."""
    facts: dict[str, Any] = {"task": task, "warnings": []}
    training = {}
    for warning in result.get("warnings", ()):
        if found := re.fullmatch("it was trained on other rules: (.*)", warning):
            training["rules"] = found[1]
        elif found := re.match(r"it was trained on ([\d,]+) of", warning):
            training["scored_deals_seen"] = found[1].replace(",", "")
        elif found := re.fullmatch("some of its games are marked (.*)", warning):
            facts["marks"] = found[1].split(", ")
        elif warning == "it knew every card":
            facts["knows"] = "all"
        elif warning.startswith("it was not scored as"):
            facts["task"] = None
        else:
            facts["warnings"].append(warning)
    facts["training"] = (result.get("training", {}) | training) or None
    return result | facts
