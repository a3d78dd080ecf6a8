"""The progress bar of long work."""

import sys
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def new_progress(*columns: Any) -> Progress:
    """On stderr, and only on a terminal. Rich itself would take a notebook for one."""
    console = Console(stderr=True, force_jupyter=False)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        *(columns or [MofNCompleteColumn()]),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
