"""A table as a picture."""

from PIL import Image, ImageDraw

from kabale_env.cards import NO_CARD
from kabale_env.registry import find_game
from kabale_env.rendering import card_art
from kabale_env.table import MARGIN, Placed, Table

_CAPTION_HEIGHT = 30


def _image_of(item: Placed) -> Image.Image:
    if item.look == "spot":
        return card_art.spot(item.suit)
    if item.card == NO_CARD:
        return card_art.back()
    return card_art.face(item.card, item.look == "back")


def draw_table(
    table: Table, highlight: int | None = None, caption: str | None = None
) -> Image.Image:
    layout = find_game(table.game).arrange(table)
    height = layout.height + (0 if caption is None else _CAPTION_HEIGHT)
    picture = Image.new("RGB", (layout.width, height), card_art.FELT)
    for item in layout.items:
        for image in (_image_of(item), *([card_art.halo()] if item.card == highlight else [])):
            picture.paste(image, (item.x, item.y), image)
    draw, font = ImageDraw.Draw(picture), card_art.font(15)
    draw.text(layout.counter, f"{len(table.hand)} left", card_art.CHALK, font, "mm")
    if caption is not None:
        draw.rectangle((0, layout.height, layout.width, height), card_art.DARK_FELT)
        draw.text(
            (MARGIN, layout.height + _CAPTION_HEIGHT // 2), caption, card_art.CHALK, font, "lm"
        )
    return picture
