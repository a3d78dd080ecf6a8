"""A slow, plain second implementation of the rules, with lists and no shared code."""

import copy

RANKS, SUITS = "A23456789TJQK", "CDHS"
NAMES = [rank + suit for suit in SUITS for rank in RANKS]
DEFAULTS = {
    "draw": 3,
    "passes": None,
    "auto_win": True,
    "stock": "turn",
    "prune": False,
    "memory": True,
    "open_cards": False,
    "reward": "progress",
    "stall_limit": 100,
}


def rank(card):
    return card % 13


def suit(card):
    return card // 13


def fits(card, parent):
    return rank(parent) == rank(card) + 1 and (suit(card) in (1, 2)) != (suit(parent) in (1, 2))


class Patience:
    def __init__(self, deal, **options):
        vars(self).update(DEFAULTS | options)
        cards = [NAMES.index(name) for name in deal.split()]
        self.hand = self.lay_out(cards)
        self.waste, self.fan, self.pass_number = [], 0, 1
        self.seen = {pile[-1] for pile in self.piles} | set(self.home())
        if self.stock == "direct":
            self.seen |= set(self.hand)
        if self.open_cards:
            self.seen = set(cards)
        self.high = len(self.home())
        self.steps = self.stall = self.end = self.points = 0

    def can_turn(self):
        may_redeal = self.passes is None or self.pass_number < self.passes
        return bool(self.hand or (self.waste and may_redeal))

    def turn(self):
        if not self.hand:
            self.hand, self.waste = self.waste, []
            self.pass_number += 1
            if self.stock == "turn" and self.draw == 1:
                self.points -= 100
            elif self.stock == "turn" and self.pass_number > 4:
                self.points -= 20
        packet, self.hand = self.hand[: self.draw], self.hand[self.draw :]
        self.waste = self.waste + packet
        self.seen = self.seen | set(packet)
        self.fan = len(packet)

    def reachable(self):
        trial, cards = copy.copy(self), set(self.waste[-1:])
        while trial.can_turn() and trial.pass_number < self.pass_number + 2:
            trial.turn()
            cards.add(trial.waste[-1])
        return cards

    def take_from_stock(self, card):
        pass_number = self.pass_number
        while self.waste[-1:] != [card]:
            self.turn()
        self.pass_number = pass_number
        self.waste.pop()
        self.fan = max(self.fan - 1, 1) if self.waste else 0

    def legal(self):
        if self.end:
            return {self.TURN}
        if self.stock == "direct":
            return self.card_moves(self.reachable()) or {self.TURN}
        moves = self.card_moves(set(self.waste[-1:]))
        turning = self.can_turn()
        if self.prune and self.memory and self.seen >= set(self.hand):
            turning = turning and self.card_moves(self.reachable()) != moves
        return moves | {self.TURN} if turning or not moves else moves

    def is_dead_end(self):
        return self.seen >= set(self.hand) and not self.card_moves(self.reachable())

    def turn_up_tops(self):
        for index, pile in enumerate(self.piles):
            if pile and self.down[index] == len(pile):
                self.down[index] -= 1
                self.seen.add(pile[-1])
                self.points += 5

    def step(self, action):
        """Returns the reward, and whether the action was illegal."""
        home, down, points = len(self.home()), sum(self.down), self.points
        in_stock = len(self.hand + self.waste)
        illegal = action not in self.legal()
        if not illegal and action != self.TURN:
            self.move(action)
            self.turn_up_tops()
        elif not illegal and self.stock == "turn" and self.can_turn():
            self.turn()
        progress = (
            sum(self.down) < down
            or len(self.hand + self.waste) < in_stock
            or len(self.home()) > self.high
        )
        self.stall = 0 if progress else self.stall + 1
        self.steps += 1
        self.finish_early()
        self.high = max(self.high, len(self.home()))
        if len(self.home()) == 52:
            self.end = 1
        elif self.is_dead_end():
            self.end = 2
        elif self.stall >= self.stall_limit:
            self.end = 3
        gained, won = len(self.home()) - home, self.end == 1
        rewards = {
            "win": int(won),
            "progress": 0.5 * won + 0.5 * (gained + down - sum(self.down)) / self.SPAN,
            "standard": self.points - points,
            "vegas": 5 * gained - 52 * (self.steps == 1),
        }
        return rewards[self.reward], illegal

    def planes(self):
        known = self.seen
        if not (self.memory or self.open_cards or self.stock == "direct"):
            known = set(self.waste[len(self.waste) - self.fan :])
            known |= {c for pile, n in zip(self.piles, self.down, strict=True) for c in pile[n:]}
        planes = {name: [0] * 52 for name in ("foundation", "top", "stock_place", "pile", "height")}
        for card in self.home():
            planes["foundation"][card] = 1
        for place, card in enumerate(self.waste + self.hand, 1):
            planes["stock_place"][card] = place * (card in known)
        for number, pile in enumerate(self.piles, 1):
            for height, card in enumerate(pile, 1):
                planes["pile"][card] = number * (card in known)
                planes["height"][card] = height * (card in known)
        for pile in (*self.piles, self.waste):
            for card in pile[-1:]:
                planes["top"][card] = 1
        return planes | {
            "pile_size": [len(pile) for pile in self.piles],
            "pile_face_down": self.down,
            "hand_size": len(self.hand),
            "waste_size": len(self.waste),
            "fan_size": self.fan,
            "draw": self.draw,
            "passes_left": -1 if self.passes is None else self.passes - self.pass_number,
            "passes_begun": min(self.pass_number, 127),
            "stall": self.stall,
            "foundation_high": self.high,
        }


