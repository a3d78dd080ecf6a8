"""An agent's entry in the results, from the chunks that the workers played."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kabale_agents.core.traits import Traits
from kabale_env.jit import Array
from kabale_env.run_record import RunRecord
from kabale_training.results.analysis import AnalysisTotals
from kabale_training.results.model import Entry, FailedGame, Setting, Totals
from kabale_training.results.outcomes import OUTCOME
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.scoring.chunks import PlayChunk

_MOST_FAILURES = 100  # that are reported one by one for each agent


class _Sums:
    """Over an agent's chunks, which are read one at a time."""

    def __init__(self, chunks: Iterable[PlayChunk]) -> None:
        self.failures: list[FailedGame] = []
        self.errors = 0
        self.seconds = 0.0
        self.unplayed = 0
        self.stopped: int | None = 0
        self.simulated_steps = 0
        self.counted_games = 0  # an old release's journal holds games without that count
        self.usage = Counter[str]()
        self.batch_error = ""
        outcomes = []
        for chunk in chunks:
            outcomes.append(np.array(chunk.outcomes, OUTCOME))  # a return of None becomes NaN
            self._add(chunk)
        self.outcomes: Array = np.concatenate(outcomes)

    def _add(self, chunk: PlayChunk) -> None:
        self.failures += chunk.failures[: _MOST_FAILURES - len(self.failures)]
        self.errors += len(chunk.failures)
        self.seconds += chunk.seconds
        self.unplayed += chunk.unplayed
        if self.stopped is None or chunk.stopped is None:
            self.stopped = None
        else:
            self.stopped += chunk.stopped
        if chunk.simulated_steps is not None:
            self.simulated_steps += chunk.simulated_steps
            self.counted_games += len(chunk.outcomes)
        self.usage.update(chunk.usage)
        self.batch_error = self.batch_error or chunk.batch_error


def entry_of(
    agent: CheckedAgent,
    chunks: Iterable[PlayChunk],
    setting: Setting,
    training: RunRecord | None,
    analysis: AnalysisTotals | None,
    luck: Array,
) -> Entry:
    sums = _Sums(chunks)
    return Entry(
        agent=agent.label,
        totals=Totals.of(sums.outcomes, setting),
        outcomes=sums.outcomes,
        task=setting.task,
        uses=list(agent.traits.uses),
        knows="all" if setting.options.get("open_cards") else "seen",
        seconds_per_game=sums.seconds / len(sums.outcomes),
        simulated_steps=sums.simulated_steps / max(sums.counted_games, 1),
        stopped=sums.stopped,
        errors=sums.errors,
        failures=sums.failures,
        warnings=_warnings(agent.traits, sums),
        digest=agent.digest,
        usage=dict(sums.usage),
        settings=agent.traits.about.get("settings", {}),
        training=training,
        analysis=analysis,
        luck=luck,
    )


def _warnings(traits: Traits, sums: _Sums) -> list[str]:
    warnings = list(traits.warnings)
    if mistake := _likely_mistake(traits, sums):
        warnings.append(mistake)
    if too_long := sums.usage["replies_over_the_token_limit"]:
        warnings.append(f"the server ignored the limit on tokens: {too_long:,} replies were longer")
    if sums.batch_error and not sums.errors:
        warnings.append(f"it failed in a batch, but not game by game: {sums.batch_error}")
    return warnings


def _likely_mistake(traits: Traits, sums: _Sums) -> str | None:
    """That of a user's agent, or a trained one, which loses most of its games in one way."""
    games = len(sums.outcomes)
    if not traits.trusted and sums.unplayed > games / 2:
        return (
            f"it gave up {sums.unplayed:,} of {games:,} games before moving a card: "
            "returning None gives a game up, so check that it returns its action"
        )
    stalled = int((sums.outcomes["end"] == "stalled").sum())
    is_trained = "training" in traits.about
    # An agent that draws its moves gets out of loops, so it stalls only where it is stuck.
    draws_its_moves = "temperature" in traits.about.get("settings", {})
    if stalled <= games / 2 or draws_its_moves or (traits.trusted and not is_trained):
        return None
    sentences = [
        f"{stalled:,} of {games:,} games stalled: "
        "the agent moves cards back and forth, or only turns the hand"
    ]
    if not (traits.trusted or traits.direct):
        sentences.append(
            "If it expects direct moves, it needs the adapter, which a task such as KlondikeDraw3 "
            "provides. Outside a task, add @direct=true to the agent's name"
        )
    if is_trained:
        sentences.append(
            "A policy that drew its moves in training may need that to get out of such a loop: "
            "add @temperature=1 to its name"
        )
    return ". ".join(sentences)
