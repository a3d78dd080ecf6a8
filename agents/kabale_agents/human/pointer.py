"""The piles as places to point at, and what picking up and dropping cards means."""

from dataclasses import dataclass
from typing import NamedTuple

from kabale_env.cards import KING, rank_of
from kabale_env.jit import Array
from kabale_env.klondike import quick_piles
from kabale_env.table import Cards, PileKind, Table


class Spot(NamedTuple):
    kind: PileKind
    number: int = 0


HAND, WASTE = Spot("hand"), Spot("waste")
_PILES = [Spot("pile", number) for number in range(7)]
_FOUNDATIONS = [Spot("foundation", number) for number in range(4)]
# The spots as they lie on the screen. Klondike's waste is two columns wide.
GRIDS: dict[str, list[list[Spot]]] = {
    "klondike": [[HAND, WASTE, WASTE, *_FOUNDATIONS], _PILES],
    "kabale": [*map(list, zip(_PILES, _FOUNDATIONS, strict=False)), [HAND, WASTE]],
}


def movable_cards(table: Table, spot: Spot) -> Cards:
    """What could be lifted from a spot, bottom first."""
    if spot.kind == "pile":
        return table.piles[spot.number][table.face_down[spot.number] :]
    if spot.kind == "foundation" and table.game == "klondike":
        return table.foundations[spot.number][-1:]
    return table.waste[-1:] if spot == WASTE else ()


def drop_on(table: Table, mask: Array, card: int, spot: Spot) -> int | None:
    """The legal action that puts `card` on `spot`. Any foundation or row stands for its own."""
    if table.game == "kabale":
        return card if spot.kind == "foundation" and mask[card] else None
    if spot.kind == "foundation":
        return quick_piles.to_foundation(mask, card)
    if spot.kind != "pile":
        return None
    if rank_of(card) == KING and not table.piles[spot.number]:
        return quick_piles.to_best_column(table, mask, card)
    return quick_piles.column_moves(table, mask, card).get(spot.number)


def drop_anywhere(table: Table, mask: Array, card: int) -> int | None:
    if table.game == "kabale":
        return card if mask[card] else None
    return quick_piles.to_column_else_foundation(table, mask, card, card)


@dataclass
class Pointer:
    game: str
    line: int = 0
    column: int = 0
    split: int = 0  # cards of the run that are left out of the selection
    held: int | None = None  # the lowest of the cards picked up

    @property
    def spot(self) -> Spot:
        return GRIDS[self.game][self.line][self.column]

    def move(self, down: int, right: int, wrap: bool) -> None:
        grid, start = GRIDS[self.game], self.spot
        self.split = 0
        while self.spot == start:
            line, column = self.line + down, self.column + right
            if not wrap and not (0 <= line < len(grid) and 0 <= column < len(grid[0])):
                return
            self.line, self.column = line % len(grid), column % len(grid[0])

    def jump_to(self, spot: Spot) -> None:
        self.line = next(line for line, spots in enumerate(GRIDS[self.game]) if spot in spots)
        self.column, self.split = GRIDS[self.game][self.line].index(spot), 0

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
