"""`kabale deals`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_env.deals.writing import WRITERS, write_deals, writers_of
from kabale_env.engine.card_names import deal_line, parse_deal
from kabale_env.games import GAMES, find_game
from kabale_env.position import Position
from kabale_env.rendering.text import write_table
from kabale_env.support.files import check_unread
from kabale_env.support.notices import notice
from kabale_training.cli import flags
from kabale_training.workers.items import Deals


def deals(
    game: flags.GameName,
    games: Annotated[int | None, Option(min=1, help="Deals to generate. [default: 1]")] = None,
    file: Annotated[Path | None, Option("--deals", help="Convert or show this file.")] = None,
    seed: flags.Seed = "0",
    file_format: Annotated[str, Option("--format", help=f"{', '.join(WRITERS)}.")] = "lines",
    out: Annotated[Path | None, Option(help="Write to this file. [default: print]")] = None,
    split: Annotated[
        bool, Option("--split", help="Write a file for each deal: NAME-1.EXT, NAME-2.EXT, ...")
    ] = False,
    show: Annotated[
        bool, Option("--show", help="Print each deal as a table of open cards.")
    ] = False,
) -> None:
    """Generate the benchmark's deals, or convert or show a deal file."""
    game = find_game(game).name
    if file_format not in WRITERS:
        raise ValueError(f"--format must be one of {', '.join(WRITERS)}, not {file_format!r}")
    if file_format not in writers_of(find_game(game)):
        owners = (name.capitalize() for name in GAMES if file_format in writers_of(GAMES[name]))
        raise ValueError(f"the {file_format} format holds only {' and '.join(owners)} deals")
    source = Deals(games or (None if file else 1), file, seed).items(game)
    if seed == "random" and not file:
        notice(f"seed {source.about['seed']}")
    if split and not out:
        raise ValueError("--split needs --out")
    if show and not out and file_format != "lines":
        notice("--format changes nothing with --show, unless there is an --out")
    if file_format == "solvitaire" and source.size > 1 and not split:
        notice("Solvitaire reads one deal a file: for it, add --split")
    parts = (
        [out.with_stem(f"{out.stem}-{n + 1}") for n in range(source.size)] if out and split else []
    )
    check_unread(parts or filter(None, [out]), [file])
    if out or not show:
        source.tell_test_deals(out or "this output")
    lines = (deal_line(deal.tolist()) for deal in source.each())
    if parts:
        for part, line in zip(parts, lines, strict=True):
            write_deals(part, [line], file_format)
    elif out:
        write_deals(out, lines, file_format)
    if show:
        for number, line in enumerate(map(deal_line, source.each()), 1):
            table = Position(game, line).table(reveal=True)
            print(f"Deal {number}\n{write_table(table, sys.stdout.isatty())}\n")
    elif not out:
        for line in lines:
            print(WRITERS[file_format](parse_deal(line)))
