"""Where each card lies on an 80 by 24 screen, less the menu and the status line."""

from typing import Literal, NamedTuple

from kabale_agents.human.pointer import HAND, WASTE, Spot
from kabale_env.cards import NO_CARD, RANKS, SUIT_SIGNS
from kabale_env.kabale.view import slot_for
from kabale_env.table import Table

WIDTH, HEIGHT = 80, 22
CARD_WIDTH = 6
_KLONDIKE_STEP, _COLUMNS_TOP = 8, 3
_KABALE_STEP, _ROWS_LEFT, _SLOT = 4, 18, 4


class Sprite(NamedTuple):
    """Later sprites cover earlier ones. An `area` is not painted, but takes dropped cards."""

    spot: Spot
    look: Literal["face", "back", "spot", "area"]
    x: int
    y: int
    height: int
    width: int = CARD_WIDTH
    card: int = NO_CARD
    sign: str = ""

    def covers(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


class Scene(NamedTuple):
    sprites: list[Sprite]
    labels: list[tuple[int, int, str]]
    panel: tuple[int, int]  # where the figures and the help go


def _stock(table: Table, x: int, y: int, height: int) -> list[Sprite]:
    left = x + CARD_WIDTH + 2
    fan = [
        Sprite(WASTE, "face", left + _SLOT * n, y, height, card=card)
        for n, card in enumerate(table.fan)
    ]
    return [
        Sprite(HAND, "back" if table.hand else "spot", x, y, height),
        *(fan or [Sprite(WASTE, "spot", left, y, height)]),
    ]


def klondike_scene(table: Table, keys: str) -> Scene:
    """`keys` are the Quick-Piles keys to show beside their piles, or nothing."""
    sprites = _stock(table, 2, 0, 2)
    labels = [(2, 2, f"{len(table.hand)} left")]
    for suit, cards in enumerate(table.foundations):
        spot, x = Spot("foundation", suit), 2 + _KLONDIKE_STEP * (3 + suit)
        sprites.append(Sprite(spot, "spot", x, 0, 2, sign=SUIT_SIGNS[suit]))
        sprites += [Sprite(spot, "face", x, 0, 2, card=card) for card in cards[-1:]]
    # A gap under the top line, and full top cards, for as long as the longest column allows.
    top = _COLUMNS_TOP + 2 * (max(map(len, table.piles)) <= HEIGHT - _COLUMNS_TOP - 2)
    for column, cards in enumerate(table.piles):
        spot, x = Spot("pile", column), 2 + _KLONDIKE_STEP * column
        sprites += [Sprite(spot, "area", x, top, HEIGHT - top), Sprite(spot, "spot", x, top, 3)]
        for height, card in enumerate(cards):
            is_down = height < table.face_down[column]
            sprites.append(
                Sprite(spot, "back" if is_down else "face", x, top + height, 3, card=card)
            )
        if keys and top > _COLUMNS_TOP:
            labels.append((x + 2, top - 1, keys[2 + column]))
    return Scene(sprites, labels, (60, 0))


def kabale_scene(table: Table, keys: str) -> Scene:
    sprites = []
    for line, (stack, row) in enumerate(zip(table.piles, table.foundations, strict=True)):
        y, spot = 1 + _KABALE_STEP * line, Spot("pile", line)
        sprites.append(Sprite(spot, "spot", 2, y, 3))
        for height, card in enumerate(stack):
            is_down = height < table.face_down[line]
            sprites.append(
                Sprite(spot, "back" if is_down else "face", 2 + 2 * height, y, 3, card=card)
            )
        spot = Spot("foundation", line)
        sprites.append(Sprite(spot, "area", _ROWS_LEFT, y, 3, _SLOT * RANKS + 2))
        sprites.append(Sprite(spot, "spot", _ROWS_LEFT, y, 3))
        for card in row:
            sprites.append(
                Sprite(spot, "face", _ROWS_LEFT + _SLOT * slot_for(table, card), y, 3, card=card)
            )
    return Scene(sprites + _stock(table, 8, 17, 3), [(8, 20, f"{len(table.hand)} left")], (36, 17))


SCENES = {"klondike": klondike_scene, "kabale": kabale_scene}
