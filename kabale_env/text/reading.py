"""From text, as people type it, to an observation."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kabale_env.deals.lines import is_title, report_title
from kabale_env.engine.card_names import CARD_NAMES, parse_cards, words_of
from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.games.table import Cards
from kabale_env.jit import Array
from kabale_env.options import Options, with_rules, with_task
from kabale_env.position import Position, rules_shown
from kabale_env.support.checks import whole_number
from kabale_env.support.files import LineError, Lines, at_line
from kabale_env.support.json_values import begins_json, json_values
from kabale_env.text.counters import COUNTERS, usual_counters

_UNKNOWN = ("??", "?", "XX", "<??>")
_NOTHING = ("-", "--", "NONE", "EMPTY")
_OTHER_LABELS = {"stock": "hand", "talon": "hand", "foundation": "foundations"}


def from_text(game: str, text: str, *, draw: int | None = None) -> Array:
    """The observation `(size,)` of a position in the form of `to_text`, or of Solvitaire.

    `draw` is for a text that does not say, and is 3 by default. A fault names its line.
    """
    return _read(game, text, with_rules(None, draw, None))[0].astype(Options.dtype)


def typed_position(game: str, text: str, options: Mapping[str, Any]) -> Position:
    """Its unknown cards lie anywhere. The text must agree with `options`, and with a task."""
    return _read(game, text, options)[1]


def _read(game: str, text: str, options: Mapping[str, Any]) -> tuple[Array, Position]:
    """The observation as typed, and its position, which auto-win may already have finished."""
    found = find_game(game)
    options = with_task(game, options, is_scored=True)
    Options.checked(found, options)
    reader = _Reader(found, dict(_labelled(found, _content(found, text))))
    observation = reader.observation(options.get("draw"), options.get("passes"))
    options = with_task(game, options | rules_shown(found, found.as_records(observation)), True)
    return observation, Position.sample(found.name, observation, 0, **options)


def _content(game: Game, text: str) -> Lines:
    numbered = enumerate(text.lstrip("\ufeff").splitlines(), 1)
    lines = ((number, line) for number, line in numbered if words_of(line))
    for place, (number, line) in enumerate(lines):
        if begins_json(line) and game.notation.from_json:
            with at_line(number):
                records = list(json_values(number, line, lines))
                if len(records) > 1:
                    raise ValueError("this holds more than one position")
                yield from ((number, own) for own in game.notation.from_json(records[0]))
        elif place == 0 and not re.search(r"[:=]|^\W*(draw|pass)", line, re.I) and is_title(line):
            report_title("the position", number, line)
        else:
            yield number, line


def _labelled(game: Game, lines: Lines) -> Iterator[tuple[str, tuple[int, list[str]]]]:
    piles = [
        str(place.spot.number + 1) for place in game.layout.places if place.spot.kind == "pile"
    ]
    words = [*game.notation.labels, "waste", "hand", *COUNTERS]
    used = set()
    for number, line in lines:
        typed, colon, rest = line.partition("#")[0].replace("=", ":").partition(":")
        label = " ".join(words_of(typed.replace("_", " "))).lower()
        label = re.sub(r"(?<=[a-z])(?=\d)", " ", label)  # "row1" is "row 1"
        label = re.sub(r"^(column|stack|pile) ?", "", label)
        label = _OTHER_LABELS.get(label, label)
        if not colon or label not in (*piles, *words):
            raise LineError(
                number,
                "expected a label and a colon, as in 'waste: 7D'. "
                f"The labels are the piles 1 to {len(piles)}, and {', '.join(map(repr, words))}",
            )
        if label in used:
            raise LineError(number, f"{label!r} is given twice")
        used.add(label)
        yield label, (number, [word for word in words_of(rest) if word not in _NOTHING])


class _Reader:
    """Fills in an observation line by line, and knows which line each card came from."""

    def __init__(self, game: Game, lines: dict[str, tuple[int, list[str]]]) -> None:
        self._game = game
        self._lines = lines
        self._last_line = max((number for number, _ in lines.values()), default=1)
        self._observation = np.zeros(game.observation_size, np.int8)
        self._fields = game.planes(self._observation)
        self._most = game.planes(game.observation_bounds[1])
        self._line_of: dict[int, int] = {}
        self._count = 0

    def observation(self, draw: int | None, passes: int | None) -> Array:
        on_foundations = self._read_foundations()
        for pile in range(len(self._fields["pile_size"])):
            self._read_pile(pile)
        waste = self._read_stock()
        if self._count != CARDS:
            unnamed = [name for card, name in enumerate(CARD_NAMES) if card not in self._line_of]
            hint = f"; not named: {' '.join(unnamed)}" if 0 < len(unnamed) <= 8 else ""
            excess = "too few" if self._count < CARDS else "too many"
            cause = (
                f"{excess} cards: {self._count}, not {CARDS} (write ?? for an unknown one){hint}"
            )
            raise LineError(self._last_line, cause)
        self._read_counters(draw, waste, on_foundations)
        if passes:
            self._limit_passes(passes)
        return self._observation

    def _line(self, label: str) -> tuple[int, list[str]]:
        return self._lines.get(label, (self._last_line, []))

    def _cards(self, label: str) -> tuple[int, Cards]:
        number, words = self._line(label)
        with at_line(number):
            return number, tuple(
                NO_CARD if word in _UNKNOWN else parse_cards([word.strip("<>")])[0]
                for word in words
            )

    def _claim(self, number: int, cards: Cards) -> Iterator[tuple[int, int]]:
        """The known cards, each with its place from 1."""
        self._count += len(cards)
        for place, card in enumerate(cards, 1):
            if card in self._line_of:
                first, second = sorted((self._line_of[card], number))
                where = "on this line" if first == second else f"here and on line {first}"
                raise LineError(second, f"{CARD_NAMES[card]} appears twice: {where}")
            if card != NO_CARD:
                self._line_of[card] = number
                yield card, place

    def _read_foundations(self) -> int:
        lines = {label: self._cards(label) for label in self._game.notation.labels}
        for number, cards in lines.values():
            if NO_CARD in cards:
                raise LineError(number, "these cards lie open, so none can be ??")
        for label, cards in self._game.notation.read(lines, self._fields).items():
            for card, _ in self._claim(lines[label][0], cards):
                self._fields["foundation"][card] = 1
        return self._count

    def _read_pile(self, pile: int) -> None:
        number, cards = self._cards(str(pile + 1))
        is_down = [word in _UNKNOWN or word[0] == "<" for word in self._line(str(pile + 1))[1]]
        face_down = sum(is_down)
        fields = self._fields
        with at_line(number):
            if any(is_down[face_down:]) or (cards and is_down[-1]):
                raise ValueError("a pile goes from bottom to top, and ends in its face-up cards")
            placed = list(self._claim(number, cards))
            self._game.notation.check_pile(pile, cards, face_down)
        fields["pile_size"][pile] = len(cards)
        fields["pile_face_down"][pile] = face_down
        for card, height in placed:
            fields["pile"][card] = pile + 1
            fields["height"][card] = height
            fields["top"][card] = height == len(cards)

    def _read_stock(self) -> Cards:
        waste_line, waste = self._cards("waste")
        hand_line, hand = self._cards("hand")
        if waste[-1:] == (NO_CARD,):
            raise LineError(waste_line, "the waste ends in its top card, which cannot be ??")
        for number, cards, before in ((waste_line, waste, 0), (hand_line, hand, len(waste))):
            placed = list(self._claim(number, cards))
            if before + len(cards) > (most := self._most["hand_size"]):
                raise LineError(number, f"too many cards: hand and waste hold at most {most}")
            for card, place in placed:
                self._fields["stock_place"][card] = before + place
        self._fields["top"][list(waste[-1:])] = 1
        self._fields["waste_size"][...] = len(waste)
        self._fields["hand_size"][...] = len(hand)
        return waste

    def _number(self, label: str, usual: int, low: int, high: int) -> int:
        if label not in self._lines:
            return usual
        number, words = self._lines[label]
        typed = " ".join(words)
        with at_line(number):
            return whole_number(label, int(typed) if typed.isdecimal() else typed, low, high)

    def _read_counters(self, asked: int | None, waste: Cards, on_foundations: int) -> None:
        draw = self._number("draw", asked or 3, 1, 3)
        if draw not in (1, 3) or asked not in (None, draw):
            raise LineError(self._line("draw")[0], f"draw must be {asked or '1 or 3'}, not {draw}")
        lows = {"pass": 1, "fan": min(len(waste), 1), "foundation high": on_foundations}
        for label, usual in usual_counters(draw, waste, on_foundations).items():
            high = min(len(waste), 3) if label == "fan" else int(self._most[COUNTERS[label]])
            low = lows.get(label, 0)
            self._fields[COUNTERS[label]][...] = self._number(label, usual, low, high)

    def _limit_passes(self, passes: int) -> None:
        """Under a known limit, either of the two lines on passes gives the other."""
        typed_pass = self._number("pass", usual=1, low=1, high=passes)
        left = self._number("passes left", usual=passes - typed_pass, low=0, high=passes - 1)
        begun = passes - left
        self._fields["passes_left"][...] = left
        self._fields["passes_begun"][...] = self._number("pass", usual=begun, low=begun, high=begun)
