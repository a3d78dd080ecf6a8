"""`kabale analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training.analysis import analysing
from kabale_training.cli import flags
from kabale_training.cli.output import show


def analyse(
    episodes: Annotated[Path, Argument(help="A file of episodes.")],
    seconds: Annotated[
        float, Option(help="The solver's time limit for each position.")
    ] = analysing.DEFAULT_SECONDS,
    review: Annotated[
        bool, Option("--review", help="Tell bad cards from bad play, and name each agent's habits.")
    ] = False,
    jobs: flags.Jobs = None,
    json: flags.JsonFile = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
) -> None:
    """Find where and why games were lost."""
    show(analysing.analyse(**locals())._parts())
