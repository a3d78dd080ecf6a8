"""`benchmark`: the command as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kabale_env.options import rules_of
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import PathLike, check_outputs, user_path, write_json, write_lines
from kabale_env.support.notices import notice
from kabale_training.chunks.items import Deals, DealSource
from kabale_training.chunks.running import Run
from kabale_training.chunks.task import Task
from kabale_training.scoring.entrants import Entrant, LineUp
from kabale_training.scoring.playing import PlayTask
from kabale_training.scoring.report import write_report
from kabale_training.scoring.results import Results, tell_troubles
from kabale_training.scoring.solving import SolveTask
from kabale_training.scoring.summary import ceiling_of_run, header_of, score_of, summarise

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
    group: Mapping[str, str | Sequence[str]] | None = None,
    timeout: float | None = None,
    ceiling: bool = False,
    seconds: float | None = None,
    json: PathLike | None = None,
    episodes: PathLike | bool | None = None,
    report: PathLike | None = None,
    ray: str | None = None,
    resume: bool = False,
) -> Results:
    """Score agents on the same deals, as `kabale benchmark` does. The keywords are its flags.

    `agents` is one agent, a list, or a mapping from labels to agents. An agent is a name as
    `--agent` takes it, or the class, factory, instance or function itself. `deals` may be a list of
    deal lines, `group` maps each label to a pattern or a list of names, and `episodes=True` keeps
    the games for `Results.episodes`.
    """
    game, rules = rules_of(game, draw, passes, options)
    json_file, games_file, page, source = (_path(p) for p in (json, episodes, report, deals))
    check_outputs([json_file, games_file, page], source)
    if seconds is not None and not (ceiling or report):
        notice("--seconds changes nothing without --ceiling or --report")
    seconds = checked_seconds(1.0 if seconds is None else seconds)
    timeout = None if timeout is None else checked_seconds(timeout, "--timeout")
    if timeout and jobs == 0:
        raise ValueError("--timeout needs a worker that it can end: --jobs must be 1 or more")
    line_up = LineUp(game)
    for label, agent in _labelled(agents):
        line_up.add(agent, label)
    is_default, listed = not line_up.sources and not group, list(line_up.sources)
    for name in QUICK_AGENTS * is_default:
        line_up.add(name)
    for label, wanted in (group or {}).items():
        line_up.add_group(label, wanted, listed)
    baseline = baseline and line_up.label_of(baseline)

    with Run(jobs, ray, resume) as run:
        entrants = []
        for label, agent in line_up.sources.items():
            try:
                entrants.append(Entrant.checked(run, label, agent, rules))
            except ValueError as error:
                if not is_default or label == baseline:
                    raise
                notice(f"leaving out {label}: {error}")
        analysis = seconds if report else None
        tasks: list[Task] = [
            PlayTask(game, entrant, bool(episodes), True, timeout, analysis) for entrant in entrants
        ]
        description = {
            "game": game,
            "options": rules,
            "agents": [entrant.label for entrant in entrants],
            "weights": [line_up.sources[entrant.label].weights_digest for entrant in entrants],
            "keep": "episodes" if episodes else "samples" if report else "nothing",
            "ceiling_seconds": seconds if ceiling else None,
        }
        digests = {name: digest for entrant in entrants for name, digest in entrant.digests.items()}
        output = json_file or games_file or page
        run.on_deals(
            description, output, Deals(games, deals, seed), timeout=timeout, sources=digests
        )
        run.finish(tasks + [SolveTask(game, rules, seconds)] * ceiling)

        scores = [score_of(agent, run.journal.results(n)) for n, agent in enumerate(entrants)]
        summary = header_of(game, rules) | run.items.about
        summary |= summarise(scores, baseline, line_up.groups)
        if ceiling:
            summary["ceiling"] = ceiling_of_run(run.journal.entries(len(tasks), "results"), scores)
        if json_file:
            write_json(json_file, summary)
        lines = (line for n in range(len(tasks)) for line in run.journal.entries(n, "episodes"))
        if games_file:
            write_lines(games_file, lines)
        results = Results(summary, scores, list(lines) if episodes is True else games_file)
        if page:
            write_report(page, summary, scores, run.journal)
    tell_troubles(summary)
    return results


def _path(given: Any) -> Path | None:
    return user_path(given) if isinstance(given, str | os.PathLike) else None


def _labelled(agents: Any) -> list[tuple[str | None, Any]]:
    if isinstance(agents, Mapping):
        return [(str(label), agent) for label, agent in agents.items()]
    listed = agents if isinstance(agents, list | tuple) else [] if agents is None else [agents]
    return [(None, agent) for agent in listed]
