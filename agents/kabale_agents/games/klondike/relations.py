"""Klondike's cards are related by rank and colour. This imports torch."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from kabale_agents.games.relations import NOBODY, Related, Relations
from kabale_env.engine.cards import CARDS, RANKS, SUITS, card_of, rank_of, suit_of
from kabale_env.games.klondike.rules import TARGETS, TO_SECOND_PARENT, TURN


def _card(rank: int, suit: int) -> int:
    return card_of(rank, suit) if 0 <= rank < RANKS else NOBODY


def _suits_from(card: int) -> list[int]:
    """Its own suit, the other of its colour, and the two of the other colour."""
    own = suit_of(card)
    twin = SUITS - 1 - own
    return [own, twin, *(suit for suit in range(SUITS) if suit not in (own, twin))]


def _relatives(card: int) -> list[int]:
    """Its twin, and one rank down and up: in its own suit, and in the other colour."""
    rank = rank_of(card)
    own, twin, *others = _suits_from(card)
    near = (_card(rank + step, suit) for step in (-1, 1) for suit in (own, *others))
    return [_card(rank, twin), *near]


def _view(action: int) -> list[int]:
    """The cards within one rank. The target's suit comes third, so that all moves look alike."""
    card, target = divmod(action, TARGETS)
    own, twin, *others = _suits_from(card)
    suits = (own, twin, *(others[::-1] if target == TO_SECOND_PARENT else others))
    return [_card(rank_of(card) + step, suit) for step in (-1, 0, 1) for suit in suits]


class KlondikeRelations(Relations):
    kind_count = RANKS
    relative_count = 7
    view_count = 12

    def __init__(self) -> None:
        super().__init__()
        views = [*map(_view, range(TURN)), [NOBODY] * self.view_count]
        self.ranks = nn.Buffer(torch.arange(CARDS) % RANKS, persistent=False)
        self.relatives = nn.Buffer(torch.tensor([*map(_relatives, range(CARDS))]), persistent=False)
        self.views = nn.Buffer(torch.tensor(views), persistent=False)

    def forward(self, fields: Mapping[str, Tensor]) -> Related:
        games = fields["top"].shape[0]
        tables = (self.ranks, self.relatives, self.views)
        return Related(*(table.expand(games, *table.shape) for table in tables))


RELATIONS = KlondikeRelations
