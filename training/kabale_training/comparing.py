"""`compare`: the command as a function."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from json import dumps
from pathlib import Path

from kabale_env.run_record import Point
from kabale_env.support.files import PathLike, check_outputs, user_path
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_training.analysis.luck import check_luck, luck_of
from kabale_training.progress import new_progress
from kabale_training.reports.outputs import TABLE_START, Outputs, tell_troubles
from kabale_training.reports.results import Results
from kabale_training.results.joining import add_scores, joined
from kabale_training.results.model import Scores, checked_group
from kabale_training.results.rows import leading_rows
from kabale_training.results.shipped import baselines_for

_MADE_BY = {"made_by": "kabale compare"}
_MARK = re.compile(rb'"made_by": ?"kabale compare"')  # in the JSON, the page and the picture alike


def compare(
    files: PathLike | Iterable[PathLike],
    *,
    baseline: str | None = None,
    baselines: bool = False,
    group: Mapping[str, str | Sequence[str]] | None = None,
    luck: bool = False,
    json: PathLike | None = None,
    report: PathLike | None = None,
    table: PathLike | None = None,
    curves: PathLike | None = None,
) -> Results:
    """What one `benchmark` of all the agents in these files would give, on the deals they share.

    It is `kabale compare`, and the keywords are its flags. `files` are results, episodes, or the
    folders of training runs.
    """
    if isinstance(files, str | os.PathLike):
        files = [files]
    paths = [user_path(file) for file in files]
    outputs = Outputs.checked(json, report, table)
    picture = user_path(curves) if curves else None
    if not paths:
        raise ValueError("give at least one file of results or episodes, or a run's folder")
    if picture and picture.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--curves must end in .png, .pdf or .svg, not {picture.name!r}")

    with files_opened() as opened:
        scores = joined(paths)
    check_outputs([*outputs, picture], *opened)
    for output in (*outputs, picture):
        if output and output.is_file():
            _check_is_a_comparison(output)
    _add_groups(scores, group or {})
    if baselines:
        add_scores(scores, baselines_for(scores.setting), "shipped")
    scores.choose_baseline(baseline)
    methods = _curves_of(scores) if picture else {}

    if luck:
        _measure_luck(scores)
    if picture:
        from kabale_training.reports.curves import draw_curves

        draw_curves(picture, scores.setting, methods, dumps(_MADE_BY))
    results = Results(scores, None, **_MADE_BY)
    outputs.write(results)
    scores.episodes.clear()  # they are large, and the caller may keep the results
    tell_troubles(scores)
    return results


def _check_is_a_comparison(output: Path) -> None:
    """In `compare --json *.json` the shell makes the first results file the output."""
    content = output.read_bytes()
    if content and not (_MARK.search(content) or TABLE_START.match(content)):
        raise ValueError(f"{output} is no earlier comparison: delete it, or name another output")


def _add_groups(scores: Scores, groups: Mapping[str, str | Sequence[str]]) -> None:
    own = [label for label, entry in scores.entries.items() if not entry.shipped]
    for label, wanted in groups.items():
        members = fnmatch.filter(own, wanted) if isinstance(wanted, str) else list(wanted)
        for member in members:
            if member not in scores.entries and member not in scores.groups:
                raise ValueError(f"the group {label} names {member}, who is in none of the files")
        scores.groups[label] = checked_group(label, members, scores.groups)


def _measure_luck(scores: Scores) -> None:
    """Of the agents whose episodes are at hand. A results file may have brought its own."""
    check_luck(scores.setting.deals)
    if not scores.episodes and not any(len(entry.luck) for entry in scores.entries.values()):
        raise ValueError(
            "--luck needs the games themselves: add the file that `benchmark --episodes` writes"
        )
    with new_progress() as progress:
        for label, episodes in scores.episodes.items():
            entry = scores.entries[label]
            if len(entry.outcomes):  # the earliest results files have none to set the luck against
                entry.luck = luck_of(progress.track(episodes, description=f"luck of {label}"))
    entries = scores.entries.values()
    if missing := [entry.agent for entry in entries if not (len(entry.luck) or entry.shipped)]:
        notice(f"no episodes of {', '.join(missing)}, so no score adjusted for luck")


def _curves_of(scores: Scores) -> dict[str, list[list[Point]]]:
    """Those of each agent's or group's runs, scored or not.

    Of the shipped results only the groups count. The built-in agents trained for so much longer
    that their curves would squeeze the others into a corner.
    """
    rows = [row for row in leading_rows(scores) if not row.shipped or row.label in scores.groups]
    methods = {row.label: [run.training for run in row.runs if run.training] for row in rows}
    for label, unscored in scores.unscored.items():
        methods.setdefault(label, []).extend(unscored)
    curves = {}
    for label, runs in methods.items():
        if measured := [run.curve for run in runs if run.curve]:
            curves[label] = measured
    if not curves:
        raise ValueError("--curves has nothing to draw: none of these results is of a training run")
    missing = [row.label for row in rows if row.label not in curves and not row.shipped]
    if missing:
        notice(f"no learning curve for {', '.join(missing)}")
    return curves
