"""One agent's figures, from its games."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kabale_env import __version__
from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ENDINGS
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_training.chunks.workload import Result
from kabale_training.intervals import mean_with_interval, sample_mean, wilson_interval
from kabale_training.scoring.entrants import Entrant
from kabale_training.scoring.losses import totals_of

FORMAT = 1
VERDICTS = ("winnable", "unwinnable", "unknown")
_MOST_FAILURES = 100  # that are reported one by one for each agent


@dataclass(frozen=True)
class Outcomes:
    """An agent's games, deal by deal. Each array has the shape `(games,)`.

    A run that was resumed from a journal of format 1 has only `won`, and None for the others.

    Attributes:
        won: bool.
        end: Text: `won`, `dead end`, `stalled`, `gave up` or `error`.
        foundation: int8, cards on the foundations at the end.
        face_down: int8, face-down cards left.
        returns: float64, the sum of the rewards.
    """

    won: Array
    end: Array | None = None
    foundation: Array | None = None
    face_down: Array | None = None
    returns: Array | None = None


class Score(NamedTuple):
    figures: dict[str, Any]  # an agent's entry in the results
    outcomes: Outcomes | None  # the results files of versions 0.1 and 0.2 have none


def header_of(game: str, options: dict[str, Any]) -> dict[str, Any]:
    """How every results file begins."""
    about = {"game": game, "env": find_game(game).env_id, "options": options}
    return {"format": FORMAT, "kabale_version": __version__, **about}


def ceiling_of(counts: Sequence[int]) -> dict[str, Any]:
    """The interval's low end counts every unknown deal as lost, and its high end as winnable."""
    winnable, _, unknown = counts
    low = wilson_interval(winnable, sum(counts))[0]
    high = wilson_interval(winnable + unknown, sum(counts))[1]
    return dict(zip(VERDICTS, counts, strict=True)) | {"winnable_ci95": (low, high)}


def _columns_of(chunk: Result) -> tuple[Array, ...]:
    """Ends, foundations, face-down cards and returns. Format 1 has only wins and tallies."""
    if "ends" in chunk:
        counts = (np.array(chunk[name], np.int8) for name in ("ends", "foundations", "face_downs"))
        return *counts, np.array(chunk["returns"], float)
    ends = np.array([0 if digit == "1" else -1 for digit in chunk["won"]], np.int8)
    untallied = (np.arange(CARDS + 1).repeat(chunk[name]) for name in ("foundation", "face_down"))
    return ends, *untallied, np.full(len(ends), np.nan)


def score_of_games(ends: Array, foundation: Array, face_down: Array, returns: Array) -> Score:
    """`ends` index ENDINGS."""
    wins = ends == ENDINGS.index("won")
    games, won = len(wins), int(wins.sum())
    figures: dict[str, Any] = {"games": games, "won": won, "win_rate": won / games}
    figures["win_rate_ci95"] = wilson_interval(won, games)
    for name, counts in (("foundation", foundation), ("face_down", face_down)):
        tally = np.bincount(counts, minlength=CARDS + 1)
        figures[f"mean_{name}"], figures[f"mean_{name}_ci95"] = mean_with_interval(tally)
    if np.isnan(returns).any():
        unknown = dict.fromkeys(("mean_return", "mean_return_ci95", "endings"))
        return Score(figures | unknown, Outcomes(wins))
    figures["mean_return"], figures["mean_return_ci95"] = sample_mean(returns)
    figures["endings"] = {name: int((ends == end).sum()) for end, name in enumerate(ENDINGS)}
    return Score(figures, Outcomes(wins, np.array(ENDINGS)[ends], foundation, face_down, returns))


def score_of(agent: Entrant, chunks: Iterable[Result]) -> Score:
    columns, losses, failures = [], [], list[dict[str, Any]]()
    sums, usage, warnings = Counter[str](), Counter[str](), list(agent.traits.warnings)
    batch_error = None
    for chunk in chunks:
        columns.append(_columns_of(chunk))
        losses += chunk.get("losses", [])
        failures += chunk["failures"][: _MOST_FAILURES - len(failures)]
        sums.update({name: chunk.get(name, 0) for name in ("seconds", "unplayed")})
        sums["errors"] += len(chunk["failures"])
        usage.update(chunk.get("usage", {}))
        batch_error = batch_error or chunk.get("batch_error")
    figures, outcomes = score_of_games(*map(np.concatenate, zip(*columns, strict=True)))
    if not agent.traits.trusted:
        warnings += _likely_mistakes(figures, sums["unplayed"], agent.traits.direct)
    if batch_error and not sums["errors"]:
        warnings.append(f"it failed in a batch, but not game by game: {batch_error}")
    figures = {"agent": agent.label, "uses": agent.traits.uses, **figures, **agent.traits.about}
    figures["digest"] = agent.digest
    figures |= {"seconds_per_game": sums["seconds"] / figures["games"], "errors": sums["errors"]}
    figures |= {"failures": failures, "warnings": warnings}
    figures |= {"usage": dict(usage)} if usage else {}
    figures |= {"analysis": totals_of(losses)} if losses else {}
    return Score(figures, outcomes)


def _likely_mistakes(figures: dict[str, Any], unplayed: int, is_direct: bool) -> list[str]:
    games, stalled = figures["games"], (figures["endings"] or {}).get("stalled", 0)
    if 2 * unplayed > games:
        return [
            f"it gave up {unplayed:,} of {games:,} games before moving a card: "
            "None gives up, so is a return missing?"
        ]
    if 2 * stalled <= games:
        return []
    cause = "it moves cards back and forth, or only turns the hand"
    if not is_direct:
        cause += (
            ". If it was trained with stock='direct', or should choose among all of the hand, it "
            "needs the adapter: add @direct=true to its name, or direct = True to its class"
        )
    return [f"{stalled:,} of {games:,} games stalled: {cause}"]
