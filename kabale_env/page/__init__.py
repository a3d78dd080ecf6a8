"""The replay page: data, styles and scripts in one file, which needs no server."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from kabale_env.games import GAMES

_SCRIPTS = ("dom.js", "table.js", "decision.js", "review.js", "chart.js", "player.js", "main.js")
_LAYOUTS = {
    name: game.layout._asdict() | {"places": [place._asdict() for place in game.layout.places]}
    for name, game in GAMES.items()
}


def page_of(
    games: Iterable[dict[str, Any]], extras: Mapping[str, Any], style: str = "", script: str = ""
) -> str:
    """`extras` go into the page's data. `style` and `script` come after the page's own."""
    assets = files(__package__) / "assets"
    data = json.dumps({"games": list(games), "layouts": _LAYOUTS, **extras}, separators=(",", ":"))
    parts = {
        "style": (assets / "page.css").read_text("utf-8") + style,
        "script": "\n".join([*((assets / name).read_text("utf-8") for name in _SCRIPTS), script]),
        # With no `<`, text from a file cannot end the script element that holds it.
        "data": data.replace("<", "\\u003c"),
    }
    template = (assets / "page.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], template)


def in_frame(page: str, caption: str) -> str:
    """For a notebook, whose own styles and keys must not mix with the page's.

    Jupyter removes the frames of a notebook that is not trusted, which leaves the caption.
    """
    look = 'sandbox="allow-scripts" style="width: 100%; height: 760px; border: 0"'
    hint = "To see the player in a saved notebook, trust it or run the cell again."
    frame = f'<iframe {look} srcdoc="{html.escape(page)}"></iframe>'
    return f"{frame}<p><small>{html.escape(caption)} {hint}</small></p>"
