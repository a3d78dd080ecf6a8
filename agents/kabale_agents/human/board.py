"""The widget that paints the table and turns the mouse into gestures."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rich.style import Style
from rich.text import Text
from textual import events
from textual.widget import Widget

from kabale_agents.human.sprites import HEIGHT, WIDTH, Scene, Sprite
from kabale_env.engine.card_names import card_label
from kabale_env.engine.cards import is_red
from kabale_env.games.table import Cards, Spot

FELT = "#1f7a4d"
_ON_FELT = Style(color="#e8f3ec", bgcolor=FELT)
_POINTER = Style(color="#ffd75f", bgcolor=FELT, bold=True)
_BACK = Style(color="#87afff", bgcolor="#27488c")
_SPOT = Style(color="#5faf87", bgcolor="#0e4429")
_PAPER = "#ffffff"
_SELECTED = "#ffffaf"
_HELD = "#ffd75f"


class Board(Widget):
    """`release` gets the spot under the mouse, and whether a drag ended there and not a click.

    Gestures are calls and not messages, so that each meets the table that the last one left.
    """

    def __init__(
        self, press: Callable[[Sprite], None], release: Callable[[Spot | None, bool], None]
    ) -> None:
        super().__init__()
        self._press = press
        self._release = release
        self.scene = Scene([], [], (0, 0))
        self._pointed = Spot("hand")
        self._selected: Cards = ()
        self._held: Cards = ()
        self._panel: Sequence[str] = ()
        self._pressed_at: tuple[int, int] | None = None
        self._dragged_to: tuple[int, int] | None = None

    def show(
        self, scene: Scene, pointed: Spot, selected: Cards, held: Cards, panel: Sequence[str]
    ) -> None:
        self.scene = scene
        self._pointed = pointed
        self._panel = panel
        self._selected = selected
        self._held = held
        self.refresh()

    def _sprite_at(self, x: int, y: int) -> Sprite | None:
        return next(
            (sprite for sprite in reversed(self.scene.sprites) if sprite.covers(x, y)), None
        )

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._fits and (sprite := self._sprite_at(event.x, event.y)):
            self._pressed_at = event.x, event.y
            self.capture_mouse()
            self._press(sprite)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed_at:
            self._dragged_to = event.x, event.y
            self.refresh()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at:
            start = self._sprite_at(*self._pressed_at)
            end = self._sprite_at(event.x, event.y)
            self._pressed_at = self._dragged_to = None
            self.release_mouse()
            self._release(end.spot if end else None, end != start)

    @property
    def _fits(self) -> bool:
        return self.size.width >= WIDTH and self.size.height >= HEIGHT

    def render(self) -> Text:
        if not self._fits:
            size = "{}×{}".format(*self.app.size)
            return Text(f"This window is {size}. Please make it {WIDTH}×{HEIGHT + 2}.", _ON_FELT)
        cells = [[(" ", _ON_FELT)] * WIDTH for _ in range(HEIGHT)]

        def write(x: int, y: int, text: str, style: Style) -> None:
            for column, sign in enumerate(text, x):
                if 0 <= column < WIDTH and 0 <= y < HEIGHT:
                    cells[y][column] = sign, style

        for x, y, label in self.scene.labels:
            write(x, y, label, _ON_FELT)
        for y, line in enumerate(self._panel, self.scene.panel[1]):
            write(self.scene.panel[0], y, line, _ON_FELT)
        for sprite in self._painted():
            lines, style = self._look_of(sprite)
            for y, line in enumerate(lines, sprite.y):
                write(sprite.x, y, line, style)
        if pointed := [
            s for s in self.scene.sprites if s.spot == self._pointed and s.look != "area"
        ]:
            lowest = next((s for s in pointed if s.card in self._selected[:1]), pointed[-1])
            write(pointed[0].x - 1, lowest.y, "▶", _POINTER)
            write(pointed[-1].x + pointed[-1].width, lowest.y, "◀", _POINTER)
        return Text("\n", no_wrap=True).join(map(_as_text, cells))

    def _painted(self) -> list[Sprite]:
        """Dragged cards leave their pile and follow the mouse."""
        sprites = [sprite for sprite in self.scene.sprites if sprite.look != "area"]
        if not self._dragged_to or not self._pressed_at:
            return sprites
        right, down = (to - at for to, at in zip(self._dragged_to, self._pressed_at, strict=True))
        lifted = [sprite for sprite in sprites if sprite.card in self._held]
        left = [sprite for sprite in sprites if sprite not in lifted]
        return left + [sprite._replace(x=sprite.x + right, y=sprite.y + down) for sprite in lifted]

    def _look_of(self, sprite: Sprite) -> tuple[list[str], Style]:
        width = sprite.width
        more = sprite.height - 1
        if sprite.look == "back":
            return ["▏" + "░" * (width - 1)] * sprite.height, _BACK
        if sprite.look == "spot":
            return [sprite.sign.center(width), *[" " * width] * more], _SPOT
        ink = "#d70000" if is_red(sprite.card) else "#000000"
        paper = _SELECTED if sprite.card in self._selected else _PAPER
        style = Style(color=ink, bgcolor=_HELD if sprite.card in self._held else paper, bold=True)
        label = card_label(sprite.card)
        lines = [label, *[""] * (more - 1), label[-1].rjust(width - 2)]
        return ["▏" + line.ljust(width - 1) for line in lines], style


def _as_text(cells: list[tuple[str, Style]]) -> Text:
    runs = groupby(cells, key=lambda cell: cell[1])
    return Text.assemble(*(("".join(sign for sign, _ in run), style) for style, run in runs))
