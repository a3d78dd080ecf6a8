"""`kabale deals`."""

import sys
from collections.abc import Iterator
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
from kabale_training.workers.items import Deals, Items


def deals(
    game: flags.GameName,
    games: Annotated[
        int | None, flags.count_option("How many deals to generate. [default: 1]")
    ] = None,
    file: Annotated[
        Path | None, Option("--deals", help="Convert or show the deals in this file.")
    ] = None,
    seed: flags.Seed = "0",
    file_format: Annotated[
        str, Option("--format", help=f"How to write the deals: {', '.join(WRITERS)}.")
    ] = "lines",
    out: Annotated[
        Path | None, Option(help="Write the deals to this file. [default: print them]")
    ] = None,
    split: Annotated[
        bool,
        Option(
            "--split",
            help="With --out NAME.EXT, write a file for each deal: NAME-1.EXT, NAME-2.EXT, ...",
        ),
    ] = False,
    show: Annotated[
        bool, Option("--show", help="Print each deal as it is laid out, with every card face up.")
    ] = False,
) -> None:
    """Generate the benchmark's deals, or convert or show a deal file."""
    game = find_game(game).name
    _check_format(file_format, game)
    if split and not out:
        raise ValueError("--split needs --out")
    if games is None and not file:
        games = 1
    source = Deals(games, file, seed).items(game)
    if seed == "random" and not file:
        notice(f"seed {source.about['seed']}")
    if show and not out and file_format != "lines":
        notice("--format changes nothing with --show, unless there is an --out")
    if file_format == "solvitaire" and source.size > 1 and not split:
        notice("Solvitaire reads one deal a file: for it, add --split")

    if out and split:
        parts = [out.with_stem(f"{out.stem}-{number}") for number in range(1, source.size + 1)]
        check_unread(parts, [file])
        source.tell_test_deals(out)
        for part, line in zip(parts, _lines(source), strict=True):
            write_deals(part, [line], file_format)
    elif out:
        check_unread([out], [file])
        source.tell_test_deals(out)
        write_deals(out, _lines(source), file_format)
    elif not show:
        source.tell_test_deals("this output")
        for line in _lines(source):
            print(WRITERS[file_format](parse_deal(line)))
    if show:
        for number, line in enumerate(_lines(source), 1):
            table = Position(game, line).table(reveal=True)
            print(f"Deal {number}\n{write_table(table, sys.stdout.isatty())}\n")


def _check_format(file_format: str, game: str) -> None:
    if file_format not in WRITERS:
        raise ValueError(f"--format must be one of {', '.join(WRITERS)}, not {file_format!r}")
    if file_format not in writers_of(find_game(game)):
        owners = (name.capitalize() for name in GAMES if file_format in writers_of(GAMES[name]))
        raise ValueError(f"the {file_format} format holds only {' and '.join(owners)} deals")


def _lines(source: Items) -> Iterator[str]:
    return (deal_line(deal.tolist()) for deal in source.each())
