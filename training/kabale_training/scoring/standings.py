"""Several agents' scores on the same rules and deals, and the results file that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, count
from typing import Any, Self

import numpy as np

from kabale_env.jit import Array
from kabale_env.tasks import SCORED_DEALS
from kabale_training.intervals import (
    group_interval,
    over_seeds_and_deals,
    paired_difference,
    sample_mean,
    wilson_interval,
)
from kabale_training.scoring.packing import first_games, pack, packed_outcomes, rows_of_games
from kabale_training.scoring.summary import VERDICTS, Outcomes, Score, ceiling_of, header_of

Runs = Sequence[Outcomes]  # one agent's, or those of a group's members


@dataclass
class Standings:
    about: dict[str, Any]  # the game, options and task, the deals, and the number of `games`
    scores: dict[str, Score] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    verdicts: Array | None = None  # the solver's for each deal, as indices of VERDICTS
    samples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # for the report

    def add(self, other: Self, origin: str) -> None:
        """Take in agents that played the same deals, as far as these standings go.

        A label that is taken gets `origin` added, unless it stands for the very same outcomes.
        """
        games, labels = self.about["games"], {}
        for label, whole in other.scores.items():
            score = first_games(whole, games)
            names = _labels_for(label, origin)
            name = labels[label] = next(n for n in names if _agree(self.scores.get(n), score))
            figures = _merged(self.scores.get(name, score).figures, score.figures)
            self.scores[name] = Score(figures | {"agent": name}, score.outcomes)
            samples = [game for game in other.samples.get(label, ()) if game["index"] < games]
            self.samples[name] = self.samples.get(name) or samples
        for label, members in other.groups.items():
            runs = [labels[member] for member in members]
            names = _labels_for(label, origin)
            self.groups[next(n for n in names if self.groups.get(n, runs) == runs)] = runs
        if self.verdicts is None and other.verdicts is not None:
            self.verdicts = other.verdicts[:games]

    def runs_of(self, labels: Sequence[str]) -> Runs:
        """Empty unless each of these agents has its outcomes deal by deal."""
        runs = [outcomes for label in labels if (outcomes := self.scores[label].outcomes)]
        return runs if len(runs) == len(labels) else []

    def summary(self, baseline: str | None = None) -> dict[str, Any]:
        """What `--json` writes."""
        if baseline and baseline not in (*self.scores, *self.groups):
            known = ", ".join([*self.groups, *self.scores])
            raise ValueError(f"--baseline {baseline} is none of {known}")
        summary = header_of(self.about["game"], self.about["options"]) | self.about
        if "task" in summary:
            summary["partial"] = summary["games"] < SCORED_DEALS
        if baseline:
            summary["baseline"] = baseline
        summary["results"] = [dict(score.figures) for score in self.scores.values()]
        agents = {label: [label] for label in self.scores}
        summary["differences"] = self._differences("agent", agents, agents, baseline)
        if groups := {label: runs for label, runs in self.groups.items() if self.runs_of(runs)}:
            summary["groups"] = [self._group(label) for label in groups]
            singles = {label: [label] for label in agents if label not in chain(*groups.values())}
            summary["group_agent_differences"] = self._differences(
                "group", groups, singles, baseline
            )
        if len(groups) > 1:
            only = baseline if baseline in groups else None
            summary["group_differences"] = self._differences("group", groups, groups, only)
        if self.verdicts is not None:
            summary["ceiling"] = self._ceiling(self.verdicts.copy(), summary["results"])
        for figures, (_, outcomes) in zip(summary["results"], self.scores.values(), strict=True):
            figures |= packed_outcomes(outcomes)
        return summary

    def _differences(
        self, kind: str, own: dict[str, list[str]], others: dict[str, list[str]], only: str | None
    ) -> list[dict[str, Any]]:
        """Each of `own` less each of `others`, or less `only`. Shipped results are baselines."""

        def is_shipped(members: list[str]) -> bool:
            return "shipped" in self.scores[members[0]].figures

        pairs = [(label, other) for label in own for other in others]
        if only:
            pairs = [pair for pair in pairs if (pair[1] == only) != (pair[0] == only)]
            pairs = [pair for pair in pairs if pair[1] == only or own is not others]
        elif own is others:
            ordered = sorted(own, key=lambda label: not is_shipped(own[label]))
            pairs = [(second, first) for first, second in combinations(ordered, 2)]
        return [
            {kind: label, "baseline": other} | difference(*runs)
            for label, other in pairs
            if all(runs := (self.runs_of(own[label]), self.runs_of(others[other])))
            and (only or not (is_shipped(own[label]) and is_shipped(others[other])))
        ]

    def _group(self, label: str) -> dict[str, Any]:
        runs = self.runs_of(self.groups[label])
        wins, returns = _tables(runs, min(len(run.won) for run in runs))
        group = {"label": label, "agents": self.groups[label], "win_rate": float(wins.mean())}
        group["win_rate_ci95"] = group_interval(wins)
        if returns is not None:
            group["mean_return"], group["mean_return_ci95"] = over_seeds_and_deals(returns)
        return group

    def _ceiling(self, verdicts: Array, results: list[dict[str, Any]]) -> dict[str, Any]:
        """Also adds each agent's share of the winnable deals to its figures."""
        for _, outcomes in self.scores.values():
            if outcomes:  # a win is a proof too
                verdicts[np.flatnonzero(outcomes.won)] = VERDICTS.index("winnable")
        for figures in results:
            winnable, _, unknown = np.bincount(verdicts[: figures["games"]], minlength=3).tolist()
            won, is_known = figures["won"], winnable > 0 and figures["games"] <= len(verdicts)
            figures["share_of_winnable"] = won / winnable if is_known else None
            figures["share_of_winnable_ci95"] = (
                wilson_interval(min(won, winnable), winnable + unknown)[0],
                wilson_interval(min(won, winnable), winnable)[1],
            )
        counts = np.bincount(verdicts, minlength=3).tolist()
        return ceiling_of(counts) | {"verdicts": pack(VERDICTS[verdict] for verdict in verdicts)}


