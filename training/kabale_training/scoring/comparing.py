"""`compare`: the command as a function."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from json import dumps
from pathlib import Path
from typing import Any

from kabale_env.options import rules_in_words
from kabale_env.support.files import PathLike, check_outputs, user_path, write_json
from kabale_env.support.notices import notice
from kabale_env.tasks import FREE_IN_SCORING
from kabale_training.scoring.claims import read_results, replayed
from kabale_training.scoring.entrants import checked_group
from kabale_training.scoring.report import write_report
from kabale_training.scoring.results import Results, tell_troubles
from kabale_training.scoring.shipped import shipped_standings
from kabale_training.scoring.standings import Standings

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
    curves: PathLike | None = None,
) -> Results:
    """What one `benchmark` of all the agents in these files would give, on the deals they share.

    It is `kabale compare`, and the keywords are its flags. A file holds results or episodes.
    """
    paths = [*map(user_path, [files] if isinstance(files, str | os.PathLike) else files)]
    json_file, page, picture = (
        user_path(path) if path else None for path in (json, report, curves)
    )
    if not paths:
        raise ValueError("give at least one file of results or episodes")
    if picture and picture.suffix.lower() != ".png":
        raise ValueError(f"--curves must end in .png, not {picture.name!r}")
    check_outputs([json_file, page, picture], *paths)
    for output in filter(None, (json_file, page, picture)):
        # In `compare --json *.json` the shell makes the first results file the output.
        if output.is_file() and output.stat().st_size and not _MARK.search(output.read_bytes()):
            raise ValueError(
                f"{output} is no earlier comparison: delete it, or name another output"
            )

    standings = _joined(paths)
    if baselines:
        standings.add(shipped_standings(standings.about.get("task")), "shipped")
    for label, wanted in (group or {}).items():
        members = fnmatch.filter(standings.scores, wanted) if isinstance(wanted, str) else wanted
        if unknown := set(members) - {*standings.scores, *standings.groups}:
            raise ValueError(
                f"the group {label} names {unknown.pop()}, who is in none of the files"
            )
        standings.groups[label] = checked_group(label, list(members), standings.groups)
    summary = standings.summary(baseline) | _MADE_BY
    if picture:
        from kabale_training.scoring.curves import draw_curves

        draw_curves(picture, summary, dumps(_MADE_BY))
    if json_file:
        write_json(json_file, summary)
    if page:
        write_report(page, summary, standings)
    tell_troubles(summary)
    return Results(summary, standings, None)


def _joined(paths: Sequence[Path]) -> Standings:
    results = {path: read_results(path) for path in paths}
    seeds = [found.about["seed"] for found in results.values() if found and "seed" in found.about]
    files = {
        path: found or replayed(path, next(iter(seeds), None)) for path, found in results.items()
    }
    # The first file that names a task speaks for all.
    first, known = min(files.items(), key=lambda pair: "task" not in pair[1].about)
    games = min(standings.about["games"] for standings in files.values())
    joint = Standings(known.about | {"games": games})
    for path, standings in files.items():
        theirs, ours = _setting(standings.about), _setting(known.about)
        for part in theirs:
            if theirs[part] != ours[part]:
                raise ValueError(
                    f"cannot compare different {part}: {first} has {ours[part]}, "
                    f"and {path} has {theirs[part]}"
                )
        for figures, outcomes in standings.scores.values():
            warnings = _limits(standings, joint, outcomes is None and figures["games"])
            figures["warnings"] = list(dict.fromkeys([*figures["warnings"], *warnings]))
        if standings.about["games"] > games:
            notice(f"{path} has {standings.about['games']:,} games; all files share {games:,}")
        joint.add(standings, path.name)
    return joint


def _setting(about: dict[str, Any]) -> dict[str, str]:
    """In words, what two files must share."""
    rules = {key: value for key, value in about["options"].items() if key not in FREE_IN_SCORING}
    deals = f"seed {about['seed']}" if "seed" in about else f"the list {about['deals_sha256'][:12]}"
    task = {"tasks": about["task"]} if "task" in about else {}
    return {"rules": rules_in_words(about["game"], rules), "deals": deals, **task}


def _limits(own: Standings, joint: Standings, games_without_outcomes: int) -> Iterable[str]:
    if "task" in joint.about and "task" not in own.about:
        yield f"it was not scored as {joint.about['task']}, so it may have had other help"
    if games_without_outcomes:
        yield (
            "its file has no outcomes deal by deal, so it has no paired difference, group or "
            f"curve, and its figures are those of all its {games_without_outcomes:,} games"
        )
