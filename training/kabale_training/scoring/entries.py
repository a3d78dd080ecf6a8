"""An agent's entry in the results, from the chunks that the workers played."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from kabale_agents.weights import Weights
from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ENDINGS, Episode
from kabale_env.jit import Array
from kabale_env.page.data import game_data
from kabale_training.analysis.losses import totals_of
from kabale_training.results.folders import ABOUT, read_run
from kabale_training.results.model import Entry, Setting, Totals, Training
from kabale_training.results.outcomes import OUTCOME
from kabale_training.results.replaying import SAMPLES
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.workers.items import Items
from kabale_training.workers.journal import Journal
from kabale_training.workers.workload import Result

_MOST_FAILURES = 100  # that are reported one by one for each agent


def entry_of(agent: CheckedAgent, chunks: Iterator[Result], setting: Setting) -> Entry:
    parts, losses, failures, errors = [], [], list[dict[str, Any]](), list[str]()
    sums, usage, traits = Counter[str](), Counter[str](), agent.traits
    for chunk in chunks:
        parts.append(_outcomes_in(chunk))
        losses += chunk.get("losses", [])
        failures += chunk["failures"][: _MOST_FAILURES - len(failures)]
        sums.update({name: chunk.get(name, 0) for name in ("seconds", "unplayed", "stopped")})
        sums["uncounted"] += "stopped" not in chunk
        sums["errors"] += len(chunk["failures"])
        usage.update(chunk.get("usage", {}))
        errors += filter(None, [chunk.get("batch_error")])
    outcomes, warnings = np.concatenate(parts), list(traits.warnings)
    if not traits.trusted:
        warnings += _likely_mistakes(outcomes, sums["unplayed"], traits.direct)
    if over := usage["replies_over_the_token_limit"]:
        warnings.append(f"the server ignored the limit on tokens: {over:,} replies were longer")
    if errors and not failures:
        warnings.append(f"it failed in a batch, but not game by game: {errors[0]}")
    return Entry(
        agent=agent.label,
        totals=Totals.of(outcomes, setting),
        outcomes=outcomes,
        task=setting.task,
        uses=list(traits.uses),
        knows="all" if setting.options.get("open_cards") else "seen",
        seconds_per_game=sums["seconds"] / len(outcomes),
        stopped=None if sums["uncounted"] else sums["stopped"],
        errors=sums["errors"],
        failures=failures,
        warnings=warnings,
        digest=agent.digest,
        usage=dict(usage),
        analysis=totals_of(losses) if losses else {},
        **traits.about,
    )


def _outcomes_in(chunk: Result) -> Array:
    """Journals of format 2 have columns. Those of format 1 have only the wins, and tallies."""
    rows = chunk.get("outcomes")
    if "ends" in chunk:
        ends = (ENDINGS[end] for end in chunk["ends"])
        rows = zip(ends, chunk["foundations"], chunk["face_downs"], chunk["returns"], strict=True)
    elif rows is None:
        ends = ("won" if digit == "1" else "" for digit in chunk["won"])
        untallied = (np.arange(CARDS + 1).repeat(chunk[k]) for k in ("foundation", "face_down"))
        rows = ((*row, np.nan) for row in zip(ends, *untallied, strict=True))
    return np.array(list(map(tuple, rows)), OUTCOME)


def _likely_mistakes(outcomes: Array, unplayed: int, is_direct: bool) -> list[str]:
    games, stalled = len(outcomes), int((outcomes["end"] == "stalled").sum())
    if 2 * unplayed > games:
        return [
            f"it gave up {unplayed:,} of {games:,} games before moving a card: "
            "None gives up, so is a return missing?"
        ]
    cause = "it moves cards back and forth, or only turns the hand"
    if not is_direct:
        cause += (
            ". If it was trained with stock='direct', or should choose among all of the hand, it "
            "needs the adapter: add @direct=true to its name, or direct = True to its class"
        )
    return [f"{stalled:,} of {games:,} games stalled: {cause}"] * (2 * stalled > games)


def add_run_facts(training: Training, weights: Weights, deals: Items) -> None:
    """Those that the weights alone do not tell: of their run's folder, and of the scored deals."""
    if weights.folder and (weights.folder / ABOUT).exists():
        run = read_run(weights.folder)[1]
        training.steps, training.curve, training.finished = run.steps, run.curve, run.finished
    training.scored_deals_seen = weights.count_trained_on(deals.each())


def samples_in(journal: Journal, number: int) -> Iterator[dict[str, Any]]:
    """An agent's first wins, and its first losses of winnable deals, numbered by their deals."""
    wanted = {True: SAMPLES, False: SAMPLES}
    losses = list(journal.entries(number, "losses"))
    kept = zip(journal.entries(number, "kept"), journal.entries(number, "episodes"), strict=True)
    for index, line in takewhile(lambda pair: pair[0] < len(losses), kept):
        is_won = (verdict := losses[index]["verdict"]) == "won"
        if wanted[is_won] and verdict in ("won", "lost by a move", "still winnable"):
            wanted[is_won] -= 1
            yield game_data(index, Episode.from_record(json.loads(line)), losses[index])
