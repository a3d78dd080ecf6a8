"""`kabale dataset`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_env.games import find_game
from kabale_env.options import rules_of, with_rules, with_task
from kabale_env.support.notices import notice
from kabale_training.chunks.items import Deals, reset_deals
from kabale_training.chunks.running import Run
from kabale_training.cli import flags


def dataset(
    game: flags.GameName,
    agent: Annotated[str, Option(help="Any agent that benchmark takes, or solver.")] = "heuristic",
    dataset_id: Annotated[
        str | None, Option("--id", help="The dataset's id. [default: kabale/GAME-drawN-AGENT-v0]")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder of datasets. [default: Minari's]")] = None,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    games: flags.Games = None,
    deals: flags.DealFile = None,
    seed: flags.Seed = "0",
    seconds: flags.Seconds = 1.0,
    jobs: flags.Jobs = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a dataset of that id.")] = False,
) -> int:
    """Record games as a Minari dataset. Its seeded deals are never the benchmark's."""
    from kabale_training.datasets import Target, collect

    in_its_env = with_task(game, with_rules(flags.pairs("--option", option), draw, passes))
    game, options = rules_of(find_game(game).name, None, None, in_its_env)
    target = Target.free(dataset_id, out, overwrite, game, options, agent)
    with Run(jobs, resume=resume, restart=restart) as run:
        recorded, steps, errors = collect(
            run, target, game, options, agent, seconds, Deals(games, deals, seed, reset_deals)
        )
    counts = f"{recorded:,} games of {run.items.size:,} deals, {steps:,} steps"
    print(f"{target.id}: {counts}, in {target.path}")
    if errors:
        notice(f"{agent} failed in {errors:,} games, which are cut short; benchmark tells where")
    return 1 if errors else 0
