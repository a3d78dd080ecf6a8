"""The piles as places to point at, and what picking up and dropping cards means."""

import functools
from dataclasses import dataclass
from itertools import groupby

from pydantic import NonNegativeInt

from kabale_env.games import find_game
from kabale_env.games.table import HAND, WASTE, Cards, Spot, Table
from kabale_env.jit import Array


@functools.cache
def grid_of(game: str) -> list[list[Spot]]:
    """The spots as they lie on the screen. The waste is as wide as its line has room for."""
    places = sorted(find_game(game).layout.places, key=lambda place: (place.y, place.x))
    lines = [[place.spot for place in line] for _, line in groupby(places, lambda place: place.y)]
    width = max(map(len, lines))
    for line in lines:
        widest = line.index(WASTE) if WASTE in line else len(line) - 1
        line[widest:widest] = [line[widest]] * (width - len(line))
    return lines


def movable_cards(table: Table, spot: Spot) -> Cards:
    """What could be lifted from a spot, bottom first."""
    cards = table.cards_on(spot)[table.face_down_on(spot) :]
    if spot.kind == "pile":
        return cards
    spreads = {place.spot: place.spread for place in find_game(table.game).layout.places}
    return () if spot == HAND or spreads[spot] == "slots" else cards[-1:]


def _legal_actions(table: Table, mask: Array, card: int) -> dict[Spot, int]:
    """By where they take the card."""
    game = find_game(table.game)
    actions = range(card * game.targets, (card + 1) * game.targets)
    return {game.destination(table, action): action for action in actions if mask[action]}


def drop_on(table: Table, mask: Array, card: int, spot: Spot) -> int | None:
    """The legal action that puts `card` on `spot`. Foundations are alike, as are empty piles."""
    for target, action in _legal_actions(table, mask, card).items():
        are_alike = spot.kind == "foundation" or not (table.cards_on(spot) + table.cards_on(target))
        if target == spot or (target.kind == spot.kind and are_alike):
            return action
    return None


def drop_anywhere(table: Table, mask: Array, card: int) -> int | None:
    """To the best pile, or else to the foundation."""
    actions = _legal_actions(table, mask, card)
    if piles := [spot.number for spot in actions if spot.kind == "pile"]:
        return actions[Spot("pile", table.best_pile(piles))]
    return next(iter(actions.values()), None)


@dataclass
class Pointer:
    game: str
    line: NonNegativeInt = 0
    column: NonNegativeInt = 0
    split: NonNegativeInt = 0  # cards of the run that are left out of the selection
    held: int | None = None  # the lowest of the cards picked up

    @property
    def spot(self) -> Spot:
        return grid_of(self.game)[self.line][self.column]

    def fits(self, table: Table) -> bool:
        grid = grid_of(table.game)
        movable = [card for line in grid for spot in line for card in movable_cards(table, spot)]
        is_inside = self.line < len(grid) and self.column < len(grid[0])
        return self.game == table.game and is_inside and self.held in (None, *movable)

    def move(self, down: int, right: int, wrap: bool) -> None:
        grid = grid_of(self.game)
        start = self.spot
        self.split = 0
        while self.spot == start:
            line = self.line + down
            column = self.column + right
            if not wrap and not (0 <= line < len(grid) and 0 <= column < len(grid[0])):
                return
            self.line = line % len(grid)
            self.column = column % len(grid[0])

    def jump_to(self, spot: Spot) -> None:
        self.line = next(line for line, spots in enumerate(grid_of(self.game)) if spot in spots)
        self.column = grid_of(self.game)[self.line].index(spot)
        self.split = 0

    def selection(self, table: Table) -> Cards:
        run = movable_cards(table, self.spot)
        return run[min(self.split, len(run) - 1) :]

    def resize(self, table: Table, fewer: int) -> None:
        self.split = max(0, min(self.split + fewer, len(movable_cards(table, self.spot)) - 1))

    def lifted(self, table: Table) -> Cards:
        """The held card, and all that lie on it."""
        if self.held is None:
            return ()
        kind, number, height = table.locate(self.held)
        return table.piles[number][height:] if kind == "pile" else (self.held,)
