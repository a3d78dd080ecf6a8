"""`kabale compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training import comparing
from kabale_training.cli import flags
from kabale_training.cli.output import show


def compare(
    files: Annotated[list[Path], Argument(help="Results, episodes or runs' folders.")],
    baseline: flags.Baseline = None,
    baselines: flags.Baselines = False,
    group: flags.Groups = None,
    luck: flags.Luck = False,
    json: flags.JsonFile = None,
    report: flags.Report = None,
    table: flags.Table = None,
    curves: Annotated[
        Path | None, Option(help="Draw the learning curves as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Set saved results side by side, without playing again."""
    results = comparing.compare(**flags.as_keywords(locals()))
    show(results._parts())
