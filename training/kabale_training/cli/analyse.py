"""`kabale analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training.analysis import analysing
from kabale_training.cli import flags
from kabale_training.cli.output import show


def analyse(
    episodes: Annotated[Path, Argument(help="A file of games, as benchmark --episodes writes it.")],
    seconds: Annotated[
        float, Option(help="The solver's time limit for each position, in seconds.")
    ] = analysing.DEFAULT_SECONDS,
    review: Annotated[
        bool,
        Option(
            "--review",
            help="Also measure the luck of each game, find the bad decisions, and list the kinds "
            "of mistake that cost each agent most.",
        ),
    ] = False,
    jobs: flags.Jobs = None,
    json: flags.JsonFile = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
) -> None:
    """Find where and why games were lost."""
    show(analysing.analyse(**locals())._parts())
