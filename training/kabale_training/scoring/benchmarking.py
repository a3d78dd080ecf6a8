"""`benchmark`: the command as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kabale_agents.weights import Weights
from kabale_env.options import rules_of
from kabale_env.support.checks import checked_seconds, whole_number
from kabale_env.support.files import PathLike, check_outputs, user_path, write_json, write_lines
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_env.tasks import SCORED_DEALS, Task, find_task
from kabale_training.chunks.items import Deals, DealSource, Items
from kabale_training.chunks.running import Run
from kabale_training.chunks.workload import Workload
from kabale_training.scoring.entrants import Entrant, LineUp
from kabale_training.scoring.playing import PlayWorkload
from kabale_training.scoring.report import samples_in, write_report
from kabale_training.scoring.results import Results, tell_troubles
from kabale_training.scoring.shipped import shipped_standings
from kabale_training.scoring.solving import SolveWorkload
from kabale_training.scoring.standings import Standings
from kabale_training.scoring.summary import VERDICTS, score_of

QUICK_AGENTS = ("random", "greedy", "heuristic", "ppo")


def benchmark(
    game: str,
    agents: Any = None,
    *,
    games: int | None = None,
    options: Mapping[str, Any] | None = None,
    draw: int | None = None,
    passes: int | None = None,
    deals: DealSource = None,
    seed: int | str = 0,
    jobs: int | None = None,
    baseline: str | None = None,
    baselines: bool = False,
    group: Mapping[str, str | Sequence[str]] | None = None,
    timeout: float | None = None,
    ceiling: bool = False,
    seconds: float | None = None,
    json: PathLike | None = None,
    episodes: PathLike | bool | None = None,
    report: PathLike | None = None,
    ray: str | None = None,
    resume: bool = False,
    restart: bool = False,
) -> Results:
    """Score agents on the same deals, as `kabale benchmark` does. The keywords are its flags.

    `agents` is one agent, a list, or a mapping from labels to agents. An agent is a name as
    `--agent` takes it, or the class, factory, instance or function itself. `deals` may be a list of
    deal lines, `group` maps each label to a pattern or a list of names, and `episodes=True` keeps
    the games for `Results.episodes`.
    """
    line_up, task = LineUp(game), find_task(game)
    game, rules = rules_of(game, draw, passes, options)
    wanted_deals = _deals_of(task, games, deals, seed)
    named = {"task": task.name} if task else {}
    json_file, games_file, page, source = (_path(p) for p in (json, episodes, report, deals))
    if seconds is not None and not (ceiling or report):
        notice("--seconds changes nothing without --ceiling or --report")
    seconds = checked_seconds(1.0 if seconds is None else seconds)
    timeout = None if timeout is None else checked_seconds(timeout, "--timeout")
    if timeout and jobs == 0:
        raise ValueError("--timeout needs a worker that it can end: --jobs must be 1 or more")
    with files_opened() as opened:
        shipped = shipped_standings(named.get("task")) if baselines else None
        for label, agent in _labelled(agents):
            line_up.add(agent, label)
        is_default, listed = not (line_up.sources or group), list(line_up.sources)
        for name in QUICK_AGENTS * is_default:
            line_up.add(name)
        for label, wanted in (group or {}).items():
            line_up.add_group(label, wanted, listed)
        if baseline and not (shipped and baseline in (*shipped.scores, *shipped.groups)):
            baseline = line_up.label_of(baseline)

    with Run(jobs, ray, resume, restart) as run:
        entrants = []
        for label, agent in line_up.sources.items():
            try:
                entrants.append(Entrant.checked(run, label, agent, rules))
            except ValueError as error:
                if not is_default or label == baseline:
                    raise
                notice(f"leaving out {label}: {error}")
        opened.update(*(entrant.opened for entrant in entrants))
        check_outputs([json_file, games_file, page], source, *opened)
        analysis = seconds if report else None
        workloads: list[Workload] = [
            PlayWorkload(game, entrant, bool(episodes), True, timeout, analysis, **named)
            for entrant in entrants
        ]
        description = {
            "game": game,
            **named,
            "options": rules,
            "agents": [entrant.label for entrant in entrants],
            "weights": [line_up.sources[entrant.label].weights_digest for entrant in entrants],
            "keep": "episodes" if episodes else "samples" if report else "nothing",
            "ceiling_seconds": seconds if ceiling else None,
        }
        digests = {name: digest for entrant in entrants for name, digest in entrant.digests.items()}
        output = json_file or games_file or page
        run.on_deals(description, output, wanted_deals, timeout=timeout, sources=digests)
        run.finish(workloads + [SolveWorkload(game, rules, seconds)] * ceiling)

        standings = Standings({"game": game, "options": rules, **named, **run.items.about})
        standings.groups = line_up.groups
        for number, entrant in enumerate(entrants):
            score = standings.scores[entrant.label] = score_of(entrant, run.journal.results(number))
            score.figures["warnings"] += _overlap(line_up.sources[entrant.label].weights, run.items)
            standings.samples[entrant.label] = list(samples_in(run.journal, number)) if page else []
        if ceiling:
            solved = run.journal.entries(len(entrants), "results")
            standings.verdicts = np.fromiter(
                (VERDICTS.index(s["verdict"]) for s in solved), np.int8
            )
        if shipped:
            standings.add(shipped, "shipped")
        summary = standings.summary(baseline)
        if json_file:
            write_json(json_file, summary)
        lines = (line for n in range(len(entrants)) for line in run.journal.entries(n, "episodes"))
        if games_file:
            write_lines(games_file, lines)
        results = Results(summary, standings, list(lines) if episodes is True else games_file)
        if page:
            write_report(page, summary, standings)
    tell_troubles(summary)
    return results


def _deals_of(task: Task | None, games: int | None, deals: DealSource, seed: int | str) -> Deals:
    if task is None:
        return Deals(games, deals, seed)
    games = SCORED_DEALS if games is None else whole_number("games", games, 1)
    if deals is not None or str(seed) != "0" or games > SCORED_DEALS:
        raise ValueError(
            f"{task.name} is scored on the first {SCORED_DEALS:,} deals of seed 0: "
            f"for other deals, name the game {task.game} instead"
        )
    return Deals(games, None, 0)


def _overlap(weights: Weights | None, deals: Items) -> list[str]:
    """A warning, if the agent was trained on some of the deals that it is scored on."""
    if weights is None or weights.deals is None:
        return []
    parts = (range(deals.size)[first:][:10_000] for first in range(0, deals.size, 10_000))
    count = weights.count_trained_on(deal for part in parts for deal in deals.take(part))
    return [f"it was trained on {count:,} of these {deals.size:,} deals"] * (count > 0)


def _path(given: Any) -> Path | None:
    return user_path(given) if isinstance(given, str | os.PathLike) else None


def _labelled(agents: Any) -> list[tuple[str | None, Any]]:
    if isinstance(agents, Mapping):
        return [(str(label), agent) for label, agent in agents.items()]
    listed = agents if isinstance(agents, list | tuple) else [] if agents is None else [agents]
    return [(None, agent) for agent in listed]
