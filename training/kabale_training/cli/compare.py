"""`kabale compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_training.cli import flags
from kabale_training.cli.output import show
from kabale_training.scoring import comparing


def compare(
    files: Annotated[list[Path], Argument(help="Results of benchmark --json, or episodes.")],
    baseline: flags.Baseline = None,
    baselines: flags.Baselines = False,
    group: flags.Groups = None,
    json_file: flags.JsonFile = None,
    report: flags.Report = None,
    curves: Annotated[Path | None, Option(help="Draw the learning curves in this .png.")] = None,
) -> None:
    """Set saved results side by side, without playing again."""
    results = comparing.compare(
        files,
        baseline=baseline,
        baselines=baselines,
        group=flags.groups(group),
        json=json_file,
        report=report,
        curves=curves,
    )
    show(results._parts())
