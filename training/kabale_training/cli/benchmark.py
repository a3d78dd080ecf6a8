"""`kabale benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_training.cli import flags
from kabale_training.cli.output import show
from kabale_training.scoring import benchmarking


def benchmark(
    game: flags.GameName,
    agent: Annotated[
        list[str] | None,
        Option(
            help="random, greedy, heuristic, ppo, cards, td, search, llm, a run's folder, "
            "module:name, file.py:name or sb3:FILE.zip, each with any @key=value,key=value. "
            "Repeat it to compare agents. [default: the first four]"
        ),
    ] = None,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    games: Annotated[
        int | None, Option(min=1, help="Number of deals. [default: 1000; for a task 10000]")
    ] = None,
    deals: flags.DealFile = None,
    seed: flags.Seed = "0",
    jobs: flags.Jobs = None,
    baseline: flags.Baseline = None,
    baselines: flags.Baselines = False,
    group: flags.Groups = None,
    timeout: Annotated[
        float | None, Option(help="End a game whose agent gives no answer for this many seconds.")
    ] = None,
    json: flags.JsonFile = None,
    episodes: Annotated[Path | None, Option(help="Write every game as JSON Lines.")] = None,
    report: flags.Report = None,
    table: flags.Table = None,
    ceiling: Annotated[
        bool,
        Option("--ceiling", help="Also solve the deals, and give the share of winnable ones won."),
    ] = False,
    seconds: Annotated[
        float | None, Option(help="The solver's time limit for each position. [default: 1]")
    ] = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
) -> int:
    """Score agents on the same deals."""
    results = benchmarking.benchmark(**flags.as_keywords(locals()))
    show(results._parts())
    return 1 if any(entry.errors for entry in results._scores.entries.values()) else 0
