"""The render modes. Pillow is imported only when a picture is asked for."""

import sys
from typing import Any, Protocol

import numpy as np

from kabale_env.games.table import Table
from kabale_env.support.signs import IN_LETTERS

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4


class _HasTable(Protocol):
    def table(self) -> Table: ...


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise ValueError(f"render_mode must be one of {RENDER_MODES} or None, not {mode!r}")
    return mode


def render(position: _HasTable, mode: str | None) -> Any:
    """Show what the player sees. `human` prints to the terminal, so it needs no display."""
    if mode is None:
        return None
    if mode == "rgb_array":
        from kabale_env.rendering.picture import draw_table

        return np.array(draw_table(position.table()))

    from kabale_env.rendering.text import write_table

    if mode == "ansi":
        return write_table(position.table())
    text = write_table(position.table(), colour=sys.stdout.isatty())
    encoding = sys.stdout.encoding or "ascii"
    print(text.encode(encoding, IN_LETTERS).decode(encoding), end="\n\n", flush=True)
    return None
