"""`compare`: the command as a function."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from json import dumps
from pathlib import Path

from kabale_env.support.files import PathLike, check_outputs, user_path
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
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
    json: PathLike | None = None,
    report: PathLike | None = None,
    table: PathLike | None = None,
    curves: PathLike | None = None,
) -> Results:
    """What one `benchmark` of all the agents in these files would give, on the deals they share.

    It is `kabale compare`, and the keywords are its flags. `files` are results, episodes, or the
    folders of training runs.
    """
    paths = [*map(user_path, [files] if isinstance(files, str | os.PathLike) else files)]
    outputs, picture = Outputs.checked(json, report, table), user_path(curves) if curves else None
    if not paths:
        raise ValueError("give at least one file of results or episodes, or a run's folder")
    if picture and picture.suffix.lower() != ".png":
        raise ValueError(f"--curves must end in .png, not {picture.name!r}")
    with files_opened() as opened:
        scores = joined(paths)
    check_outputs([*outputs, picture], *opened)
    for output in filter(None, (*outputs, picture)):
        # In `compare --json *.json` the shell makes the first results file the output.
        content = output.read_bytes() if output.is_file() else b""
        if content and not (_MARK.search(content) or TABLE_START.match(content)):
            raise ValueError(
                f"{output} is no earlier comparison: delete it, or name another output"
            )

    own = [label for label, entry in scores.entries.items() if not entry.shipped]
    for label, wanted in (group or {}).items():
        members = fnmatch.filter(own, wanted) if isinstance(wanted, str) else list(wanted)
        if unknown := set(members) - {*scores.entries, *scores.groups}:
            raise ValueError(
                f"the group {label} names {unknown.pop()}, who is in none of the files"
            )
        scores.groups[label] = checked_group(label, members, scores.groups)
    if baselines:
        add_scores(scores, baselines_for(scores.setting), "shipped")
    scores.choose_baseline(baseline)
    if picture:
        _draw(picture, scores)
    outputs.write(results := Results(scores, None, **_MADE_BY))
    tell_troubles(scores)
    return results


def _draw(picture: Path, scores: Scores) -> None:
    from kabale_training.reports.curves import draw_curves

    rows = leading_rows(scores)
    methods = {row.label: [run.training for run in row.runs] for row in rows}
    for label, unscored in scores.unscored.items():
        methods[label] = [*methods.get(label, ()), *unscored]
    curves = {label: [t.curve for t in runs if t and t.curve] for label, runs in methods.items()}
    if not any(curves.values()):
        raise ValueError("--curves: no result has a learning curve; training runs have one")
    if missing := [row.label for row in rows if not (curves[row.label] or row.shipped)]:
        notice(f"no learning curve for {', '.join(missing)}")
    draw_curves(picture, scores.setting, {k: v for k, v in curves.items() if v}, dumps(_MADE_BY))
