"""The results of a benchmark, for programs and for people."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kabale_env.episodes import ENDINGS, Episode, read_episodes
from kabale_env.support.notices import notice, notice_traceback
from kabale_training.scoring.shown import (
    deals_in_words,
    is_for_money,
    pairs_of,
    remarks,
    rows_of,
    setting_in_words,
)
from kabale_training.scoring.standings import Standings
from kabale_training.scoring.summary import Outcomes
from kabale_training.scoring.tables import Part, Sheet, Tables

_FAILURES_SHOWN = 5


class Results(Tables):
    """What `benchmark` and `compare` give. It prints as their tables, or in a notebook as HTML.

    `results["mine"]` gives that agent's `Outcomes`, deal by deal, and `as_dict()` what `--json`
    writes.
    """

    def __init__(
        self, summary: dict[str, Any], standings: Standings, episodes: Path | list[str] | None
    ) -> None:
        self._summary, self._episodes = summary, episodes
        self._outcomes = {label: score.outcomes for label, score in standings.scores.items()}

    def __getitem__(self, agent: str) -> Outcomes:
        if agent not in self._outcomes:
            raise KeyError(f"no agent {agent!r}: there are {', '.join(self._outcomes)}")
        if (outcomes := self._outcomes[agent]) is None:
            raise ValueError(f"the file of {agent} has no outcomes deal by deal")
        return outcomes

    def __iter__(self) -> Iterator[str]:
        return iter(self._outcomes)

    def episodes(self, agent: str | None = None) -> list[Episode]:
        """One agent's games, or everybody's, in the order of the deals. Needs `episodes=True`."""
        if self._episodes is None:
            raise ValueError("no games were kept: call benchmark with episodes=True")
        if agent is not None:
            self[agent]
        if isinstance(self._episodes, Path):
            return [game for game in read_episodes(self._episodes) if agent in (None, game.agent)]
        records = map(json.loads, self._episodes)
        return [Episode.from_record(game) for game in records if agent in (None, game["agent"])]

    def __repr__(self) -> str:
        rates = (
            f"{result['agent']} {result['win_rate']:.1%}" for result in self._summary["results"]
        )
        return f"<Results: {self._title()}; {self._summary['games']:,} games; {', '.join(rates)}>"

    def _title(self) -> str:
        return f"{setting_in_words(self._summary)}; {deals_in_words(self._summary)}"

    def _parts(self) -> Iterator[Part]:
        """Groups lead, and so does the game's own measure."""
        summary, results = self._summary, rows_of(self._summary)
        reward, is_money = summary["options"].get("reward"), is_for_money(summary)
        measures, sheets = [_WINS], [_wins(results, "ceiling" in summary), _endings(results)]
        if reward:
            name = "money a game" if is_money else f"mean {reward} return"
            returns = _Measure("mean_return", "return_difference", name)
            measures.insert(0 if is_money else 1, returns)
            sheets.insert(0 if is_money else 2, _returns(results, returns))
        if pairs := pairs_of(summary):
            sheets.append(_differences(pairs, measures))
        if "groups" in summary:
            sheets.insert(0, _groups(summary["groups"], measures))
        yield from (self._title(), sheets[0])
        for sheet in sheets[1:]:
            yield from ("", sheet)
        if lines := list(remarks(summary)):
            yield from ("", *lines)


class _Measure(NamedTuple):
    key: str
    difference: str
    name: str


_WINS = _Measure("win_rate", "difference", "win rate")


def tell_troubles(summary: dict[str, Any]) -> None:
    for result in summary["results"]:
        name, failures = result["agent"], result["failures"][:_FAILURES_SHOWN]
        if failures:
            notice_traceback(failures[0].get("traceback", ""))
        for failure in failures:
            notice("{}: game {game}, step {step}: {error}; deal {deal}".format(name, **failure))
        if result["errors"]:
            notice(f"{name}: errors in {result['errors']:,} games, which count as lost")
        for warning in result["warnings"]:
            notice(f"warning: {name}: {warning}")


def _percents(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{high:.1%}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.2f} ms"


def _wins(results: list[dict[str, Any]], with_ceiling: bool) -> Sheet:
    headings = ["agent", "games\nplayed", "games\nwon", "win\nrate", "95%\ninterval"]
    headings += ["mean on\nfoundations", "mean\nface down", "time\nper game"]
    lines = [
        [
            result["agent"],
            f"{result['games']:,}",
            f"{result['won']:,}",
            f"{result['win_rate']:.1%}",
            _percents(*result["win_rate_ci95"]),
            f"{result['mean_foundation']:.1f}",
            f"{result['mean_face_down']:.1f}",
            _duration(result["seconds_per_game"]),
        ]
        for result in results
    ]
    if with_ceiling:
        headings.append("share of\nwinnable")
        for line, result in zip(lines, results, strict=True):
            line.append("-" if (share := result["share_of_winnable"]) is None else f"{share:.1%}")
    return Sheet(headings, lines)


def _endings(results: list[dict[str, Any]]) -> Sheet:
    lines = [
        [
            result["agent"],
            *(f"{result['endings'][end]:,}" if result["endings"] else "?" for end in ENDINGS[1:]),
            ", ".join(result["uses"]) or "-",
        ]
        for result in results
    ]
    return Sheet(["agent", *ENDINGS[1:], "uses"], lines, (0, len(ENDINGS)))


def _signed(entry: dict[str, Any], key: str, scale: float = 1, digits: int = 2) -> str:
    if entry.get(key) is None:
        return "?"
    figures = (entry[key], *entry[f"{key}_ci95"])
    return "{} ({} to {})".format(*(f"{scale * n:+.{digits}f}" for n in figures))


def _mean(entry: dict[str, Any], measure: _Measure) -> str:
    if measure is _WINS:
        return f"{entry['win_rate']:.1%} ({_percents(*entry['win_rate_ci95'])})"
    return _signed(entry, measure.key)


def _differences(pairs: list[dict[str, Any]], measures: Sequence[_Measure]) -> Sheet:
    headings = [f"{m.name}{', in points' * (m is _WINS)} (95%)" for m in measures]
    formats = [(m.difference, 100, 1) if m is _WINS else (m.difference, 1, 2) for m in measures]
    lines = [[pair["name"], *(_signed(pair, *form) for form in formats)] for pair in pairs]
    return Sheet(["paired difference", *headings], lines)


def _groups(groups: list[dict[str, Any]], measures: Sequence[_Measure]) -> Sheet:
    headings = [f"{measure.name}\n(95% over seeds and deals)" for measure in measures]
    lines = [[g["label"], str(len(g["agents"])), *(_mean(g, m) for m in measures)] for g in groups]
    return Sheet(["group", "runs", *headings], lines)


def _returns(results: list[dict[str, Any]], measure: _Measure) -> Sheet:
    lines = [[result["agent"], _mean(result, measure)] for result in results]
    return Sheet(["agent", f"{measure.name} (95%)"], lines)
