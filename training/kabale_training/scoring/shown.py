"""What the terminal, the report and the curves all show of a results file, and in which words."""

from collections.abc import Iterator
from typing import Any

from kabale_env.games import find_game
from kabale_env.options import rules_in_words
from kabale_env.tasks import BUDGET, SCORED_DEALS
from kabale_training.scoring.summary import VERDICTS

_ALWAYS_TOLD = ("requests", "unusable_replies")  # of a language model's usage, even if they are 0


def is_for_money(summary: dict[str, Any]) -> bool:
    return summary["options"].get("reward") in find_game(summary["game"]).stakes


def setting_in_words(summary: dict[str, Any]) -> str:
    rules = rules_in_words(summary["game"], summary["options"])
    return f"{summary['task']} ({rules})" if "task" in summary else rules


def deals_in_words(summary: dict[str, Any]) -> str:
    if summary.get("partial"):
        return f"partial: the first {summary['games']:,} of its {SCORED_DEALS:,} deals"
    return (
        f"deals from seed {summary['seed']}"
        if "seed" in summary
        else f"deals from {summary['deals']}"
    )


def _grouped(summary: dict[str, Any]) -> set[str]:
    return {agent for group in summary.get("groups", ()) for agent in group["agents"]}


def singles_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The results of the agents that are in no group, each with a group's `label` and `agents`."""
    grouped = _grouped(summary)
    singles = (result for result in summary["results"] if result["agent"] not in grouped)
    return [result | {"label": result["agent"], "agents": [result["agent"]]} for result in singles]


def rows_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The results that get a row. A shipped group's own row speaks for its runs."""
    grouped = _grouped(summary)
    return [r for r in summary["results"] if not ("shipped" in r and r["agent"] in grouped)]


def pairs_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The differences that are shown, each with a `name`.

    A group speaks for its runs, unless one of them is the baseline.
    """
    grouped = _grouped(summary)
    if summary.get("baseline") in grouped:
        return _named(summary["differences"])
    pairs = [*summary.get("group_differences", ()), *summary.get("group_agent_differences", ())]
    pairs += [p for p in summary["differences"] if grouped.isdisjoint((p["agent"], p["baseline"]))]
    return _named(pairs)


def _named(pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [p | {"name": f"{p.get('group') or p['agent']} − {p['baseline']}"} for p in pairs]


def remarks(summary: dict[str, Any]) -> Iterator[str]:
    """What the tables have no column for."""
    for result in rows_of(summary):
        said, training = [], result.get("training", {})
        if result["games"] < summary["games"]:
            said.append(f"partial, on the first {result['games']:,} deals, as are its differences")
        if result.get("replayed"):
            said.append("checked by replaying its episodes")
        if training.get("curve"):
            said.append("the weights of step {scored_step:,} of {steps:,}".format(**training))
        if "task" in summary and (training.get("steps") or 0) > BUDGET:
            said.append(f"trained for {training['steps']:,} steps, beyond the task's budget")
        usage = result.get("usage", {}).items()
        if counts := [
            f"{n:,} {name.replace('_', ' ')}" for name, n in usage if n or name in _ALWAYS_TOLD
        ]:
            said.append(", ".join(counts))
        if said:
            yield f"{result['agent']}: {'; '.join(said)}"
    if shipped := [result["agent"] for result in rows_of(summary) if "shipped" in result]:
        yield f"From the shipped results: {', '.join(shipped)}"
    if ceiling := summary.get("ceiling"):
        counts = [f"{ceiling[verdict]:,} {verdict}" for verdict in VERDICTS]
        yield f"With every card known: {', '.join(counts)}"