class Kabale(Patience):
    TURN, SPAN = 52, 63

    def lay_out(self, cards):
        self.piles = [cards[first : first + 4] for first in range(0, 16, 4)]
        self.down, self.rows = [3] * 4, [[cards[16]]]
        return cards[17:]

    def home(self):
        return [card for row in self.rows for card in row]

    def takes(self, card):
        for index, row in enumerate(self.rows):
            if suit(row[0]) == suit(card):
                return index == 0 or rank(card) in map(rank, self.rows[index - 1])
        return rank(card) == rank(self.rows[0][0])

    def card_moves(self, stock_cards):
        tops = {pile[-1] for pile in self.piles if pile}
        return {card for card in tops | stock_cards if self.takes(card)}

    def move(self, card):
        if card in self.hand + self.waste:
            self.take_from_stock(card)
        else:
            next(pile for pile in self.piles if card in pile).pop()
        if rank(card) == rank(self.rows[0][0]):
            self.rows.append([card])
        else:
            next(row for row in self.rows if suit(row[0]) == suit(card)).append(card)

    def finish_early(self):
        pass

    def planes(self):
        suits = [suit(row[0]) for row in self.rows] + [-1] * 3
        return super().planes() | {"row_suit": suits[:4], "base_rank": rank(self.rows[0][0])}


class Klondike(Patience):
    TURN, SPAN = 156, 73

    def lay_out(self, cards):
        self.piles = [cards[n * (n + 1) // 2 :][: n + 1] for n in range(7)]
        self.down, self.foundations = list(range(7)), [[], [], [], []]
        return cards[28:]

    def home(self):
        return [card for foundation in self.foundations for card in foundation]

    def is_due(self, card):
        return len(self.foundations[suit(card)]) == rank(card)

    def runs(self):
        return [pile[down:] for pile, down in zip(self.piles, self.down, strict=True)]

    def column_for(self, card, target):
        if rank(card) == 12:
            is_bottom = any(pile[:1] == [card] for pile in self.piles)
            return (
                self.piles.index([]) if target == 1 and [] in self.piles and not is_bottom else None
            )
        other_suits = (0, 3) if suit(card) in (1, 2) else (1, 2)
        for index, pile in enumerate(self.piles):
            if pile and fits(card, pile[-1]) and suit(pile[-1]) == other_suits[target - 1]:
                return index
        return None

    def card_moves(self, stock_cards):
        tops = {pile[-1] for pile in self.piles if pile}
        moves = {3 * card for card in tops | stock_cards if self.is_due(card)}
        movable = stock_cards | {card for run in self.runs() for card in run}
        movable |= {foundation[-1] for foundation in self.foundations if foundation}
        if self.prune:
            movable &= self.worth_moving(stock_cards)
        for card in movable:
            moves |= {3 * card + t for t in (1, 2) if self.column_for(card, t) is not None}
        return moves

    def worth_moving(self, stock_cards):
        cards = set(stock_cards)
        for run, down in zip(self.runs(), self.down, strict=True):
            cards |= set(run[:1] if down else [])
            cards |= {card for under, card in zip(run, run[1:], strict=False) if self.is_due(under)}  # noqa: RUF007
        if all(self.piles) and any(rank(card) == 12 for card in [*cards, *self.home()]):
            whole_columns = [
                pile for pile, down in zip(self.piles, self.down, strict=True) if not down
            ]
            cards |= {pile[0] for pile in whole_columns if rank(pile[0]) != 12}
        cards = {card for card in cards if rank(card) != 0}
        needed = set()
        for card in sorted(self.home(), key=rank):
            covers_needed = rank(card) > 0 and card - 1 in needed
            if covers_needed or any(fits(other, card) for other in cards | needed):
                needed.add(card)
        return cards | needed

    def move(self, action):
        card, target = divmod(action, 3)
        column = self.column_for(card, target) if target else None
        run = [card]
        if card in self.hand + self.waste:
            self.take_from_stock(card)
            self.points += 5 if target else 0
        elif card in self.home():
            self.foundations[suit(card)].pop()
            self.points -= 15
        else:
            pile = next(pile for pile in self.piles if card in pile)
            run, pile[:] = pile[pile.index(card) :], pile[: pile.index(card)]
        if target:
            self.piles[column] += run
        else:
            self.foundations[suit(card)] += run
            self.points += 10

    def finish_early(self):
        hand_is_free = not self.hand + self.waste or (self.draw == 1 and self.passes is None)
        if self.auto_win and sum(self.down) == 0 and hand_is_free:
            self.points += 10 * (52 - len(self.home()))
            self.foundations = [list(range(13 * s, 13 * s + 13)) for s in range(4)]
            self.piles, self.hand, self.waste, self.fan = [[] for _ in range(7)], [], [], 0


GAMES = {"kabale": Kabale, "klondike": Klondike}
