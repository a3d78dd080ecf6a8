"""`benchmark`: the command as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kabale_env.options import rules_of
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import PathLike, check_outputs, user_path, write_lines
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_env.tasks import SCORED_DEALS, find_task
from kabale_training.analysis.luck import check_luck
from kabale_training.analysis.solving import SolveWorkload, solutions_of
from kabale_training.reports.outputs import Outputs, tell_troubles
from kabale_training.reports.results import Results
from kabale_training.results.joining import add_scores
from kabale_training.results.model import Scores, Setting
from kabale_training.results.shipped import baselines_for
from kabale_training.scoring.agents import CheckedAgent, can_send
from kabale_training.scoring.entries import entry_of
from kabale_training.scoring.listing import AgentList
from kabale_training.scoring.luck import luck_in
from kabale_training.scoring.playing import EVERY_GAME, PlayWorkload, kept_episodes
from kabale_training.scoring.verdicts import ANALYSED, verdicts_on
from kabale_training.workers.items import Deals, DealSource, Items, checked_games
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import GameRequest

_KEPT_GAMES = {"nothing": 0, "samples": ANALYSED, "episodes": EVERY_GAME}


class BenchmarkRequest(GameRequest):
    command = "benchmark"

    task: str | None = None
    agents: list[str]  # their labels
    weights: list[str | None]  # the digest of each agent's, if it is a run
    keep: Literal["nothing", "samples", "episodes"]  # which games are kept, with their notes
    ceiling_seconds: float | None  # the solver's time for each deal, if the deals are solved
    timeout: float | None = None
    luck: bool = False

    def naming_keys(self) -> dict[str, Any]:
        keys = super().naming_keys()
        keys.pop("timeout", None)
        return keys

    def workload_of(self, agent: CheckedAgent) -> PlayWorkload:
        with_notes = _KEPT_GAMES[self.keep]
        kept = EVERY_GAME if self.luck else with_notes
        return PlayWorkload(
            self.game, agent, episodes=kept, notes=with_notes, timeout=self.timeout, task=self.task
        )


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
    luck: bool = False,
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
    task = find_task(game)
    task_name = task.name if task else None
    game_name, rules = rules_of(game, draw, passes, options)
    if games is not None:
        games = checked_games(games)
    elif task and deals is None:
        games = SCORED_DEALS
    outputs = Outputs.checked(json, report, table)
    episodes_file = _path(episodes)
    if seconds is not None and not (ceiling or report):
        notice("--seconds changes nothing without --ceiling or --report")
    seconds = checked_seconds(1.0 if seconds is None else seconds)
    timeout = _checked_timeout(timeout, jobs)
    wanted = Deals(games, deals, seed)
    if luck:
        check_luck(wanted.name)

    with files_opened() as inputs:
        is_default_seed = deals is None and str(seed) == "0"
        expected = Setting(
            game=game_name,
            options=rules,
            task=task_name,
            seed=0 if is_default_seed else None,
            games=games or 1,
        )
        shipped = baselines_for(expected) if baselines else Scores(expected)
        listed = AgentList(game, agents, group or {})
        if baseline and baseline not in (*shipped.entries, *shipped.groups):
            baseline = listed.label_of(baseline)
    asks_for_workers = jobs is not None or ray or timeout
    if not (asks_for_workers or can_send(listed.sources)):
        jobs = 0

    with Workers(jobs, ray, resume, restart) as workers:
        players = _checked_agents(workers, listed, rules, baseline)
        inputs.update(listed.run_files(), *(player.opened for player in players))
        check_outputs([*outputs, episodes_file], _path(deals), *inputs)
        request = BenchmarkRequest(
            game=game_name,
            options=rules,
            task=task_name,
            agents=[player.label for player in players],
            weights=[listed.sources[player.label].weights_digest for player in players],
            keep=_what_to_keep(episodes, report),
            ceiling_seconds=seconds if ceiling else None,
            timeout=timeout,
            luck=luck,
            sources={name: digest for player in players for name, digest in player.digests.items()},
        )
        output = outputs.json or episodes_file or outputs.report
        items = workers.begin_on_deals(request, output, wanted)
        playing = [request.workload_of(player) for player in players]
        scores = _score(workers, request, playing, items, listed, seconds if report else None)
        add_scores(scores, shipped, "shipped")
        scores.choose_baseline(baseline)

        lines = (line for played in playing for _, line in kept_episodes(workers, played))
        if episodes_file:
            write_lines(episodes_file, lines)
        results = Results(scores, list(lines) if episodes is True else episodes_file)
        outputs.write(results)
    tell_troubles(scores)
    return results


def _path(given: Any) -> Path | None:
    return user_path(given) if isinstance(given, str | os.PathLike) else None


def _checked_timeout(timeout: float | None, jobs: int | None) -> float | None:
    if timeout is None:
        return None
    seconds = checked_seconds(timeout, "--timeout")
    if jobs == 0:
        raise ValueError("--timeout works by stopping a worker process, so give --jobs 1 or more")
    return seconds


def _what_to_keep(episodes: object, report: object) -> Literal["nothing", "samples", "episodes"]:
    if episodes:
        return "episodes"
    return "samples" if report else "nothing"


def _checked_agents(
    workers: Workers, listed: AgentList, rules: Mapping[str, Any], baseline: str | None
) -> list[CheckedAgent]:
    """A default agent that cannot play under these rules is left out. Any other is an error."""
    agents = []
    for label, source in listed.sources.items():
        try:
            agents.append(CheckedAgent.checked(workers, label, source, rules))
        except ValueError as error:
            if not listed.is_default or label == baseline:
                raise
            notice(f"leaving out {label}: {error}")
    return agents


def _score(
    workers: Workers,
    request: BenchmarkRequest,
    playing: list[PlayWorkload],
    deals: Items,
    listed: AgentList,
    verdict_seconds: float | None,
) -> Scores:
    """Play every game. With `verdict_seconds`, each agent's first games are analysed too."""
    rules = {"game": request.game, "options": request.options, "task": request.task}
    setting = Setting.checked(rules | deals.about)
    scores = Scores(setting, groups=listed.groups)
    if request.ceiling_seconds:
        solving = SolveWorkload(request.game, request.options, request.ceiling_seconds)
        workers.run([*playing, solving], deals)
        scores.verdicts = [solution.verdict for solution in solutions_of(workers, solving)]
    else:
        workers.run(playing, deals)

    for played in playing:
        agent = played.agent
        training = listed.sources[agent.label].run_record(agent.traits, deals.each())
        analysis = None
        if verdict_seconds:
            analysis, scores.samples[agent.label] = verdicts_on(workers, played, verdict_seconds)
        luck = luck_in(workers, played) if request.luck else np.empty(0)
        scores.entries[agent.label] = entry_of(
            agent, workers.chunks(played), setting, training=training, analysis=analysis, luck=luck
        )
    return scores
