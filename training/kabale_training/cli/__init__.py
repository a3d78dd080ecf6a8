"""The `kabale` command."""

import os
import signal
import sys
from typing import Annotated

import typer

from kabale_env import __version__
from kabale_env.support.extras import MissingExtraError
from kabale_env.support.failures import StopRunError
from kabale_env.support.notices import notice, notice_traceback
from kabale_env.support.signs import IN_LETTERS
from kabale_training.cli import (
    advise,
    analyse,
    benchmark,
    compare,
    compile,
    dataset,
    deals,
    play,
    render,
    solve,
    train,
)
from kabale_training.cli.output import notices_on_stderr

# Exit statuses.
STOPPED = 1
MISTAKE = 2
INTERRUPTED = 130

app = typer.Typer(
    help="Train, score and watch agents that play Kabale (Osmosis) and Klondike.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    benchmark.benchmark,
    compare.compare,
    train.train,
    analyse.analyse,
    solve.solve,
    advise.advise,
    render.render,
    play.play,
    deals.deals,
    dataset.dataset,
    compile.compile,
):
    app.command()(_command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"kabale {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Flags that come before the command."""


@notices_on_stderr()
def run(arguments: list[str]) -> int:
    """The exit status of a command. A user's mistake gives one line on stderr, and status 2."""
    try:
        return int(app(arguments or ["--help"], "kabale", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort) as error:
        if isinstance(error.__context__, EOFError):  # Typer takes it for a closed prompt
            raise error.__context__ from None
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, MissingExtraError, StopRunError) as error:
        notice_traceback("".join(getattr(error, "__notes__", ())))
        notice(f"kabale: {error}")
        return STOPPED if isinstance(error, StopRunError) else MISTAKE
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors' base
            raise
        notice(f"kabale: {error.format_message()}")
        return MISTAKE


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors=IN_LETTERS)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Slurm and containers send it
    sys.exit(run(sys.argv[1:]))
