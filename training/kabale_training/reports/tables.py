"""Tables as plain values, for a terminal, a notebook or a paper. Users' text stays text."""

import html
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pylatexenc.latexencode import unicode_to_latex
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kabale_env.support.notices import printable

WIDE = 200  # for a file or a pipe, where nothing needs folding
_LEAST_FOR_TEXT = 9  # characters, to which a column of text may be folded
_BETWEEN_COLUMNS = 2


class Sheet(NamedTuple):
    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    text_columns: tuple[int, ...] = (0,)  # these may be folded; the others hold figures


Part = str | Sheet


def sheet_of(columns: Mapping[str, Sequence[str]], *with_text: str) -> Sheet:
    """A column without any content is left out. The first one holds text."""
    kept = {heading: cells for heading, cells in columns.items() if any(cells)}
    lines = list(zip(*kept.values(), strict=True))
    text_columns = [n for n, heading in enumerate(kept) if n == 0 or heading in with_text]
    return Sheet(list(kept), lines, tuple(text_columns))


def as_markdown(sheet: Sheet, notes: Sequence[str] = ()) -> str:
    """Each note is a paragraph below the table."""
    columns = range(len(sheet.headings))
    sides = ["---" if column in sheet.text_columns else "---:" for column in columns]
    lines = [[_in_markdown(heading) for heading in sheet.headings], sides]
    lines += [[_in_markdown(cell) for cell in line] for line in sheet.lines]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([table, *map(_in_markdown, notes)])


def _in_markdown(text: str) -> str:
    # A colon is harmless before a space. Elsewhere it could start a link or an emoji.
    special = r"[\\`*_\[\]<>|&$~@]|:(?! )"
    return re.sub(special, lambda sign: f"&#{ord(sign[0])};", printable(text))


def as_latex(sheet: Sheet, notes: Sequence[str] = ()) -> str:
    """One `tabular`, with the notes at its foot."""
    columns = range(len(sheet.headings))
    sides = "".join("l" if column in sheet.text_columns else "r" for column in columns)
    lines = [rf"\begin{{tabular}}{{{sides}}}", _latex_line(sheet.headings), r"\hline"]
    lines += [_latex_line(_with_minus_signs(sheet, line)) for line in sheet.lines]
    if notes:
        lines.append(r"\hline")
    across = rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}"
    lines += [rf"{across}{{\footnotesize {_in_latex(note)}}} \\" for note in notes]
    lines.append(r"\end{tabular}")
    return "\n".join(lines)


def _with_minus_signs(sheet: Sheet, line: Sequence[str]) -> list[str]:
    """LaTeX would print the sign of a negative figure as a hyphen."""
    return [
        cell if column in sheet.text_columns else cell.replace("-", "−")
        for column, cell in enumerate(line)
    ]


def _latex_line(cells: Sequence[str]) -> str:
    line = " & ".join(map(_in_latex, cells)) + r" \\"
    # The `\\` of the line before would take either sign for its own argument.
    return "{}" + line if line.startswith(("[", "*")) else line


def _in_latex(text: str) -> str:
    latex = unicode_to_latex(
        printable(text), unknown_char_policy="unihex", unknown_char_warning=False
    )
    # LaTeX's default font encoding prints a dash for a bar.
    return str(latex).replace("|", r"{\textbar}")


def as_text(parts: Iterable[Part], width: int = WIDE) -> str:
    output = io.StringIO()
    console = Console(file=output, width=width, force_jupyter=False, color_system=None)
    for part in parts:
        if isinstance(part, str):
            text = "\n".join(printable(line) for line in part.split("\n"))
            console.print(Text(text), soft_wrap=True)
        else:
            console.width = max(width, _least_width(part))
            console.print(_rich_table(part))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _least_width(sheet: Sheet) -> int:
    """In less room, figures would be cut off or names folded to nothing."""
    widths = []
    for column, heading in enumerate(sheet.headings):
        cells = [*heading.split("\n"), *(printable(line[column]) for line in sheet.lines)]
        widest = max(map(cell_len, cells))
        widths.append(min(widest, _LEAST_FOR_TEXT) if column in sheet.text_columns else widest)
    return sum(widths) + _BETWEEN_COLUMNS * (len(widths) - 1)


def _rich_table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for column, heading in enumerate(sheet.headings):
        if column in sheet.text_columns:
            table.add_column(Text(heading), overflow="fold")
        else:
            table.add_column(Text(heading), justify="right", no_wrap=True)
    for line in sheet.lines:
        table.add_row(*(Text(printable(cell)) for cell in line))
    return table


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


class Tables:
    """The figures of a command, which print as its tables."""

    def _parts(self) -> Iterator[Part]:
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading dollar signs as mathematics.
        shown = "".join(map(_as_html, self._parts()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{shown}</div>'
