"""`benchmark`: the command as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kabale_env.options import rules_of
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import PathLike, check_outputs, user_path, write_lines
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_env.tasks import SCORED_DEALS, find_task
from kabale_training.analysis.solving import SolveWorkload
from kabale_training.reports.outputs import Outputs, tell_troubles
from kabale_training.reports.results import Results
from kabale_training.results.joining import add_scores
from kabale_training.results.model import Scores, Setting
from kabale_training.results.shipped import baselines_for
from kabale_training.scoring.agents import AgentList, CheckedAgent
from kabale_training.scoring.entries import add_run_facts, entry_of, samples_in
from kabale_training.scoring.playing import PlayWorkload
from kabale_training.workers.items import Deals, DealSource
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Workload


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
    table: PathLike | None = None,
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
    listed, task = AgentList(game), find_task(game)
    game, rules = rules_of(game, draw, passes, options)
    named = {"task": task.name} if task else {}
    games = SCORED_DEALS if task and games is None and deals is None else games
    outputs, games_file = Outputs.checked(json, report, table), _path(episodes)
    if seconds is not None and not (ceiling or report):
        notice("--seconds changes nothing without --ceiling or --report")
    seconds = checked_seconds(1.0 if seconds is None else seconds)
    timeout = None if timeout is None else checked_seconds(timeout, "--timeout")
    if timeout and jobs == 0:
        raise ValueError("--timeout needs a worker that it can end: --jobs must be 1 or more")
    with files_opened() as opened:
        its_seed = 0 if deals is None and str(seed) == "0" else None
        setting = Setting(game=game, options=rules, seed=its_seed, games=games or 1, **named)
        shipped = baselines_for(setting) if baselines else Scores(setting)
        is_default = listed.add_all(agents, group or {})
        if baseline and baseline not in (*shipped.entries, *shipped.groups):
            baseline = listed.label_of(baseline)

    with Workers(jobs, ray, resume, restart) as workers:
        players = []
        for label, source in listed.sources.items():
            try:
                players.append(CheckedAgent.checked(workers, label, source, rules))
            except ValueError as error:
                if not is_default or label == baseline:
                    raise
                notice(f"leaving out {label}: {error}")
        opened.update(*(player.opened for player in players))
        check_outputs([*outputs, games_file], _path(deals), *opened, *listed.run_files())
        analysis = seconds if report else None
        workloads: list[Workload] = [
            PlayWorkload(game, player, bool(episodes), True, timeout, analysis, **named)
            for player in players
        ]
        description = {
            "game": game,
            **named,
            "options": rules,
            "agents": [player.label for player in players],
            "weights": [listed.sources[player.label].weights_digest for player in players],
            "keep": "episodes" if episodes else "samples" if report else "nothing",
            "ceiling_seconds": seconds if ceiling else None,
        }
        digests = {name: digest for player in players for name, digest in player.digests.items()}
        output, wanted = outputs.json or games_file or outputs.report, Deals(games, deals, seed)
        workers.on_deals(description, output, wanted, timeout=timeout, sources=digests)
        workers.finish(workloads + [SolveWorkload(game, rules, seconds)] * ceiling)

        journal, setting = workers.journal, Setting.checked(description | workers.items.about)
        scores = Scores(setting, groups=listed.groups)
        for number, player in enumerate(players):
            entry = scores.entries[player.label] = entry_of(
                player, journal.results(number), setting
            )
            if entry.training and (weights := listed.sources[player.label].weights):
                add_run_facts(entry.training, weights, workers.items)
            scores.samples[player.label] = list(samples_in(journal, number)) if report else []
        scores.verdicts = [deal["verdict"] for deal in journal.entries(len(players), "results")]
        add_scores(scores, shipped, "shipped")
        scores.choose_baseline(baseline)
        lines = (line for n in range(len(players)) for line in journal.entries(n, "episodes"))
        if games_file:
            write_lines(games_file, lines)
        outputs.write(results := Results(scores, list(lines) if episodes is True else games_file))
    tell_troubles(scores)
    return results


def _path(given: Any) -> Path | None:
    return user_path(given) if isinstance(given, str | os.PathLike) else None
