"""Results as the JSON that `--json` writes."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from kabale_env import __version__
from kabale_env.games import find_game
from kabale_env.tasks import SCORED_DEALS
from kabale_training.results.intervals import Estimate, wilson_interval
from kabale_training.results.migration import RESULTS_FORMAT
from kabale_training.results.model import DEAL_VERDICTS, Scores
from kabale_training.results.outcomes import is_whole, pack, pack_luck, pack_outcomes
from kabale_training.results.ranking import warnings_of
from kabale_training.results.rows import (
    Difference,
    Row,
    difference,
    differences,
    proven_verdicts,
    row_of,
    share_of_winnable,
)

FORMAT = 1  # of the files of `solve` and `advise`
# A file has these keys of an entry only where they are set.
_OPTIONAL = ("digest", "training", "marks", "settings", "usage", "analysis", "shipped", "replayed")


def header_of(game: str, options: dict[str, Any], version: int = FORMAT) -> dict[str, Any]:
    """How the JSON of a command begins. `version` is that of its format."""
    return {
        "format": version,
        "kabale_version": __version__,
        "game": game,
        "env": find_game(game).env_id,
        "options": options,
    }


def ceiling_of(counts: Sequence[int]) -> dict[str, Any]:
    """The interval's low end counts every unknown deal as lost, and its high end as winnable."""
    winnable, _, unknown = counts
    low, _ = wilson_interval(winnable, sum(counts))
    _, high = wilson_interval(winnable + unknown, sum(counts))
    return dict(zip(DEAL_VERDICTS, counts, strict=True)) | {"winnable_ci95": (low, high)}


def record_of(scores: Scores) -> dict[str, Any]:
    setting = scores.setting
    verdicts = proven_verdicts(scores)
    agents = [row_of(scores, label) for label in scores.entries]
    groups = [row_of(scores, label) for label in scores.groups]

    record = header_of(setting.game, setting.options, RESULTS_FORMAT)
    record |= setting.model_dump(exclude_none=True)
    if setting.task:
        record["partial"] = setting.games < SCORED_DEALS
    if scores.baseline:
        record["baseline"] = scores.baseline
    record["results"] = [_result(scores, row, verdicts) for row in agents]
    record["differences"] = _pairs("agent", differences(scores, agents), scores.entries)
    if groups:
        record["groups"] = [_group(row) for row in groups]
        pairs = _groups_less_agents(scores, groups, agents)
        record["group_agent_differences"] = _pairs("group", pairs, scores.entries)
    if len(groups) > 1:
        record["group_differences"] = _pairs("group", differences(scores, groups), scores.groups)
    if scores.unscored:
        record["unscored"] = {
            label: [run.model_dump() for run in runs] for label, runs in scores.unscored.items()
        }
    if verdicts:
        counts = [verdicts.count(verdict) for verdict in DEAL_VERDICTS]
        record["ceiling"] = ceiling_of(counts) | {"verdicts": pack(verdicts)}
    return record


def _groups_less_agents(
    scores: Scores, groups: Sequence[Row], agents: Sequence[Row]
) -> list[Difference]:
    """Each group less each agent that is in no group."""
    grouped = {run for runs in scores.groups.values() for run in runs}
    singles = [agent for agent in agents if agent.label not in grouped]
    pairs = []
    for group in groups:
        for agent in singles:
            if scores.baseline:
                is_wanted = scores.baseline in (group.label, agent.label)
            else:
                is_wanted = not (group.shipped and agent.shipped)
            if is_wanted and (pair := difference(scores.setting, group, agent)):
                pairs.append(pair)
    return pairs


def _keys(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return estimate.as_keys(name) if estimate else {name: None, f"{name}_ci95": None}


def _adjusted_keys(of: Row | Difference) -> dict[str, Any]:
    return of.adjusted.as_keys("adjusted") if of.adjusted else {}


def _result(scores: Scores, row: Row, verdicts: list[str]) -> dict[str, Any]:
    [entry] = row.runs
    unset = {name for name in _OPTIONAL if not getattr(entry, name)}
    result: dict[str, Any] = {"agent": row.label, "track": row.track, "unranked": row.unranked}
    result |= entry.totals.model_dump()
    result |= _adjusted_keys(row)
    result |= entry.model_dump(exclude={"totals", "outcomes", "luck", *unset})
    result["warnings"] = warnings_of(scores.setting, entry)
    if verdicts:
        result |= _keys("share_of_winnable", share_of_winnable(row, verdicts))
    if is_whole(entry.outcomes):
        result["outcomes"] = pack_outcomes(entry.outcomes)
    if len(entry.luck):
        result["luck"] = pack_luck(entry.luck)
    return result


def _group(row: Row) -> dict[str, Any]:
    return {
        "label": row.label,
        "agents": [run.agent for run in row.runs],
        "track": row.track,
        "unranked": row.unranked,
        **_keys("win_rate", row.win_rate),
        **_keys("mean_return", row.mean_return),
        "simulated_steps": row.simulated_steps,
        **_adjusted_keys(row),
    }


def _pairs(kind: str, pairs: Iterable[Difference], baselines: Container[str]) -> list[Any]:
    """Those whose baseline is among `baselines`. `kind` is the key of the other row's label."""
    return [_pair(kind, pair) for pair in pairs if pair.baseline.label in baselines]


def _pair(kind: str, pair: Difference) -> dict[str, Any]:
    return {
        kind: pair.row.label,
        "baseline": pair.baseline.label,
        "games": pair.games,
        **_keys("difference", pair.win_rate),
        **_keys("return_difference", pair.mean_return),
        **_adjusted_keys(pair),
    }
