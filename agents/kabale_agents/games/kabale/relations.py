"""Kabale's cards are related by rank, in the order of the rows. This imports torch."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kabale_agents.games.relations import NOBODY, Related, Relations
from kabale_env.engine.cards import CARDS, RANKS, SUITS


class KabaleRelations(Relations):
    """A card's kind is its suit's row, or else which row opens next, and whether it opens one.

    Its relatives are its rank in the other rows, from the one below on round to the one above,
    and the card that opens its own.
    """

    kind_count = 4 * SUITS
    relative_count = SUITS
    view_count = SUITS + 1

    def __init__(self) -> None:
        super().__init__()
        self.cards = nn.Buffer(torch.arange(CARDS), persistent=False)

    def forward(self, fields: Mapping[str, Tensor]) -> Related:
        four = self.cards[:SUITS]
        ranks = self.cards % RANKS
        suits = self.cards // RANKS
        in_row = fields["row_suit"][:, None, :] == four[:, None]  # (games, suit, row)
        is_open = in_row.any(dim=2)
        suit_by_row = torch.where(is_open, (in_row * four).sum(dim=2), SUITS + four).argsort(dim=1)
        row_by_suit = suit_by_row.argsort(dim=1)

        waiting = SUITS - 1 + is_open.sum(dim=1, keepdim=True)
        is_opener = ranks == fields["base_rank"]
        kinds = 2 * torch.where(is_open, row_by_suit, waiting)[:, suits] + is_opener

        rows_from_own = (row_by_suit[:, suits, None] + four) % SUITS
        same_rank = RANKS * suit_by_row.gather(1, rows_from_own.flatten(1)).view_as(rows_from_own)
        openers = RANKS * suits + fields["base_rank"]
        in_view = torch.cat([same_rank + ranks[:, None], openers[..., None]], dim=2)
        return Related(kinds, in_view[..., 1:], pad(in_view, (0, 0, 0, 1), value=NOBODY))


RELATIONS = KabaleRelations
