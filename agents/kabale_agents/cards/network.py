"""A network that learns each rule once, and not anew for every card."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from kabale_agents.cards.encoding import PACKET, CardEncoder, Encoding
from kabale_env.engine.cards import CARDS, RANKS, SUITS
from kabale_env.support.checks import whole_number

NEVER = -1e8  # a logit; infinity would turn the entropy into NaN
_NEIGHBOURS = (-2, -1, 1, 2)  # the slots that a move sees, counted from its card's
_NORMALISED_FROM = 32  # narrower cards have no number to spare


class CardNetwork(nn.Module):
    """From raw observations and masks to logits and a value, in torch operations only.

    Each card starts as an embedding of `width` numbers for where it lies. Each of `layers` layers
    passes messages between cards that the rules relate, or that lie next to each other. Then one
    shared network of `hidden` widths gives each legal move a logit and a value, from the cards
    around its own. The position's value is their mean under the policy.
    """

    def __init__(
        self, game: str, width: int = 8, layers: int = 1, hidden: Sequence[int] = (64, 64)
    ) -> None:
        super().__init__()
        width = whole_number("width", width, 1, 512)
        layers = whole_number("layers", layers, 0, 16)
        hidden = [whole_number("a hidden width", size, 1, 4096) for size in hidden]
        if not hidden:
            raise ValueError("hidden must list at least one width")
        self.shape = {"width": width, "layers": layers, "hidden": hidden}
        self.encoder = encoder = CardEncoder(game)
        relations = encoder.relations
        groups = _packet_groups(encoder.stock_size)
        # Many places share a group, so each group is summed once for the whole position.
        distinct, by_place = groups.flatten(0, 1).unique(dim=0, return_inverse=True)
        self.groups = nn.Buffer(distinct, persistent=False)
        self.groups_by_place = nn.Buffer(by_place.view(groups.shape[:2]), persistent=False)
        self.neighbours = nn.Buffer(torch.tensor(_NEIGHBOURS), persistent=False)

        self.embed = nn.Linear(encoder.card_size, width, bias=False)
        nn.init.normal_(self.embed.weight, std=0.5)
        links = relations.relative_count + 3
        self.rounds = nn.ModuleList(_Round(width, links) for _ in range(layers))
        self.norm = _norm(width)
        seen = relations.view_count + len(_NEIGHBOURS) + groups.shape[1] + 1
        flags = relations.view_count + encoder.targets + 1 + relations.kind_count
        self.from_move = nn.Linear(seen * width + flags, hidden[0])
        self.from_table = nn.Linear(encoder.table_size + 3 * width, hidden[0])
        self.head = nn.Sequential(nn.LayerNorm(hidden[0]), nn.ReLU())
        for inputs, outputs in pairwise(hidden):
            self.head.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        last = nn.Linear(hidden[-1], 2)
        last.weight.data *= 0.05
        self.head.append(last)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Logits `(n, actions)`, -1e8 where masked, and values `(n,)`.

        `observations` are `(n, size)`, int8 or whole floats, and `masks` are `(n, actions)`.
        """
        encoding: Encoding = self.encoder(observations, masks)
        cards = self._cards(encoding)
        games, actions = masks.nonzero(as_tuple=True)

        in_stock = encoding.places.sign()
        is_placed = encoding.slots.sign()
        areas = torch.stack([in_stock, is_placed - in_stock, 1 - encoding.states.sign()], dim=1)
        by_area = (areas.to(cards.dtype) @ cards).flatten(1) / 6  # the stock, the piles, the unseen
        table = self.from_table(torch.cat([encoding.table, by_area], dim=1))
        moves = self.from_move(self._moves(encoding, cards, games, actions))
        outputs = self.head(moves + table.index_select(0, games))
        return by_position(outputs, masks, games, actions)

    def _embedded(self, encoding: Encoding) -> Tensor:
        """`self.embed(encoder.rows(encoding))`, without building the one-hot rows."""
        encoder = self.encoder
        sizes = [encoder.state_count, encoder.kind_count, encoder.targets, 3]
        by_state, by_kind, by_legal, by_number = self.embed.weight.T.contiguous().split(sizes)
        classes = (encoding.states * encoder.kind_count + encoding.kinds).flatten()
        cards: Tensor = (by_state[:, None] + by_kind).flatten(0, 1).index_select(0, classes)
        for inputs, weights in ((encoding.legal, by_legal), (encoding.numbers, by_number)):
            cards.addmm_(inputs.flatten(0, 1).to(cards.dtype), weights)
        return cards.view(-1, CARDS, cards.shape[1])

    def _cards(self, encoding: Encoding) -> Tensor:
        """`(games, 52, width)`, after the message passing."""
        cards = self._embedded(encoding)
        itself = self.encoder.cards.expand_as(encoding.slots)
        near = torch.stack([itself, encoding.neighbours(-1), encoding.neighbours(1)], dim=2)
        games = torch.arange(itself.shape[0], device=itself.device)
        links = _in_batch(games[:, None, None], torch.cat([encoding.relatives, near], dim=2))
        for number, one_round in enumerate(self.rounds):
            cards = one_round(cards, links, is_first=number == 0)
        normal: Tensor = self.norm(cards)
        return normal

    def _moves(self, encoding: Encoding, cards: Tensor, games: Tensor, actions: Tensor) -> Tensor:
        """What each legal move sees, `(moves, numbers)`. The turn moves no card."""
        encoder = self.encoder
        count = cards.shape[0]
        game = games[:, None]
        card = actions // encoder.targets
        places = pad(encoding.places, (0, 1))  # a column of zeros stands for no card
        slots = pad(encoding.slots, (0, 1))
        kinds = pad(encoding.kinds, (0, 1))
        place = places[games, card]
        in_view = encoding.in_view[games, actions]
        near = encoding.line[game, (slots[games, card, None] + self.neighbours).clamp(min=0)]
        their_places = places.flatten()[_in_batch(game, in_view)]
        later = (their_places - place[:, None]).sign() * (their_places * place[:, None]).sign()

        rows = _rows(cards)
        stock = _in_batch(torch.arange(count, device=games.device), encoder.stock(encoding).T)
        group_sums = (self.groups @ _pick(rows, stock).flatten(1)).view(-1, cards.shape[2])
        suit = SUITS * games + (card // RANKS).clamp(max=SUITS - 1)
        target = torch.where(card < CARDS, actions % encoder.targets, encoder.targets)
        groups = self.groups_by_place.index_select(0, place) * count + game
        parts = [
            _pick(rows, _in_batch(game, torch.cat([in_view, near], dim=1))).flatten(1),
            _pick(group_sums, groups).flatten(1),
            2 * _pick(_suit_means(cards).flatten(0, 1), suit),
            later,
            one_hot(target, encoder.targets + 1),
            one_hot(kinds[games, card], encoder.kind_count),
        ]
        return torch.cat([part.to(cards.dtype) for part in parts], dim=1)


class _Round(nn.Module):
    """Each card gets messages from its links, from its suit, and from the whole deck."""

    def __init__(self, width: int, links: int) -> None:
        super().__init__()
        self.norm = _norm(width)
        self.from_links = nn.Linear(links * width, 2 * width)
        self.from_suit = nn.Linear(width, 2 * width, bias=False)
        self.from_deck = nn.Linear(width, 2 * width, bias=False)
        self.out = nn.Linear(2 * width, width)

    def forward(self, cards: Tensor, links: Tensor, is_first: bool) -> Tensor:
        normal = self.norm(cards)
        suits = _suit_means(normal)
        shared = self.from_suit(suits) + self.from_deck(suits.mean(dim=1, keepdim=True))
        # The embedding learns as well without the links' gradient, a sixth of the training time.
        linked = normal.detach() if is_first else normal
        messages = self.from_links(_pick(_rows(linked), links).flatten(2))
        messages = messages.unflatten(1, (SUITS, RANKS)) + shared[:, :, None]
        change: Tensor = self.out(messages.relu_().flatten(1, 2))
        return cards + change


def by_position(
    outputs: Tensor, masks: Tensor, games: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    """From a logit and a value for each legal move, the logits and the value of each position.

    A position's value is the mean of its moves' values under the policy.
    """
    logit, value = outputs.unbind(dim=1)
    logits = logit.new_full(masks.shape, NEVER).index_put_((games, actions), logit)
    chances = logits.detach().softmax(dim=1)[games, actions]
    return logits, value.new_zeros(masks.shape[0]).index_add(0, games, chances * value)


def _norm(width: int) -> nn.Module:
    return nn.LayerNorm(width) if width >= _NORMALISED_FROM else nn.Identity()


def _suit_means(cards: Tensor) -> Tensor:
    return torch.unflatten(cards, 1, (SUITS, RANKS)).sum(dim=2) / RANKS


def _in_batch(games: Tensor, numbers: Tensor) -> Tensor:
    """Card numbers, counted on through the whole batch."""
    return games * (CARDS + 1) + numbers


def _rows(cards: Tensor) -> Tensor:
    """The cards of all games in one table, with a row of zeros after each deck for no card."""
    return torch.cat([cards, torch.zeros_like(cards[:, :1])], dim=1).flatten(0, 1)


def _pick(rows: Tensor, numbers: Tensor) -> Tensor:
    """`rows[numbers]`, several times quicker."""
    return rows.index_select(0, numbers.flatten()).view(*numbers.shape, rows.shape[1])


def _packet_groups(size: int) -> Tensor:
    """`[taken, group, place]`: the stock's cards before and behind, by place in their packet.

    Taking a card moves all those behind it one place forward, so the groups fare differently.
    """
    places = torch.arange(1, size + 1)
    taken = torch.arange(size + 1)[:, None]  # the place of the card that moves; 0 if it has none
    sides = (places < taken, places > taken)
    groups = [side & (places % PACKET == rest) for side in sides for rest in range(PACKET)]
    groups.append((places > taken) & ((places - taken) % PACKET == 0) & (taken > 0))
    return torch.stack(groups, dim=1) / 3
