"""Results from several files and folders, as if one benchmark had scored them all."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from kabale_env.options import rules_in_words
from kabale_env.support.notices import notice
from kabale_env.tasks import FREE_IN_SCORING
from kabale_training.commands import with_slashes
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
            found[folder] = scores_of_run(folder, with_slashes(path))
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
        scored = [label for run in folders if run != path for label in found[run].entries]
        if scored:
            joint.groups[with_slashes(path)] = scored
    return joint


def _shared_setting(found: dict[Path, Scores]) -> Setting:
    """That of the first file with results under a task. The other files must agree with it."""
    first = min(found, key=lambda path: (not found[path].entries, not found[path].setting.task))
    games = min((scores.setting.games for scores in found.values() if scores.entries), default=0)
    shared = found[first].setting.model_copy(update={"games": games})
    for path, scores in found.items():
        if conflict := _conflict(shared, scores.setting):
            part, ours, theirs = conflict
            raise ValueError(
                f"cannot compare different {part}: {first} has {ours}, and {path} has {theirs}"
            )
        if scores.setting.games > games:
            notice(f"{path} has {scores.setting.games:,} games; all files share {games:,}")
    return shared


def _conflict(ours: Setting, theirs: Setting) -> tuple[str, str, str] | None:
    """The first part in which they differ, and what each has there."""
    if _scored_rules(ours) != _scored_rules(theirs):
        return "rules", _scored_rules(ours), _scored_rules(theirs)
    are_same_deals = (ours.seed, ours.deals_sha256) == (theirs.seed, theirs.deals_sha256)
    if ours.games and theirs.games and not are_same_deals:
        if ours.deals_in_words == theirs.deals_in_words:
            return "deals", ours.deals_in_words, "other deals under the same name"
        return "deals", ours.deals_in_words, theirs.deals_in_words
    if ours.task and theirs.task and ours.task != theirs.task:
        return "tasks", ours.task, theirs.task
    return None


def _scored_rules(setting: Setting) -> str:
    options = {key: value for key, value in setting.options.items() if key not in FREE_IN_SCORING}
    return rules_in_words(setting.game, options)


def add_scores(joint: Scores, other: Scores, origin: str) -> None:
    """A label that is taken gets `origin` added, unless it stands for the very same outcomes."""
    games = joint.setting.games
    new_labels = {}
    for label, entry in other.entries.items():
        kept = _add_entry(joint, entry.on_first_deals(joint.setting), origin)
        new_labels[label] = kept.agent
        samples = [game for game in other.samples.get(label, ()) if game["index"] < games]
        if samples:
            joint.samples[kept.agent] = samples
        if label in other.episodes:
            joint.episodes[kept.agent] = other.episodes[label][:games]
    for label, members in other.groups.items():
        _add_group(joint, label, [new_labels[member] for member in members], origin)
    for label, runs in other.unscored.items():
        joint.unscored.setdefault(label, []).extend(runs)
    if not joint.verdicts:
        joint.verdicts = other.verdicts[:games]


def _add_entry(joint: Scores, entry: Entry, origin: str) -> Entry:
    """Returns the entry that stands for it in `joint`."""
    namesakes = [known for known in joint.entries.values() if _is_named(known.agent, entry.agent)]
    for known in namesakes:
        if _are_same_games(known, entry):
            _merge(known, entry)
            return known
    if entry.replayed and any(not known.replayed for known in namesakes):
        raise ValueError(
            f"{entry.agent} is claimed to win {namesakes[0].totals.win_rate:.1%}, but its episodes "
            f"in {origin} are other games, of which it wins {entry.totals.win_rate:.1%}"
        )
    entry.agent = next(name for name in _labels(entry.agent, origin) if name not in joint.entries)
    joint.entries[entry.agent] = entry
    return entry


def _merge(known: Entry, new: Entry) -> None:
    """Add to a result what a second record of the same games shows."""
    if new.replayed:
        known.replayed = True
        known.marks = new.marks
        if new.knows == "all":
            known.knows = "all"
    if len(new.luck) and len(new.luck) == len(known.outcomes):
        known.luck = new.luck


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
