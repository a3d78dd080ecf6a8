"""The one rule for a result's track, and for whether it may stand on a task's scoreboard."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kabale_env.options import learnt_rules
from kabale_env.tasks import BUDGET, SCORED_DEALS
from kabale_training.results.model import Entry, Setting, Training

# Words of `uses` and their tracks, from the most help to the least.
_TRACKS = {
    "search": "search",
    "a language model": "language models",
    "imitation": "imitation or pretraining",
    "pretraining": "imitation or pretraining",
    "hand-made features": "hand-made features",
    "lookahead": "hand-made features",
    "raw cards": "raw cards",
    "a fixed rule": "no learning",
    "chance": "no learning",
}
_SEEDS = 3
MOST_STEPS = 1.02 * BUDGET  # the last rollout may run a little over


class Standing(NamedTuple):
    track: str
    unranked: list[str]  # the reasons


def standing(setting: Setting, runs: Sequence[Entry], unscored_runs: int = 0) -> Standing:
    """Of one agent, or of a group."""
    uses = {word for run in runs for word in run.uses}
    track = next((name for word, name in _TRACKS.items() if word in uses), "other")
    faults = [fault for run in runs for fault in faults_of(setting, run)]
    faults += why_not_seeds(runs)
    if unscored_runs:
        faults.append(f"it is unfinished: {unscored_runs} of its runs have no score")
    is_within_budget = all(0 < run.training_steps <= MOST_STEPS for run in runs)
    if len(runs) >= _SEEDS and is_within_budget and not faults:
        track += ", at the budget"
    games = min(run.totals.games for run in runs)
    reasons = [*_of_the_setting(setting, games), *faults]
    return Standing(track, list(dict.fromkeys(reasons)))


def _of_the_setting(setting: Setting, games: int) -> Iterator[str]:
    if not setting.task:
        yield "it was not scored under a task"
    elif not setting.is_on_test_deals:
        yield f"it did not play the task's deals, which are the first {SCORED_DEALS:,} of seed 0"
    elif games < SCORED_DEALS:
        yield f"it is partial: the first {games:,} of the task's {SCORED_DEALS:,} deals"


def faults_of(setting: Setting, run: Entry) -> Iterator[str]:
    """What sets one run apart from others on the same deals."""
    training = run.training or Training()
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
    trainings = [run.training or Training() for run in runs]
    methods = [(run.uses, training.method) for run, training in zip(runs, trainings, strict=True)]
    if any(method != methods[0] for method in methods):
        return ["its runs differ in more than their seeds"]
    seeds: list[int | str] = [training.seed for training in trainings if training.seed is not None]
    # Without a record of their training, equal weights or code give the same seed away.
    seeds += [run.digest for run in runs if run.digest and not run.training]
    if len(set(seeds)) < len(seeds):
        return ["some of its runs have the same seed"]
    return []


def warnings_of(setting: Setting, run: Entry) -> list[str]:
    """Those that it came with, and its faults."""
    return list(dict.fromkeys([*run.warnings, *faults_of(setting, run)]))
