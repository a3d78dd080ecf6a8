"""Results as the JSON that `--json` writes."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from kabale_env import __version__
from kabale_env.games import find_game
from kabale_env.tasks import SCORED_DEALS
from kabale_training.results.intervals import Estimate, wilson_interval
from kabale_training.results.model import DEAL_VERDICTS, Entry, Scores
from kabale_training.results.outcomes import is_whole, pack
from kabale_training.results.ranking import faults_of
from kabale_training.results.rows import (
    Difference,
    Row,
    difference,
    differences,
    proven_verdicts,
    row_of,
    share_of_winnable,
)

FORMAT = 1
_OPTIONAL = list(Entry.model_fields)[list(Entry.model_fields).index("digest") :]


def header_of(game: str, options: dict[str, Any]) -> dict[str, Any]:
    """How every results file begins."""
    about = {"game": game, "env": find_game(game).env_id, "options": options}
    return {"format": FORMAT, "kabale_version": __version__, **about}


def ceiling_of(counts: Sequence[int]) -> dict[str, Any]:
    """The interval's low end counts every unknown deal as lost, and its high end as winnable."""
    winnable, _, unknown = counts
    low = wilson_interval(winnable, sum(counts))[0]
    high = wilson_interval(winnable + unknown, sum(counts))[1]
    return dict(zip(DEAL_VERDICTS, counts, strict=True)) | {"winnable_ci95": (low, high)}


def record_of(scores: Scores) -> dict[str, Any]:
    setting, baseline, verdicts = scores.setting, scores.baseline, proven_verdicts(scores)
    agents, groups = (
        [row_of(scores, name) for name in of] for of in (scores.entries, scores.groups)
    )
    record = header_of(setting.game, setting.options) | setting.model_dump(exclude_none=True)
    record |= {"partial": setting.games < SCORED_DEALS} if setting.task else {}
    record |= {"baseline": baseline} if baseline else {}
    record["results"] = [_result(scores, row, verdicts) for row in agents]
    record["differences"] = _pairs("agent", differences(scores, agents), scores.entries)
    if groups:
        record["groups"] = [_group(row) for row in groups]
        singles = [row for row in agents if row.label not in chain(*scores.groups.values())]
        pairs = (
            difference(setting, group, agent)
            for group in groups
            for agent in singles
            if baseline in (group.label, agent.label)
            or not (baseline or (group.shipped and agent.shipped))
        )
        record["group_agent_differences"] = _pairs("group", filter(None, pairs), scores.entries)
    if len(groups) > 1:
        record["group_differences"] = _pairs("group", differences(scores, groups), scores.groups)
    if scores.unscored:
        record["unscored"] = {k: [t.model_dump() for t in v] for k, v in scores.unscored.items()}
    if verdicts:
        counts = list(map(verdicts.count, DEAL_VERDICTS))
        record["ceiling"] = ceiling_of(counts) | {"verdicts": pack(verdicts)}
    return record


def _keys(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return estimate.as_keys(name) if estimate else {name: None, f"{name}_ci95": None}


def _result(scores: Scores, row: Row, verdicts: list[str]) -> dict[str, Any]:
    [entry] = row.runs
    left_out = {"totals", "outcomes", *(name for name in _OPTIONAL if not getattr(entry, name))}
    result = {"agent": row.label, "track": row.track, "unranked": row.unranked}
    result |= entry.totals.model_dump() | entry.model_dump(exclude=left_out)
    result["warnings"] = list(dict.fromkeys([*entry.warnings, *faults_of(scores.setting, entry)]))
    result |= _keys("share_of_winnable", share_of_winnable(row, verdicts)) if verdicts else {}
    lines = (",".join(map(str, outcome)) for outcome in entry.outcomes.tolist())
    return result | ({"outcomes": pack(lines)} if is_whole(entry.outcomes) else {})


def _group(row: Row) -> dict[str, Any]:
    group = {"label": row.label, "agents": [run.agent for run in row.runs], "track": row.track}
    figures = _keys("win_rate", row.win_rate) | _keys("mean_return", row.mean_return)
    return group | {"unranked": row.unranked} | figures


def _pairs(kind: str, pairs: Iterable[Difference], baselines: Iterable[str]) -> list[Any]:
    return [
        {kind: pair.row.label, "baseline": pair.baseline.label, "games": pair.games}
        | _keys("difference", pair.win_rate)
        | _keys("return_difference", pair.mean_return)
        for pair in pairs
        if pair.baseline.label in baselines
    ]
