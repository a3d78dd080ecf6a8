"""The observation and the mask, card by card. Nothing here is learnt, tried out or judged."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from kabale_agents.games.relations import NOBODY, relations_of
from kabale_env.engine.cards import CARDS
from kabale_env.games import find_game

PACKET = 3
_COUNTERS = ("hand_size", "waste_size", "draw", "passes_left", "stall", "foundation_high")
_GAP = 4  # empty slots between piles, so that no card has a neighbour in another pile
_STOCK_STATES = PACKET * (PACKET + 1) * 2


class Encoding(NamedTuple):
    """What `CardEncoder` returns for `n` positions. Card number 52 stands for no card.

    `CardEncoder.rows` joins the first four fields into one row of floats for each card.
    """

    states: Tensor  # (n, 52): where each card lies, as a class below `state_count`
    kinds: Tensor  # (n, 52): what each card is to the rules, as a class below `kind_count`
    legal: Tensor  # (n, 52, targets): 1 for each legal move of the card
    numbers: Tensor  # (n, 52, 3): place in the stock, whether on top, height among face-up cards
    table: Tensor  # (n, table_size): the counters, and how many piles hide how many cards
    relatives: Tensor  # (n, 52, relative_count): the cards that the rules relate to each card
    in_view: Tensor  # (n, actions, view_count): the cards that the rules relate to each move
    places: Tensor  # (n, 52): the place in the stock, from 1; 0 for a card that is elsewhere
    slots: Tensor  # (n, 52): each card's index in `line`; 0 if it is unseen or on a foundation
    line: Tensor  # (n, slots): the cards of the stock and of each pile in a row, with gaps between

    def neighbours(self, offset: int) -> Tensor:
        """`(n, 52)`: the card that lies `offset` places over each card, from -4 to 4."""
        return self.line.gather(1, (self.slots + offset).clamp(0, self.line.shape[1] - 1))


class CardEncoder(nn.Module):
    """Decodes observations and masks into an `Encoding`, card by card. It has no weights.

    `encoder(observations, masks)` takes the arguments of a network's `forward`. Cards are in the
    order of the actions: action `card * targets + target` moves that card, and the last one turns
    the hand. The attributes `card_size`, `table_size` and `targets` give a network's sizes.
    """

    def __init__(self, game: str) -> None:
        super().__init__()
        found = find_game(game)
        most = found.planes(found.observation_bounds[1])
        self.relations = relations_of(found)
        self.stock_size = int(most["hand_size"])
        self.targets = found.targets
        self._sizes = (found.observation_size,), (found.actions,)
        self._fields = {
            name: slice(where, where + 1) if isinstance(where, int) else where
            for name, where in found.fields.items()
        }
        self._depths = int(most["pile_face_down"].max()) + 1
        self._pile_slots = int(most["pile_size"].max()) + _GAP
        self._first_pile_slot = self.stock_size + 2 * _GAP
        self._slot_count = self._first_pile_slot + len(most["pile_size"]) * self._pile_slots + 1
        self.state_count = 2 + _STOCK_STATES + 4 * self._depths
        self.kind_count = self.relations.kind_count
        self.card_size = self.state_count + self.kind_count + self.targets + 3
        self.table_size = len(_COUNTERS) + self._depths + 1
        self.cards = nn.Buffer(torch.arange(CARDS), persistent=False)

    def forward(self, observations: Tensor, masks: Tensor) -> Encoding:
        # Arithmetic on narrow numbers is several times quicker, and `where` is slow on any.
        numbers = self._checked(observations, masks).short()
        fields = {name: numbers[:, where] for name, where in self._fields.items()}
        places = fields["stock_place"]
        piles = fields["pile"]
        heights = fields["height"]
        in_stock = places.sign()
        in_pile = piles.sign()
        hidden = fields["pile_face_down"].gather(1, (piles - in_pile).long())
        face_up_height = (heights - hidden) * in_pile

        # In a pile: its face-down count, and whether it is the first or the last card face up.
        pile_states = hidden * 4 + (face_up_height == 1).short() * 2 + fields["top"]
        states = fields["foundation"] + in_stock * (2 + _stock_states(fields))
        states += in_pile * (2 + _STOCK_STATES + pile_states)

        pile_slots = self._first_pile_slot + (piles - 1) * self._pile_slots + heights
        slots = (in_stock * (_GAP + places) + in_pile * pile_slots).long()
        line = slots.new_full((slots.shape[0], self._slot_count), NOBODY)
        line.scatter_(1, slots, self.cards.expand_as(slots))
        line[:, 0] = NOBODY  # the cards that have no slot landed there

        depths = (fields["pile_size"].sign() * (fields["pile_face_down"] + 1)).long()
        counters = torch.cat([fields[name] for name in _COUNTERS], dim=1).clamp(max=24) / 12
        related = self.relations(fields)
        by_card = [places / 12, fields["top"].float(), face_up_height / 4]
        return Encoding(
            states=states.long(),
            kinds=related.kinds,
            legal=torch.unflatten(masks[:, :-1].bool().byte().float(), 1, (CARDS, self.targets)),
            numbers=torch.stack(by_card).permute(1, 2, 0),
            table=torch.cat([counters, one_hot(depths, self._depths + 1).sum(dim=1) / 2], dim=1),
            relatives=related.relatives,
            in_view=related.in_view,
            places=places.long(),
            slots=slots,
            line=line,
        )

    def rows(self, encoding: Encoding) -> Tensor:
        """One row of floats for each card: `(n, 52, card_size)`, with the classes one-hot."""
        states = one_hot(encoding.states, self.state_count)
        kinds = one_hot(encoding.kinds, self.kind_count)
        return torch.cat([states, kinds, encoding.legal, encoding.numbers], dim=2)

    def stock(self, encoding: Encoding) -> Tensor:
        """The cards of the waste and then of the hand: `(n, stock_size)`."""
        return encoding.line[:, _GAP + 1 : _GAP + 1 + self.stock_size]

    def _checked(self, observations: Tensor, masks: Tensor) -> Tensor:
        if (observations.shape[1:], masks.shape[1:]) != self._sizes:
            (size,), (actions,) = self._sizes
            raise ValueError(
                f"expected observations (n, {size}) and masks (n, {actions}), "
                f"not {tuple(observations.shape)} and {tuple(masks.shape)}"
            )
        if observations.is_floating_point():
            is_whole = observations.frac().abs().sum() == 0
            is_whole = is_whole.cpu() if is_whole.is_mps else is_whole  # MPS may lack the assertion
            torch._assert_async(
                is_whole, "observations hold whole numbers: did a wrapper scale them?"
            )
        return observations


def _stock_states(fields: dict[str, Tensor]) -> Tensor:
    """A card's place in its packet, on a new pass and on this one, and whether it is the last."""
    places = fields["stock_place"]
    waste = fields["waste_size"]
    in_hand = (places - waste).clamp(0, 1)
    this_pass = in_hand * ((places - waste) % PACKET) + (1 - in_hand) * PACKET
    is_last = places == waste + fields["hand_size"]
    return ((places % PACKET) * (PACKET + 1) + this_pass) * 2 + is_last
