"""An episode as the data that the page shows. The page itself knows no rules."""

from collections.abc import Iterator
from typing import Any, Protocol

from kabale_env.engine.cards import CARDS
from kabale_env.games import action_name, find_game
from kabale_env.games.table import Cards
from kabale_env.notes import Note
from kabale_env.options import change_in_words, rules_in_words
from kabale_env.position import Position

_MOST_SCORES = 10
_LONGEST_TEXT = 4000
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"  # one per card


class Recorded(Protocol):
    """What the page shows of an `Episode`, which shows itself through this module."""

    env: str
    options: dict[str, Any]
    deal: str
    agent: str
    actions: list[int]
    end: str
    knows: str
    notes: list[dict[str, Any] | None]
    marks: list[str]
    error: str
    changes: list[dict[str, Any]]

    @property
    def outcome(self) -> str: ...

    def replay(self) -> Iterator[Position]: ...


def _spelt(cards: Cards) -> str:
    return "".join(_LETTERS[card] for card in cards)


def _snapshot(position: Position) -> dict[str, Any]:
    """Flat, with short keys, since each step stores just the entries that changed."""
    table = position.table(reveal=True)
    seen = position.table()
    known = {
        card for pile in (*seen.piles, *seen.foundations, seen.waste, seen.hand) for card in pile
    }
    return {
        **{f"p{index}": _spelt(pile) for index, pile in enumerate(table.piles)},
        **{f"d{index}": count for index, count in enumerate(table.face_down)},
        **{f"f{index}": _spelt(cards) for index, cards in enumerate(table.foundations)},
        "s": _spelt(table.waste + table.hand),
        "w": len(table.waste),
        "n": table.fan_size,
        "b": table.status,
        "u": _spelt(tuple(card for card in range(CARDS) if card not in known)),
    }


def _text_of(note: Note) -> str:
    """The note's own text, and whatever else of it the page has no place for."""
    if _replies_of(note):
        return ""
    rest = {key: value for key, value in note.rest.items() if value is not None}
    scores = rest.pop("scores", None)
    if scores and not note.scores:
        rest["scores (not by action)"] = scores
    lines = [note.text, *(f"{key}: {part}" for key, part in rest.items())]
    return _shortened("\n".join(filter(None, lines)))


def _replies_of(note: Note) -> list[list[str]]:
    """A language model's replies, each with what was read from it. The last is the note's text."""
    replies = note.rest.get("replies")
    if len(note.rest) != 1 or not isinstance(replies, list):
        return []
    if not all(isinstance(reply, dict) for reply in replies):
        return []
    return [
        [
            f"read as {reply['move']}" if "move" in reply else f"unusable: {reply.get('fault')}",
            _shortened(str(reply.get("text", note.text))),
        ]
        for reply in replies
    ]


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n[{len(text) - _LONGEST_TEXT:,} characters left out]\n{text[-half:]}"


def _decision(position: Position, note: Note, played: int | None) -> dict[str, Any]:
    """A note with short keys, which `decision.js` names."""
    game = position.game
    chosen = note.chosen
    if chosen is None:  # the first release did not store it
        is_planned = note.plans and played == game.turn
        chosen = max(note.plans, key=note.plans.__getitem__) if is_planned else played
    scores = note.move_scores(game.turn)
    lines = [
        [action, action_name(game.name, action), score, int(action in note.plans)]
        for rank, (action, score) in enumerate(scores.items())
        if rank < _MOST_SCORES or action == chosen
    ]
    optional = {
        "r": lines,
        "m": len(scores) - len(lines),
        "k": note.kind[:40],
        "p": note.follows_plan,
        "e": note.error[:500],
        "x": _text_of(note),
        "y": _replies_of(note),
    }
    decision: dict[str, Any] = {key: part for key, part in optional.items() if part}
    if note.value is not None:
        decision["v"] = note.value
    decision["c"] = chosen
    return decision


def _what_came_next(episode: Recorded, step: int, position: Position) -> dict[str, Any]:
    """The action `a`, with its words `t` unless it is a turn; a change of rules; and the note."""
    entry: dict[str, Any] = {}
    action = None
    if step < len(episode.actions):
        action = episode.actions[step]
        entry["a"] = action
        if action != position.game.turn or not position.mask[action]:
            entry["t"] = position.describe(action)
        elif not position.table().hand:
            entry["np"] = 1  # this turn begins a new pass
    if changes := [change for change in episode.changes if change["step"] == step]:
        entry["ch"] = "; ".join(map(change_in_words, changes))
    if step < len(episode.notes) and episode.notes[step]:
        entry["note"] = _decision(position, Note.read(episode.notes[step], position.mask), action)
    return entry


def game_data(
    index: int, episode: Recorded, analysis: dict[str, Any] | None = None
) -> dict[str, Any]:
    """`steps[n]` holds what changed to give position n, and what came next."""
    game = find_game(episode.env)
    positions = list(episode.replay())
    steps = []
    before: dict[str, Any] = {}
    for step, position in enumerate(positions):
        now = _snapshot(position)
        changed = {key: value for key, value in now.items() if before.get(key) != value}
        steps.append(changed | _what_came_next(episode, step, position))
        before = now
    end = positions[-1]
    return {
        "index": index,
        "game": game.name,
        "targets": game.targets,
        "rules": rules_in_words(game.name, episode.options),
        "deal": episode.deal,
        "agent": episode.agent[:200],
        "end": episode.end,
        "outcome": episode.outcome,
        "money": end.table().balance,
        "changes": [
            f"at step {change['step']} {change_in_words(change)}" for change in episode.changes[:5]
        ],
        "error": episode.error[:500],
        "autoWin": len(positions) > 1 and end.foundation - positions[-2].foundation > 1,
        "knowsAll": episode.knows == "all",
        "marks": [mark[:40] for mark in episode.marks[:10]],
        "analysis": analysis,
        "steps": steps,
    }
