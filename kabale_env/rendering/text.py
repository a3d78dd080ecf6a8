"""A table as text."""

import re
import textwrap

from kabale_env.engine.cards import NO_CARD
from kabale_env.games import find_game
from kabale_env.games.table import Table, text_cell

_RED_CARD = re.compile(r"\S[♦♥]")


def write_table(table: Table, colour: bool = False) -> str:
    fan = "".join(map(text_cell, table.fan))
    lines = find_game(table.game).write(table)
    lines += ["", f"hand {len(table.hand):>2}   waste {len(table.waste):>2}  {fan}"]
    lines += [table.status] if table.status else []
    if table.is_direct or (table.hand and NO_CARD not in table.hand and not table.waste):
        for label, cards in (("waste  ", table.waste), ("hand   ", table.hand)):
            names = " ".join(text_cell(card).strip() for card in cards)
            lines += textwrap.wrap(names, 61, initial_indent=label, subsequent_indent=" " * 7)
    text = "\n".join(line.rstrip() for line in lines)
    return _RED_CARD.sub("\x1b[31m\\g<0>\x1b[0m", text) if colour else text
