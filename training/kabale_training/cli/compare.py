"""`kabale compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training import comparing
from kabale_training.cli import flags
from kabale_training.cli.output import show


def compare(
    files: Annotated[
        list[Path],
        Argument(
            help="Files from benchmark --json or --episodes, or the folders of training runs."
        ),
    ],
    baseline: flags.Baseline = None,
    baselines: flags.Baselines = False,
    group: flags.Groups = None,
    luck: flags.Luck = False,
    json: flags.JsonFile = None,
    report: flags.Report = None,
    table: flags.Table = None,
    curves: Annotated[
        Path | None, Option(help="Draw the learning curves in this .png, .pdf or .svg file.")
    ] = None,
) -> None:
    """Compare saved results, without playing again."""
    results = comparing.compare(**flags.as_keywords(locals()))
    show(results._parts())
