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
    """The results in these files and folders, on the deals that they share."""
    runs = {path: list(seed_folders(path)) or [path] for path in paths if path.is_dir()}
    found: dict[Path, Scores] = {}
    for path, folders in runs.items():
        for folder in folders:
            found[folder] = scores_of_run(folder, str(path))
    episode_files = []
    for path in dict.fromkeys(paths):
        if path in runs:
            continue
        if scores := read_results(path):
            found[path] = scores
        else:
            episode_files.append(path)
    # Episodes come last, since they check the others' claims, and take their seed.
    seed = next((scores.setting.seed for scores in found.values() if scores.entries), None)
    for path in episode_files:
        found[path] = replayed(path, seed)

    joint = Scores(_shared_setting(found))
    for path, scores in found.items():
        add_scores(joint, scores, path.name)
    for path, folders in runs.items():
        scored = [str(run) for run in folders if run != path and found[run].entries]
        if scored:
            joint.groups[str(path)] = scored
    return joint


def _shared_setting(found: dict[Path, Scores]) -> Setting:
    """That of the first file with results under a task. The other files must agree with it."""
    first = min(found, key=lambda path: (not found[path].entries, not found[path].setting.task))
    games = min((scores.setting.games for scores in found.values() if scores.entries), default=0)
    shared = found[first].setting.model_copy(update={"games": games})
    ours = _what_must_agree(shared)
    for path, scores in found.items():
        for part, theirs in _what_must_agree(scores.setting).items():
            if part in ours and theirs != ours[part]:
                raise ValueError(
                    f"cannot compare different {part}: {first} has {ours[part]}, "
                    f"and {path} has {theirs}"
                )
        if scores.setting.games > games:
            notice(f"{path} has {scores.setting.games:,} games; all files share {games:,}")
    return shared


def _what_must_agree(setting: Setting) -> dict[str, str]:
    options = {key: value for key, value in setting.options.items() if key not in FREE_IN_SCORING}
    parts = {"rules": rules_in_words(setting.game, options)}
    if setting.games:
        is_list = setting.seed is None
        parts["deals"] = f"the list {setting.deals_sha256}" if is_list else f"seed {setting.seed}"
    if setting.task:
        parts["tasks"] = setting.task
    return parts


def add_scores(joint: Scores, other: Scores, origin: str) -> None:
    """A label that is taken gets `origin` added, unless it stands for the very same outcomes."""
    games = joint.setting.games
    new_labels = {}
    for label, entry in other.entries.items():
        new_labels[label] = _add_entry(joint, entry.on_first_deals(joint.setting), origin)
        samples = [game for game in other.samples.get(label, ()) if game["index"] < games]
        if samples:
            joint.samples[new_labels[label]] = samples
    for label, members in other.groups.items():
        _add_group(joint, label, [new_labels[member] for member in members], origin)
    for label, runs in other.unscored.items():
        joint.unscored.setdefault(label, []).extend(runs)
    if not joint.verdicts:
        joint.verdicts = other.verdicts[:games]


def _add_entry(joint: Scores, entry: Entry, origin: str) -> str:
    """Returns the label that it has in `joint`."""
    namesakes = [known for known in joint.entries.values() if _is_named(known.agent, entry.agent)]
    for known in namesakes:
        if _are_same_games(known, entry):
            if entry.replayed:
                _confirm(known, entry)
            return known.agent
    if entry.replayed and any(not known.replayed for known in namesakes):
        raise ValueError(
            f"{entry.agent} is claimed to win {namesakes[0].totals.win_rate:.1%}, but its episodes "
            f"in {origin} are other games, of which it wins {entry.totals.win_rate:.1%}"
        )
    entry.agent = next(name for name in _labels(entry.agent, origin) if name not in joint.entries)
    joint.entries[entry.agent] = entry
    return entry.agent


def _confirm(claim: Entry, replay: Entry) -> None:
    """Add to a result what its episodes show."""
    claim.replayed = True
    claim.marks = replay.marks
    if replay.knows == "all":
        claim.knows = "all"


def _add_group(joint: Scores, label: str, runs: list[str], origin: str) -> None:
    for name in _labels(label, origin):
        is_other_group = name in joint.groups and joint.groups[name] != runs
        if not is_other_group and name not in joint.entries:
            joint.groups[name] = runs
            return


def _labels(label: str, origin: str) -> Iterator[str]:
    """The labels to try, in order."""
    yield label
    yield f"{label} ({origin})"
    for number in count(2):
        yield f"{label} ({origin}) {number}"


def _is_named(given: str, label: str) -> bool:
    return given == label or given.startswith(f"{label} (")


def _are_same_games(known: Entry, new: Entry) -> bool:
    if new.replayed and not len(known.outcomes):
        # A result with only totals is believed, unless as many episodes have other wins.
        return known.totals.games != new.totals.games or known.totals.won == new.totals.won
    shared = min(len(known.outcomes), len(new.outcomes))
    return shared > 0 and np.array_equal(known.outcomes[:shared], new.outcomes[:shared])
