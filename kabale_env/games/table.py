"""A position as plain Python values, for all that shows a game to people."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kabale_env.engine.card_names import RANK_LETTERS, SUIT_SIGNS
from kabale_env.engine.cards import NO_CARD, RANKS, rank_of, suit_of

Cards = tuple[int, ...]
PileKind = Literal["hand", "waste", "pile", "foundation"]


class Spot(NamedTuple):
    """A place for cards. Piles and foundations are numbered from 0."""

    kind: PileKind
    number: int = 0


HAND = Spot("hand")
WASTE = Spot("waste")


@dataclass(frozen=True)
class Table:
    """Tuples of card numbers, from bottom to top. An unseen card is -1.

    A card's rank is `card % 13`, from 0 for the ace, and its suit `card // 13`: ♣, ♦, ♥, ♠.

    Attributes:
        piles: The columns, or Kabale's stacks.
        face_down: How many cards of each pile lie face down.
        foundations: One for each suit, or Kabale's rows.
        hand: In the order of turning.
        waste: Its last card is the top one.
    """

    game: str
    piles: tuple[Cards, ...]
    face_down: tuple[int, ...]
    foundations: tuple[Cards, ...]
    hand: Cards
    waste: Cards
    fan_size: int
    passes_left: int | None = None  # after this one; None if there is no limit
    balance: int | None = None  # the money won so far, less the stake, under Vegas
    is_direct: bool = False  # its moves take cards from anywhere in the stock, so that is shown

    @property
    def fan(self) -> Cards:
        """The waste cards that show."""
        return self.waste[len(self.waste) - self.fan_size :]

    @property
    def status(self) -> str:
        """The passes left and the balance, in a game that has them."""
        parts = []
        if self.passes_left == 0:
            parts.append("last pass")
        elif self.passes_left == 1:
            parts.append("1 more pass")
        elif self.passes_left is not None:
            parts.append(f"{self.passes_left} more passes")
        if self.balance is not None:
            sign = "-" if self.balance < 0 else "+"
            parts.append(f"balance {sign}${abs(self.balance)}")
        return ", ".join(parts)

    def cards_on(self, spot: Spot) -> Cards:
        """All of a pile or foundation, the fan of the waste, and the next card of the hand."""
        if spot.kind == "waste":
            return self.fan
        if spot.kind == "hand":
            return (NO_CARD,) if self.hand else ()
        piles = self.piles if spot.kind == "pile" else self.foundations
        return piles[spot.number]

    def face_down_on(self, spot: Spot) -> int:
        if spot.kind == "pile":
            return self.face_down[spot.number]
        return 1 if spot == HAND else 0

    def best_pile(self, piles: Iterable[int]) -> int:
        """The one that hides the fewest cards, since what lies on it has the least need to move."""
        return min(piles, key=lambda pile: (self.face_down[pile], pile))

    def slot_of(self, card: int) -> int:
        """A card's rank, counted from that of the first card on the foundations."""
        return (rank_of(card) - rank_of(self.foundations[0][0])) % RANKS

    def locate(self, card: int) -> tuple[PileKind, int, int]:
        """The kind of pile that holds a known card, which one of that kind, and at what height."""
        if card in self.waste:
            return "waste", 0, self.waste.index(card)
        if card in self.hand:
            return "hand", 0, self.hand.index(card)
        for index, pile in enumerate(self.piles):
            if card in pile:
                return "pile", index, pile.index(card)
        for index, foundation in enumerate(self.foundations):
            if card in foundation:
                return "foundation", index, foundation.index(card)
        raise ValueError(f"card {card} is not known to lie on this table")


def text_cell(card: int, face_down: bool = False) -> str:
    """Four signs wide. A face-down card is in brackets, and `##` while it is unknown."""
    name = "##" if card == NO_CARD else RANK_LETTERS[rank_of(card)] + SUIT_SIGNS[suit_of(card)]
    return f"[{name}]" if face_down else f" {name} "


def text_piles(table: Table) -> list[list[str]]:
    return [
        [text_cell(card, height < face_down) for height, card in enumerate(pile)]
        for pile, face_down in zip(table.piles, table.face_down, strict=True)
    ]