def difference(own: Runs, baseline: Runs) -> dict[str, Any]:
    """In win rate and in return, on the deals that all these runs played."""
    games = min(len(run.won) for run in (*own, *baseline))
    (wins, returns), (their_wins, their_returns) = _tables(own, games), _tables(baseline, games)
    pair: dict[str, Any] = {"games": games}
    gain = paired_difference(wins[0], their_wins[0])
    if has_seeds := len(own) + len(baseline) > 2:
        # Two methods that never differed here may still differ on a few deals in as many.
        gain = over_seeds_and_deals(wins, their_wins, least_margin=2 / (games + 2))
    pair["difference"], pair["difference_ci95"] = gain
    if returns is not None and their_returns is not None:
        pair["return_difference"], pair["return_difference_ci95"] = (
            over_seeds_and_deals(returns, their_returns)
            if has_seeds
            else sample_mean(returns[0] - their_returns[0])
        )
    return pair


def _tables(runs: Runs, games: int) -> tuple[Array, Array | None]:
    """Wins and returns, each `[run, deal]`."""
    returns = [run.returns[:games] for run in runs if run.returns is not None]
    wins = np.array([run.won[:games] for run in runs])
    return wins, np.array(returns) if len(returns) == len(runs) else None


def _labels_for(label: str, origin: str) -> Iterator[str]:
    yield from (label, f"{label} ({origin})")
    yield from (f"{label} ({origin}) {number}" for number in count(2))


def _merged(known: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Of the same games, a results file says more, and an episodes file proves it."""
    said, proof = (new, known) if known.get("replayed") else (known, new)
    warnings = list(dict.fromkeys([*said["warnings"], *proof["warnings"]]))
    return said | {"warnings": warnings} | ({"replayed": True} if proof.get("replayed") else {})


def _agree(known: Score | None, new: Score) -> bool:
    if known is None:
        return True
    return bool(known.outcomes) and rows_of_games(known.outcomes) == rows_of_games(new.outcomes)
