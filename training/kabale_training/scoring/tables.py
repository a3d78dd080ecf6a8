"""Tables as plain values, shown in a terminal or in a notebook. Users' text stays text."""

import html
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kabale_env.support.notices import printable

WIDE = 200  # for a file or a pipe, where nothing needs folding


class Sheet(NamedTuple):
    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    text_columns: tuple[int, ...] = (0,)  # these may be folded; the others hold figures


Part = str | Sheet


def as_text(parts: Iterable[Part], width: int = WIDE) -> str:
    console = Console(file=io.StringIO(), width=width, force_jupyter=False, color_system=None)
    for part in parts:
        if isinstance(part, str):
            console.print(Text("\n".join(map(printable, part.split("\n")))), soft_wrap=True)
            continue
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for column, heading in enumerate(part.headings):
            if column in part.text_columns:
                table.add_column(Text(heading), overflow="fold")
            else:
                table.add_column(Text(heading), justify="right", no_wrap=True)
        for line in part.lines:
            table.add_row(*(Text(printable(cell)) for cell in line))
        console.print(table)
    return "\n".join(line.rstrip() for line in console.file.getvalue().splitlines())  # type: ignore[attr-defined]


def _as_html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{html.escape(part.strip())}</p>"

    def line(tag: str, cells: Sequence[str]) -> Iterator[str]:
        for column, cell in enumerate(cells):
            side = "left" if column in part.text_columns else "right"
            yield f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'

    head = "".join(line("th", part.headings))
    body = "".join(f"<tr>{''.join(line('td', cells))}</tr>" for cells in part.lines)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


@dataclass(eq=False)
class Tables:
    """The figures of a command, which print as its tables."""

    _summary: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(self._summary)))

    def _parts(self) -> Iterator[Part]:
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading dollar signs as mathematics.
        shown = "".join(map(_as_html, self._parts()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{shown}</div>'
