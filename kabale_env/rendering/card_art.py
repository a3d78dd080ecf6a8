"""The cards' faces and back, drawn large and scaled down for smooth edges."""

import functools
import math
from typing import Any

from PIL import Image, ImageChops, ImageDraw, ImageFont

from kabale_env.engine.card_names import rank_label
from kabale_env.engine.cards import CLUBS, DIAMONDS, HEARTS, KING, SPADES, is_red, rank_of, suit_of
from kabale_env.games.layout import CARD_HEIGHT, CARD_WIDTH

FELT = "#1f7a4d"
DARK_FELT = "#125233"
CHALK = "#e8f3ec"
GOLD = "#f2b72e"
_PAPER = "#fdfcf7"
_VEILED = "#b9c8e2"
_EDGE = "#59635c"
_RED = "#c8202f"
_BLACK = "#1c2128"
_BLUE = "#27488c"
_LIGHT_BLUE = "#6f90d1"
_ZOOM = 4
_CORNER = 7
_JACK = KING - 2

Point = tuple[float, float]


@functools.cache
def font(size: int) -> Any:
    """Pillow's own font, so that pictures are the same on every machine."""
    return ImageFont.load_default(size)


class _Canvas:
    """A card-sized drawing, in the card's own pixels."""

    def __init__(self) -> None:
        self.image = Image.new("RGBA", (CARD_WIDTH * _ZOOM, CARD_HEIGHT * _ZOOM))
        self._draw = ImageDraw.Draw(self.image)

    def panel(self, inset: float, fill: str | None, edge: str | None, width: float = 1) -> None:
        box = [
            _ZOOM * inset,
            _ZOOM * inset,
            _ZOOM * (CARD_WIDTH - inset) - 1,
            _ZOOM * (CARD_HEIGHT - inset) - 1,
        ]
        radius = _ZOOM * (_CORNER - inset * 0.7)
        self._draw.rounded_rectangle(box, radius, fill, edge, round(_ZOOM * width))

    def shape(self, points: list[Point], centre: Point, size: float, colour: str) -> None:
        x, y = centre
        self._draw.polygon(
            [(_ZOOM * (x + size * u), _ZOOM * (y + size * v)) for u, v in points], colour
        )

    def suit(self, suit: int, centre: Point, size: float, colour: str) -> None:
        for points in _SUIT_SHAPES[suit]:
            self.shape(points, centre, size, colour)

    def text(self, text: str, centre: Point, size: int, colour: str) -> None:
        place = (_ZOOM * centre[0], _ZOOM * centre[1])
        self._draw.text(place, text, colour, font(_ZOOM * size), "mm", stroke_width=2)

    def finished(self) -> Image.Image:
        return self.image.reduce(_ZOOM)


def _circle(x: float, y: float, radius: float) -> list[Point]:
    angles = [math.tau * step / 48 for step in range(48)]
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


_HEART = [
    _circle(-0.47, -0.42, 0.5),
    _circle(0.47, -0.42, 0.5),
    [(-0.865, -0.115), (0, -0.5), (0.865, -0.115), (0.36, 0.5), (0, 1), (-0.36, 0.5)],
]
_STEM = [(-0.06, 0), (0.06, 0), (0.14, 0.7), (0.38, 1), (-0.38, 1), (-0.14, 0.7)]
_SUIT_SHAPES = {
    CLUBS: [
        _circle(0, -0.54, 0.44),
        _circle(-0.52, 0.2, 0.44),
        _circle(0.52, 0.2, 0.44),
        _circle(0, 0, 0.25),
        _STEM,
    ],
    DIAMONDS: [
        [
            (0, -1),
            (0.36, -0.47),
            (0.8, 0),
            (0.36, 0.47),
            (0, 1),
            (-0.36, 0.47),
            (-0.8, 0),
            (-0.36, -0.47),
        ]
    ],
    HEARTS: _HEART,
    SPADES: [*([(0.93 * u, -0.86 * v - 0.16) for u, v in part] for part in _HEART), _STEM],
}


def _crown(points: int) -> list[list[Point]]:
    tips = [
        (2 * tip / (points - 1) - 1, -0.75 + 0.3 * abs(2 * tip / (points - 1) - 1))
        for tip in range(points)
    ]
    outline = [point for x, y in tips for point in ((x, y), (x + 1 / (points - 1), 0))][:-1]
    return [[*outline, (0.8, 0.5), (-0.8, 0.5)], *(_circle(x, y, 0.13) for x, y in tips)]


@functools.cache
def face(card: int, veiled: bool = False) -> Image.Image:
    """`veiled` is for a known card that lies face down. The top and left edges each name it."""
    canvas = _Canvas()
    suit = suit_of(card)
    rank = rank_of(card)
    ink = _RED if is_red(card) else _BLACK
    label = rank_label(card)
    canvas.panel(0, _VEILED if veiled else _PAPER, _EDGE)
    canvas.text(label, (13, 14), 17 if len(label) > 1 else 20, ink)
    canvas.suit(suit, (13, 36), 7, ink)
    canvas.suit(suit, (CARD_WIDTH - 14, 14), 8, ink)
    if rank >= _JACK:
        for points in _crown(3 + rank - _JACK):
            canvas.shape(points, (46, 51), 16, GOLD)
        canvas.suit(suit, (46, 77), 14, ink)
    else:
        canvas.suit(suit, (45, 70), 19, ink)
    return canvas.finished()


@functools.cache
def back() -> Image.Image:
    canvas = _Canvas()
    lattice = _Canvas()
    window = _Canvas()
    canvas.panel(0, _PAPER, _EDGE)
    canvas.panel(3.5, _BLUE, None)
    for x in range(0, CARD_WIDTH + 1, 6):
        for y in range(2 + 8 * (x // 6 % 2), CARD_HEIGHT + 8, 16):
            lattice.suit(DIAMONDS, (x, y), 4.5, _LIGHT_BLUE)
    window.panel(6, "white", None)
    canvas.image.alpha_composite(ImageChops.multiply(lattice.image, window.image))
    return canvas.finished()


@functools.cache
def spot(suit: int | None) -> Image.Image:
    canvas = _Canvas()
    canvas.panel(0, DARK_FELT, None)
    if suit is not None:
        canvas.suit(suit, (CARD_WIDTH / 2, CARD_HEIGHT / 2), 17, FELT)
    return canvas.finished()


@functools.cache
def halo() -> Image.Image:
    canvas = _Canvas()
    canvas.panel(0, None, GOLD, 3)
    return canvas.finished()
