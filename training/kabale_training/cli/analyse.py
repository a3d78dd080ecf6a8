"""`kabale analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training.analysis import analysing
from kabale_training.cli import flags
from kabale_training.cli.output import show


def analyse(
    episodes: Annotated[Path, Argument(help="A file of episodes.")],
    seconds: Annotated[float, Option(help="The solver's time limit for each position.")] = 1.0,
    review: Annotated[
        bool, Option("--review", help="Also find the mistakes, on what the agent could see.")
    ] = False,
    jobs: flags.Jobs = None,
    json: flags.JsonFile = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
) -> None:
    """Find where and why games were lost, with every card known."""
    show(analysing.analyse(**locals())._parts())
