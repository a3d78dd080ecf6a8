"""`kabale solve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_agents.solver import DEFAULT_MEMORY_MB, DEFAULT_SECONDS
from kabale_env.options import rules_of, with_rules
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import check_outputs
from kabale_training.analysis.advising import read_position, solve_position
from kabale_training.analysis.solving import SolveOutputs, SolveWorkload, solve_deals
from kabale_training.cli import flags
from kabale_training.cli.output import show_position
from kabale_training.workers.items import Deals
from kabale_training.workers.running import Workers


def solve(
    game: flags.GameName,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    games: flags.Games = None,
    deals: flags.DealFile = None,
    seed: flags.Seed = "0",
    seconds: Annotated[
        float, Option(help="The time limit for each deal, after which its verdict is unknown.")
    ] = DEFAULT_SECONDS,
    memory: Annotated[
        int, Option(min=1, metavar="MB", help="The memory limit for each worker's search.")
    ] = DEFAULT_MEMORY_MB,
    jobs: flags.Jobs = None,
    json_file: flags.JsonFile = None,
    episodes: Annotated[
        Path | None, Option(help="Write a won game for each winnable deal to this .jsonl file.")
    ] = None,
    winnable: Annotated[
        Path | None, Option(help="Write the winnable deals to this file, for use with --deals.")
    ] = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
    position: Annotated[
        Path | None,
        Option(
            help="Solve the position in this text file, which must name every card, and print the "
            "winning moves."
        ),
    ] = None,
) -> None:
    """Find which deals could be won by a player who saw every card."""
    if position:
        about_deals = (passes, games, deals, episodes, winnable, jobs, ray)
        if seed != "0" or resume or restart or any(flag is not None for flag in about_deals):
            raise ValueError("--position goes only with --draw, --seconds, --memory and --json")
        check_outputs([json_file], position)
        typed = read_position(game, position, with_rules(None, draw, None))
        lines = solve_position(typed, checked_seconds(seconds), memory, json_file)
        show_position(typed)
        print(*lines, sep="\n")
        return
    game, options = rules_of(game, draw, passes)
    outputs = SolveOutputs(json_file, episodes, winnable)
    check_outputs(outputs, deals)
    workload = SolveWorkload(
        game,
        options,
        seconds=checked_seconds(seconds),
        memory_mb=memory,
        keep_episodes=episodes is not None,
    )
    with Workers(jobs, ray, resume, restart) as workers:
        for line in solve_deals(workers, workload, Deals(games, deals, seed), outputs):
            print(line)
