"""The results of a benchmark, for programs and for people."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kabale_env.episodes import ENDINGS, Episode, read_episodes
from kabale_env.options import rules_in_words
from kabale_env.support.notices import notice, notice_traceback
from kabale_training.scoring.summary import VERDICTS, Outcomes, Score
from kabale_training.scoring.tables import Part, Sheet, Tables

_FAILURES_SHOWN = 5


class Results(Tables):
    """What `benchmark` gives. It prints as the command's table, and a notebook shows it as HTML.

    `results["mine"]` gives that agent's `Outcomes`, deal by deal, and `as_dict()` what `--json`
    writes.
    """

    def __init__(
        self, summary: dict[str, Any], scores: Sequence[Score], episodes: Path | list[str] | None
    ) -> None:
        self._summary, self._episodes = summary, episodes
        self._outcomes = {figures["agent"]: outcomes for figures, outcomes in scores}

    def __getitem__(self, agent: str) -> Outcomes:
        if agent not in self._outcomes:
            raise KeyError(f"no agent {agent!r}: there are {', '.join(self._outcomes)}")
        return self._outcomes[agent]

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
        summary = self._summary
        source = f"seed {summary['seed']}" if "seed" in summary else summary["deals"]
        return f"{rules_in_words(summary['game'], summary['options'])}; deals from {source}"

    def _parts(self) -> Iterator[Part]:
        summary, results = self._summary, self._summary["results"]
        by_reward = "reward" in summary["options"]
        yield from (self._title(), _wins(results, "ceiling" in summary), "", _endings(results))
        if summary["differences"]:
            yield from ("", _differences(summary["differences"], by_reward))
        if "groups" in summary:
            yield from ("", _groups(summary["groups"]))
        if by_reward and all(result["endings"] for result in results):
            yield from ("", _returns(results, summary["options"]["reward"]))
        for result in results:
            if "usage" in result:
                counts = (f"{n:,} {name.replace('_', ' ')}" for name, n in result["usage"].items())
                yield f"\n{result['agent']}: {', '.join(counts)}"
        if ceiling := summary.get("ceiling"):
            counts = (f"{ceiling[verdict]:,} {verdict}" for verdict in VERDICTS)
            yield f"\nWith every card known: {', '.join(counts)}"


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


def _duration(seconds: float) -> str:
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


def _signed(value: float, interval: Sequence[float], scale: float, digits: int) -> str:
    return "{} ({} to {})".format(*(f"{scale * n:+.{digits}f}" for n in (value, *interval)))


def _differences(pairs: list[dict[str, Any]], by_reward: bool) -> Sheet:
    headings = ["paired difference", "win rate, in points (95%)", *["return (95%)"] * by_reward]
    lines = []
    for pair in pairs:
        line = [f"{pair['agent']} − {pair['baseline']}"]
        line.append(_signed(pair["difference"], pair["difference_ci95"], 100, 1))
        if by_reward and "return_difference" in pair:
            line.append(_signed(pair["return_difference"], pair["return_difference_ci95"], 1, 2))
        lines.append(line)
    return Sheet(headings, lines)


def _groups(groups: list[dict[str, Any]]) -> Sheet:
    lines = [
        [g["label"], str(len(g["agents"])), f"{g['win_rate']:.1%}", _percents(*g["win_rate_ci95"])]
        for g in groups
    ]
    return Sheet(["group", "runs", "win rate", "95% over seeds and deals"], lines)


def _returns(results: list[dict[str, Any]], reward: str) -> Sheet:
    lines = [[r["agent"], _signed(r["mean_return"], r["mean_return_ci95"], 1, 2)] for r in results]
    return Sheet(["agent", f"mean {reward} return (95%)"], lines)
