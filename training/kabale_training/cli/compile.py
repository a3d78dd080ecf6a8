"""`kabale compile`."""

from typing import Annotated

from typer import Argument

from kabale_agents.core.traits import Code
from kabale_agents.loading.parts import code_parts
from kabale_env.games import GAMES, find_game
from kabale_env.jit.decorators import STOCK_NUMBA
from kabale_training.cli import flags
from kabale_training.learning.parts import trainer_parts
from kabale_training.workers.running import Workers


def compile(
    game: Annotated[
        str | None, Argument(metavar="[GAME]", help="Compile only the code for this game.")
    ] = None,
    jobs: flags.Jobs = None,
) -> None:
    """Compile all code now, so that later commands start at once."""
    if STOCK_NUMBA:
        raise ValueError("with KABALE_STOCK_NUMBA there is no cache to fill")
    names = list(GAMES) if game is None else [find_game(game).name]
    parts = [*code_parts(list(Code), names), *trainer_parts(names)]
    with Workers(jobs) as workers:
        workers.compile(parts, len(parts))
    print(f"The code for {' and '.join(map(str.capitalize, names))} is compiled.")
