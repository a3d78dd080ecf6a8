"""A table as a picture."""

import io
from collections.abc import Iterator
from itertools import accumulate

from PIL import Image, ImageDraw

from kabale_env.engine.cards import NO_CARD
from kabale_env.games import find_game
from kabale_env.games.layout import CARD_HEIGHT, FAN_STEP, GAP, MARGIN, SLOT_STEP, Place, Point
from kabale_env.games.table import Table
from kabale_env.rendering import card_art

_CAPTION_MARGIN = 6
_LINE_HEIGHT = 18
_STOCK_HEIGHT = 78
_CORNER = (0, 0, 26, 48)  # a card's corner has its rank and suit
_BACK_STEP = 12
_FACE_STEP = 27


def corners(table: Table, place: Place) -> list[Point]:
    """Where each card on a place lies. A long pile is squeezed to stay in the picture."""
    cards = table.cards_on(place.spot)
    if place.spread == "down":
        # Face-down cards that are known need room for their names.
        steps = [_BACK_STEP if card == NO_CARD else _FACE_STEP for card in cards[:-1]]
        room = find_game(table.game).layout.height - MARGIN - CARD_HEIGHT - place.y
        squeeze = min(1.0, room / max(sum(steps), 1))
        tops = accumulate((int(step * squeeze) for step in steps), initial=place.y)
        return [(place.x, y) for y in tops][: len(cards)]
    if place.spread == "slots":
        return [(place.x + SLOT_STEP * table.slot_of(card), place.y) for card in cards]
    step = FAN_STEP if place.spread == "right" else 0
    return [(place.x + step * height, place.y) for height in range(len(cards))]


def _images(
    table: Table, place: Place, highlight: int | None
) -> Iterator[tuple[Image.Image, Point]]:
    cards = list(enumerate(zip(table.cards_on(place.spot), corners(table, place), strict=True)))
    if not cards and place.spot.kind != "waste":
        yield card_art.spot(place.suit), (place.x, place.y)
    for height, (card, corner) in cards[-1:] if place.spread == "top" else cards:
        is_down = height < table.face_down_on(place.spot)
        yield card_art.back() if card == NO_CARD else card_art.face(card, is_down), corner
        if card == highlight:
            yield card_art.halo(), corner


def _draw_stock(picture: Image.Image, table: Table, top: int) -> None:
    """The waste and then the hand, in the order of turning."""
    cards = table.waste + table.hand
    draw = ImageDraw.Draw(picture)
    step = min(_CORNER[2] + 1, (picture.width - 2 * MARGIN - GAP) // max(len(cards), 1))
    size = step - 1, _CORNER[3] * (step - 1) // _CORNER[2]
    for place, card in enumerate(cards):
        in_hand = place >= len(table.waste)
        corner = card_art.face(card, in_hand).crop(_CORNER).resize(size, Image.Resampling.LANCZOS)
        picture.paste(corner, (MARGIN + step * place + GAP * in_hand, top + _LINE_HEIGHT), corner)
    words = "the stock in the order of turning: the waste in white, then the hand"
    draw.text((MARGIN, top), words, card_art.CHALK, card_art.font(13))


def draw_table(
    table: Table, highlight: int | None = None, caption: str | None = None
) -> Image.Image:
    layout = find_game(table.game).layout
    height = bottom = layout.height + _STOCK_HEIGHT * table.is_direct
    if caption is not None:
        height += 2 * _CAPTION_MARGIN + _LINE_HEIGHT * (1 + caption.count("\n"))
    picture = Image.new("RGB", (layout.width, height), card_art.FELT)
    for place in layout.places:
        for image, corner in _images(table, place, highlight):
            picture.paste(image, corner, image)
    draw = ImageDraw.Draw(picture)
    font = card_art.font(15)
    draw.text(layout.counter, f"{len(table.hand)} left", card_art.CHALK, font, "mm")
    corner = (layout.width - MARGIN, layout.height - MARGIN // 2)
    draw.text(corner, table.status, card_art.CHALK, font, "rm")
    if table.is_direct:
        _draw_stock(picture, table, layout.height)
    if caption is not None:
        draw.rectangle((0, bottom, layout.width, height), card_art.DARK_FELT)
        draw.multiline_text((MARGIN, bottom + _CAPTION_MARGIN), caption, card_art.CHALK, font)
    return picture


def png_of(table: Table) -> bytes:
    file = io.BytesIO()
    draw_table(table).save(file, "PNG")
    return file.getvalue()
