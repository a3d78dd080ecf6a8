"""From an observation to text."""

import numpy as np

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import NO_CARD
from kabale_env.games import action_name, find_game
from kabale_env.games.table import Cards
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.text.counters import COUNTERS, usual_counters

_HOW_TO_READ = (
    "Piles and the waste are listed from bottom to top, and the hand in the order of turning. "
    "?? is an unknown card, and T is the ten."
)
_TURNING = (
    "The move turn deals the next {draw} of the hand onto the waste, of which the top card can be "
    "played. An empty hand is refilled from the waste, {passes}."
)
_DIRECT = (
    "Any card that turning the hand in {draw}s would bring to the top of the waste is played "
    "directly, so there is no need to turn."
)


def _names(cards: Cards, face_down: int = 0) -> list[str]:
    return [
        "??"
        if card == NO_CARD
        else ("<{}>" if height < face_down else "{}").format(CARD_NAMES[card])
        for height, card in enumerate(cards)
    ]


def to_text(game: str, observation: Array) -> str:
    """All that one observation `(size,)` holds, as lines such as `3: ?? ?? 9S`."""
    found = find_game(game)
    table = found.table_of(observation)
    fields = found.planes(observation)
    counts = {label: int(fields[name]) for label, name in COUNTERS.items()}
    usual = usual_counters(counts["draw"], table.waste, sum(map(len, table.foundations)))
    counters = {label: [str(count)] for label, count in counts.items() if count != usual[label]}
    lines = {"draw": [str(counts["draw"])]}
    if "passes left" in counters:
        lines["passes left"] = counters["passes left"]
    lines |= {label: _names(cards) for label, cards in found.notation.write(table).items()}
    for number, pile in enumerate(zip(table.piles, table.face_down, strict=True), 1):
        lines[str(number)] = _names(*pile)
    lines |= {"waste": _names(table.waste), "hand": _names(table.hand), **counters}
    return "".join(" ".join([f"{label}:", *words]) + "\n" for label, words in lines.items())


def prompt_for(game: str, observation: Array, mask: Array, options: Options) -> str:
    """The rules in brief, the position, and the legal moves."""
    passes = "without limit" if options.passes is None else "while there are passes left"
    hand = (_DIRECT if options.stock == "direct" else _TURNING).format(
        draw=options.draw, passes=passes
    )
    moves = ", ".join(action_name(game, action) for action in np.flatnonzero(mask).tolist())
    rules = f"{find_game(game).notation.rules} {hand} {_HOW_TO_READ}"
    return f"{rules}\n\n{to_text(game, observation)}\nLegal moves: {moves}"


def question_for(game: str, observation: Array, mask: Array, options: Options) -> dict[str, str]:
    """The chat message that asks a language model for its move."""
    ask = 'Choose one of the legal moves. End your reply with "Move:" and that move.'
    return {"role": "user", "content": f"{prompt_for(game, observation, mask, options)}\n\n{ask}"}
