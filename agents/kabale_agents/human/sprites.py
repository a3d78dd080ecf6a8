"""Where each card lies on an 80 by 24 screen, less the menu and the status line."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from kabale_env.engine.card_names import SUIT_SIGNS
from kabale_env.engine.cards import NO_CARD, RANKS
from kabale_env.games import find_game, layout
from kabale_env.games.table import Spot, Table

WIDTH = 80
HEIGHT = 22
CARD_WIDTH = 6
CARD_HEIGHT = 3
_LEFT = 2
_CELL_WIDTH = (layout.CARD_WIDTH + layout.GAP) / (CARD_WIDTH + 2)  # in the layout's pixels
_CELL_HEIGHT = (layout.CARD_HEIGHT + layout.GAP) / (CARD_HEIGHT + 1)
_BACK_STEP = 2
_FACE_STEP = 4


class Sprite(NamedTuple):
    """Later sprites cover earlier ones. An `area` is not painted, but takes dropped cards."""

    spot: Spot
    look: Literal["face", "back", "spot", "area"]
    x: int
    y: int
    height: int = CARD_HEIGHT
    width: int = CARD_WIDTH
    card: int = NO_CARD
    sign: str = ""

    def covers(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


class Scene(NamedTuple):
    sprites: list[Sprite]
    labels: list[tuple[int, int, str]]
    panel: tuple[int, int]  # where the figures and the help go


def _cell(x: int, y: int) -> tuple[int, int]:
    right = (x - layout.MARGIN) / _CELL_WIDTH
    down = (y - layout.MARGIN) / _CELL_HEIGHT
    return _LEFT + round(right), round(down)


def _sprites(table: Table, place: layout.Place, x: int, y: int) -> list[Sprite]:
    spot = place.spot
    face_down = table.face_down_on(place.spot)
    sprites = [
        Sprite(spot, "spot", x, y, sign="" if place.suit is None else SUIT_SIGNS[place.suit])
    ]
    if place.spread == "down":
        sprites.insert(0, Sprite(spot, "area", x, y, HEIGHT - y))
    if place.spread == "slots":
        sprites.insert(0, Sprite(spot, "area", x, y, width=_FACE_STEP * RANKS + 2))
    cards = table.cards_on(spot)
    for height, card in enumerate(cards[-1:] if place.spread == "top" else cards):
        right = _BACK_STEP * min(height, face_down) + _FACE_STEP * max(height - face_down, 0)
        if place.spread == "slots":
            right = _FACE_STEP * table.slot_of(card)
        corner = (x, y + height) if place.spread == "down" else (x + right, y)
        sprites.append(Sprite(spot, "back" if height < face_down else "face", *corner, card=card))
    return sprites


def scene_of(table: Table, keys: Mapping[Spot, str]) -> Scene:
    """`keys` are shown above the piles that have room for them."""
    drawn = find_game(table.game).layout
    longest = max(map(len, table.piles))
    scene = Scene([], [], _cell(*drawn.notes))
    for place in drawn.places:
        x, y = _cell(place.x, place.y)
        if place.spread == "down" and y + longest > HEIGHT:
            y = HEIGHT - longest
        elif place.spread == "down" and place.spot in keys:
            scene.labels.append((x + 2, y - 1, keys[place.spot]))
        if place.spot.kind == "hand":
            scene.labels.append((x, y + CARD_HEIGHT, f"{len(table.hand)} left"))
        scene.sprites.extend(_sprites(table, place, x, y))
    return scene
