"""Where a game's cards lie. The picture, the terminal and the page all draw from this."""

from typing import Literal, NamedTuple

from kabale_env.games.table import HAND, WASTE, Spot

# In the picture's pixels.
CARD_WIDTH = 72
CARD_HEIGHT = 100
MARGIN = 20
GAP = 14
FAN_STEP = 24
SLOT_STEP = 30

Point = tuple[int, int]


class Place(NamedTuple):
    """The top left corner of a spot, and how its cards are spread from there.

    `top` shows the top card alone. `slots` lines up equal ranks, so that gaps show.
    """

    spot: Spot
    x: int
    y: int
    spread: Literal["top", "down", "right", "slots"]
    suit: int | None = None  # the sign on the empty spot


class Layout(NamedTuple):
    width: int
    height: int
    places: tuple[Place, ...]
    counter: Point  # where the count of cards left in the hand is centred
    notes: Point  # free room, for the terminal's help


def hand_and_waste(x: int, y: int) -> tuple[Place, Place]:
    return Place(HAND, x, y, "top"), Place(WASTE, x + CARD_WIDTH + GAP, y, "right")
