"""`analyse`: the command as a function."""

import json as json_module
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env import __version__
from kabale_env.episodes import Episode, read_episodes
from kabale_env.games import find_game
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import PathLike, check_outputs, user_path, write_json
from kabale_env.support.notices import printable
from kabale_training.analysis.losses import VERDICTS, loss_of, totals_of
from kabale_training.analysis.reviewing import review_of, totals_of_reviews
from kabale_training.reports.tables import Part, Sheet, Tables
from kabale_training.results.writing import FORMAT
from kabale_training.workers.items import on_disk
from kabale_training.workers.journal import journal_path
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Result, Workload


class Losses(Tables):
    """What `analyse` gives. It prints as the command's tables, and a notebook shows it as HTML.

    In `as_dict()`, `results` has a verdict for each episode, and `agents` the totals.
    """

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    def as_dict(self) -> dict[str, Any]:
        return dict(json_module.loads(json_module.dumps(self._summary)))

    def __repr__(self) -> str:
        verdicts = [loss["verdict"] for loss in self._summary["results"]]
        counts = (f"{verdicts.count(verdict):,} {verdict}" for verdict in VERDICTS)
        return f"<Losses: {len(verdicts):,} games; {', '.join(counts)}>"

    def _parts(self) -> Iterator[Part]:
        for rules in dict.fromkeys(totals["rules"] for totals in self._summary["agents"]):
            agents = [totals for totals in self._summary["agents"] if totals["rules"] == rules]
            lines = [["games", *(f"{totals['games']:,}" for totals in agents)]]
            for verdict in VERDICTS:
                lines.append([verdict, *(f"{totals['verdicts'][verdict]:,}" for totals in agents)])
                for key, label in _DETAILS.get(verdict, {}).items():
                    for name in dict.fromkeys(name for totals in agents for name in totals[key]):
                        counts = (f"{totals[key].get(name, 0):,}" for totals in agents)
                        lines.append([f"· {label.format(name)}", *counts])
            names, legend = _column_names([totals["agent"] for totals in agents])
            yield from legend
            yield from (Sheet([rules, *names], lines), "")
            if "review" in agents[0]:
                yield from (_review_sheet(names, [totals["review"] for totals in agents]), "")
        yield "The solver sees every card: a losing move may have been right on what the agent saw."
        if self._summary.get("review"):
            yield "The review sees only what the agent saw. Luck includes slips too small to tell."


def _column_names(agents: list[str]) -> tuple[list[str], list[str]]:
    """If a name is too long for a heading, all are numbered, and listed in a legend."""
    if max(map(len, agents)) <= _LONGEST_HEADING:
        return [*map(printable, agents)], []
    names = [f"agent {number}" for number in range(1, len(agents) + 1)]
    return names, [f"{name}: {printable(agent)}" for name, agent in zip(names, agents, strict=True)]


def _review_sheet(names: list[str], reviews: list[dict[str, Any]]) -> Sheet:
    is_money = reviews[0]["measure"] == "money"
    scale, unit = (1, "money") if is_money else (100, "points of win rate")

    def line(label: str, figures: Iterable[float]) -> list[str]:
        return [label, *(f"{scale * figure:.1f}" for figure in figures)]

    by_kind = [review["given_away_by_kind"] for review in reviews]
    lines = [
        line("given away", (review["given_away"] for review in reviews)),
        *(
            line(f"· {kind}", (costs.get(kind, 0) for costs in by_kind))
            for kind in dict.fromkeys(kind for costs in by_kind for kind in costs)
        ),
        line("lost to luck", (review["luck"] for review in reviews)),
        line("left at the end" if is_money else "won", (review["result"] for review in reviews)),
        ["number of mistakes", *(f"{review['mistakes']:.2f}" for review in reviews)],
    ]
    return Sheet([f"review: the mean game, in {unit}", *names], lines)


_LONGEST_HEADING = 24
_DETAILS = {
    "lost by a move": {"losing_moves_by_kind": "{}", "losing_moves_by_number": "as card move {}"},
    "still winnable": {"still_winnable_by_end": "{}"},
}


def analyse(
    episodes: PathLike | Iterable[Episode],
    *,
    seconds: float = 1.0,
    review: bool = False,
    jobs: int | None = None,
    json: PathLike | None = None,
    ray: str | None = None,
    resume: bool = False,
    restart: bool = False,
) -> Losses:
    """Find where each game was lost, as `kabale analyse` does. The keywords are its flags.

    `episodes` is a file, or the episodes themselves. `seconds` is the solver's time for a position.
    `review` also finds the mistakes: the moves that were bad on what the agent could see.
    """
    is_file = isinstance(episodes, str | os.PathLike)
    output = user_path(json) if json else None
    check_outputs([output], user_path(episodes) if is_file else None)  # type: ignore[arg-type]
    settings: dict[str, Any] = {"seconds": checked_seconds(seconds)}
    settings |= {"review": True} if review else {}
    names: set[str] = set()

    def line_of(episode: Any) -> bytes:
        if not isinstance(episode, Episode):
            raise ValueError(f"expected episodes, such as results.episodes(), not {episode!r}")
        names.add(find_game(episode.env).name)
        return replace(episode, notes=[]).to_json().encode() + b"\n"

    games = on_disk(map(line_of, read_episodes(episodes) if is_file else episodes), "episodes")  # type: ignore[arg-type]
    with Workers(jobs, ray, resume, restart) as workers:
        workers.on_items(settings, journal_path(output, settings | games.about), games)
        workers.finish([_AnalyseWorkload(settings["seconds"], frozenset(names), review)])
        results = list(workers.journal.entries(0, "results"))
        by_agent: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for loss in results:
            by_agent.setdefault((loss["agent"], loss["rules"]), []).append(loss)
        summary = {"format": FORMAT, "kabale_version": __version__, "knows": "all", **settings}
        summary["agents"] = [
            {"agent": agent, "rules": rules}
            | totals_of(losses)
            | ({"review": totals_of_reviews(losses)} if review else {})
            for (agent, rules), losses in by_agent.items()
        ]
        summary["results"] = results
        if output:
            write_json(output, summary)
    return Losses(summary)


@dataclass(frozen=True)
class _AnalyseWorkload(Workload):
    seconds: float
    games: frozenset[str]
    review: bool

    def parts(self) -> list[CodePart]:
        return code_parts(
            (Code.ONE_GAME, Code.SOLVER, *[Code.AFTERSTATES] * self.review), self.games
        )

    def chunk_size(self, count: int) -> int:
        return min(count // 100 + 1, 10)

    def work(self, lines: list[bytes]) -> Result:
        episodes = (Episode.from_record(json_module.loads(line)) for line in lines)
        return {
            "results": [
                loss_of(game, self.seconds) | (review_of(game) if self.review else {})
                for game in episodes
            ]
        }
