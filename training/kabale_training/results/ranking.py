"""The one rule for a result's track, and for whether it may stand on a task's scoreboard."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kabale_env.options import learnt_rules
from kabale_env.run_record import RunRecord, differences_in_words, method_differences
from kabale_env.tasks import BUDGET, SCORED_DEALS
from kabale_training.results.model import Entry, Setting

SEARCH = "search"
OTHER = "other"
# Words of `uses` and their tracks, from the most help to the least.
_TRACKS = {
    SEARCH: SEARCH,
    "a language model": "language models",
    "imitation": "imitation or pretraining",
    "pretraining": "imitation or pretraining",
    "hand-made features": "hand-made features",
    "lookahead": "hand-made features",
    "raw cards": "raw cards",
    "a fixed rule": "no learning",
    "chance": "no learning",
}
# Words that kabale itself adds to `uses`, and that say nothing of the track.
_HELP_OF_THE_TASK = ("direct moves", "pruning")
_BORROWED_WEIGHTS = "the weights of ("

_SEEDS = 3
AT_THE_BUDGET = "at the budget"
MOST_STEPS = 1.02 * BUDGET  # the last rollout may run a little over
_LEAST_SHARE_OF_STEPS = 0.95  # of the longest run's, at which a run counts as just as long


class Standing(NamedTuple):
    track: str
    unranked: list[str]  # the reasons


def standing(setting: Setting, runs: Sequence[Entry], unscored_runs: int = 0) -> Standing:
    """Of one agent, or of a group."""
    track = track_of(runs)
    faults = [fault for run in runs for fault in faults_of(setting, run)]
    faults += why_not_seeds(runs)
    if unscored_runs:
        faults.append(f"it is unfinished: {unscored_runs} of its runs have no score")
    is_within_budget = all(0 < run.training_steps <= MOST_STEPS for run in runs)
    if len(runs) >= _SEEDS and is_within_budget and are_equally_long(runs) and not faults:
        track += f", {AT_THE_BUDGET}"
    games = min(run.totals.games for run in runs)
    reasons = [*_of_the_setting(setting, games), *faults]
    return Standing(track, list(dict.fromkeys(reasons)))


def track_of(runs: Sequence[Entry]) -> str:
    """That of the strongest help. An unknown word could stand for any, so only search beats it."""
    words = {word for run in runs for word in _help_of(run)}
    if SEARCH not in words and _unknown(words):
        return OTHER
    return next((track for word, track in _TRACKS.items() if word in words), OTHER)


def _help_of(run: Entry) -> set[str]:
    """The words of its `uses` and of its training's, and `search` if either simulated."""
    training = run.training or RunRecord()
    words = {word.strip().casefold() for word in (*run.uses, *training.uses)}
    if run.simulated_steps or training.simulated_steps:
        words.add(SEARCH)
    return words


def _unknown(words: set[str]) -> list[str]:
    others = words - {*_TRACKS, *_HELP_OF_THE_TASK}
    return sorted(word for word in others if not word.startswith(_BORROWED_WEIGHTS))


def are_equally_long(runs: Sequence[Entry]) -> bool:
    """Whether they trained for the same steps, but for where their last rollouts ended."""
    steps = [run.training_steps for run in runs]
    return min(steps) >= _LEAST_SHARE_OF_STEPS * max(steps)


def _of_the_setting(setting: Setting, games: int) -> Iterator[str]:
    if not setting.task:
        yield "it was not scored under a task"
    elif not setting.is_on_test_deals:
        yield "it did not play the task's test deals"
    elif games < SCORED_DEALS:
        yield f"it is partial: the first {games:,} of the task's {SCORED_DEALS:,} deals"


def faults_of(setting: Setting, run: Entry) -> Iterator[str]:
    """What sets one run apart from others on the same deals."""
    training = run.training or RunRecord()
    if run.task != setting.task:
        yield f"it was not scored as {setting.task}, so it may have had other help"
    if run.knows == "all":
        yield "it knew every card"
    if run.marks:
        yield f"some of its games are marked {', '.join(run.marks)}"
    if not len(run.outcomes):
        yield "its file has no outcomes deal by deal, so it has no paired difference"
    if training.rules not in (None, learnt_rules(setting.game, setting.options)):
        yield f"it was trained on other rules: {training.rules}"
    if training.scored_deals_seen:
        yield f"it was trained on {training.scored_deals_seen:,} of the deals that it was scored on"
    if not training.finished:
        yield "its training is unfinished"


def why_not_seeds(runs: Sequence[Entry]) -> list[str]:
    """Empty if, as far as is known, the runs differ in their seeds alone."""
    for other in runs[1:]:
        if differences := _differences(runs[0], other):
            return [f"its runs differ in more than their seeds: {differences}"]
    seeds: list[int | str] = []
    for run in runs:
        if run.training and run.training.seed is not None:
            seeds.append(run.training.seed)
        elif run.digest and not run.training:
            # With no record of the training, equal weights or code give the same seed away.
            seeds.append(run.digest)
    if len(set(seeds)) < len(seeds):
        return ["some of its runs have the same seed"]
    return []


def _differences(first: Entry, second: Entry) -> str:
    """The keys in which two runs' methods differ, in words."""
    if keys := method_differences(first.training or RunRecord(), second.training or RunRecord()):
        return differences_in_words(keys)
    if one_sided := _help_of(first) ^ _help_of(second):
        return f"uses (only some have {', '.join(sorted(one_sided))})"
    return ""


def warnings_of(setting: Setting, run: Entry) -> list[str]:
    """Those that it came with, any unknown words of its `uses`, and its faults."""
    warnings = list(run.warnings)
    unknown = _unknown(_help_of(run))
    if unknown and track_of([run]) == OTHER:
        warnings.append(
            f"its `uses` has the unknown word {', '.join(map(repr, unknown))}, "
            f"so its track on the scoreboard is `{OTHER}`. "
            f"The known words are: {', '.join(_TRACKS)}"
        )
    warnings += faults_of(setting, run)
    return list(dict.fromkeys(warnings))
