"""Results from several files and folders, as if one benchmark had scored them all."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from kabale_env.options import rules_in_words
from kabale_env.support.notices import notice
from kabale_env.tasks import FREE_IN_SCORING
from kabale_training.results.folders import scores_of_run, seed_folders
from kabale_training.results.model import Entry, Scores, Setting
from kabale_training.results.reading import read_results
from kabale_training.results.replaying import replayed


def joined(paths: Sequence[Path]) -> Scores:
    """On the deals that they share. Episodes come last, since they check the others' claims."""
    runs = {path: list(seed_folders(path)) or [path] for path in paths if path.is_dir()}
    found = {run: scores_of_run(run, str(path)) for path in runs for run in runs[path]}
    results = {path: read_results(path) for path in paths if path not in runs}
    found |= {path: scores for path, scores in results.items() if scores}
    seed = next((scores.setting.seed for scores in found.values() if scores.entries), None)
    found |= {path: replayed(path, seed) for path, scores in results.items() if not scores}

    # The first file that names a task speaks for all.
    first = min(found, key=lambda path: (not found[path].entries, not found[path].setting.task))
    games = min((scores.setting.games for scores in found.values() if scores.entries), default=0)
    joint = Scores(found[first].setting.model_copy(update={"games": games}))
    for path, scores in found.items():
        ours = _what_must_agree(joint.setting)
        for part, theirs in _what_must_agree(scores.setting).items():
            if theirs != ours.get(part, theirs):
                raise ValueError(
                    f"cannot compare different {part}: {first} has {ours[part]}, "
                    f"and {path} has {theirs}"
                )
        if scores.setting.games > games:
            notice(f"{path} has {scores.setting.games:,} games; all files share {games:,}")
        add_scores(joint, scores, path.name)
    for path, folders in runs.items():
        if scored := [str(run) for run in folders if run != path and found[run].entries]:
            joint.groups[str(path)] = scored
    return joint


def _what_must_agree(setting: Setting) -> dict[str, str]:
    options = {key: value for key, value in setting.options.items() if key not in FREE_IN_SCORING}
    deals = f"the list {setting.deals_sha256}" if setting.seed is None else f"seed {setting.seed}"
    parts = {"rules": rules_in_words(setting.game, options)}
    parts |= {"deals": deals} if setting.games else {}
    return parts | ({"tasks": setting.task} if setting.task else {})


def add_scores(joint: Scores, other: Scores, origin: str) -> None:
    """A label that is taken gets `origin` added, unless it stands for the very same outcomes."""
    labels, games = {}, joint.setting.games
    for label, whole in other.entries.items():
        entry = whole.on_first_deals(joint.setting)
        namesakes = [known for known in joint.entries.values() if _is_named(known.agent, label)]
        if known := next((known for known in namesakes if _agree(known, entry)), None):
            if entry.replayed:
                known.replayed, known.marks = True, entry.marks
                known.knows = "all" if entry.knows == "all" else known.knows
        elif entry.replayed and any(not known.replayed for known in namesakes):
            raise ValueError(
                f"{label} is claimed to win {namesakes[0].totals.win_rate:.1%}, but its episodes "
                f"in {origin} are other games, of which it wins {entry.totals.win_rate:.1%}"
            )
        else:
            entry.agent = next(name for name in _labels(label, origin) if name not in joint.entries)
            known = joint.entries[entry.agent] = entry
        labels[label] = known.agent
        if samples := [game for game in other.samples.get(label, ()) if game["index"] < games]:
            joint.samples[known.agent] = samples
    for label, members in other.groups.items():
        runs = [labels[member] for member in members]
        free = (name for name in _labels(label, origin) if joint.groups.get(name, runs) == runs)
        joint.groups[next(name for name in free if name not in joint.entries)] = runs
    for label, trainings in other.unscored.items():
        joint.unscored.setdefault(label, []).extend(trainings)
    joint.verdicts = joint.verdicts or other.verdicts[:games]


def _labels(label: str, origin: str) -> Iterator[str]:
    yield from (label, f"{label} ({origin})")
    yield from (f"{label} ({origin}) {number}" for number in count(2))


def _is_named(given: str, label: str) -> bool:
    return given == label or given.startswith(f"{label} (")


def _agree(known: Entry, new: Entry) -> bool:
    if len(known.outcomes) or not new.replayed:
        shared = min(len(known.outcomes), len(new.outcomes))
        return shared > 0 and np.array_equal(known.outcomes[:shared], new.outcomes[:shared])
    return known.totals.games != new.totals.games or known.totals.won == new.totals.won
