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
            metavar="NAME",
            help="Who plays: a built-in agent (random, greedy, heuristic, ppo, cards, td, search, "
            "llm), a training run's folder, your own code as module:name or file.py:name, or a "
            "saved model as sb3:FILE.zip. Add settings as NAME@key=value,key=value. Repeat the "
            "flag to compare agents. [default: random, greedy, heuristic and ppo]",
        ),
    ] = None,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    games: Annotated[
        int | None, flags.count_option("How many deals. [default: 1000; for a task 10000]")
    ] = None,
    deals: flags.DealFile = None,
    seed: flags.Seed = "0",
    jobs: flags.Jobs = None,
    baseline: flags.Baseline = None,
    baselines: flags.Baselines = False,
    group: flags.Groups = None,
    timeout: Annotated[
        float | None,
        Option(
            help="Count a game as lost if its agent takes more than this many seconds to choose "
            "an action."
        ),
    ] = None,
    json: flags.JsonFile = None,
    episodes: Annotated[
        Path | None, Option(help="Write every game to this .jsonl file, to replay or analyse.")
    ] = None,
    report: flags.Report = None,
    table: flags.Table = None,
    luck: flags.Luck = False,
    ceiling: Annotated[
        bool,
        Option(
            "--ceiling",
            help="Also find which deals can be won at all, and give the share of those that each "
            "agent won.",
        ),
    ] = False,
    seconds: Annotated[
        float | None,
        Option(
            help="The solver's time limit for each position, under --ceiling or --report. "
            "[default: 1]"
        ),
    ] = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
) -> int:
    """Score agents on the same deals.

    It gives each one's win rate, and the differences between them, with 95% intervals.
    """
    results = benchmarking.benchmark(**flags.as_keywords(locals()))
    show(results._parts())
    has_failed = any(entry.errors for entry in results._scores.entries.values())
    return 1 if has_failed else 0
