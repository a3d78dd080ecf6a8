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
    table, seen = position.table(reveal=True), position.table()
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
    rest = {key: value for key, value in note.rest.items() if value is not None}
    if _replies_of(note):
        return ""
    if (scores := rest.pop("scores", None)) and not note.scores:
        rest["scores (not by action)"] = scores
    text = "\n".join(filter(None, [note.text, *(f"{key}: {part}" for key, part in rest.items())]))
    return _shortened(text)


def _replies_of(note: Note) -> list[list[str]]:
    """A language model's replies, each with what was read from it. The last is the note's text."""
    replies = note.rest.get("replies")
    if not isinstance(replies, list) or not all(isinstance(reply, dict) for reply in replies):
        return []
    return [
        [
            f"read as {reply['move']}" if "move" in reply else f"unusable: {reply.get('fault')}",
            _shortened(str(reply.get("text", note.text))),
        ]
        for reply in replies
        if len(note.rest) == 1
    ]


def _shortened(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        half, cut = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
        return f"{text[:half]}\n[{cut:,} characters left out]\n{text[-half:]}"
    return text


def _decision(position: Position, note: Note, played: int | None) -> dict[str, Any]:
    """A note with short keys, which `decision.js` names."""
    game, chosen = position.game, note.chosen
    if chosen is None:  # the first release did not store it
        is_planned = note.plans and played == game.turn
        chosen = max(note.plans, key=note.plans.__getitem__) if is_planned else played
    scores = note.move_scores(game.turn)
    lines = [
        [action, action_name(game.name, action), score, int(action in note.plans)]
        for rank, (action, score) in enumerate(scores.items())
        if rank < _MOST_SCORES or action == chosen
    ]
    decision = {
        "r": lines,
        "m": len(scores) - len(lines),
        "k": note.kind[:40],
        "p": note.follows_plan,
        "e": note.error[:500],
        "x": _text_of(note),
        "y": _replies_of(note),
    }
    value = {} if note.value is None else {"v": note.value}
    return {key: part for key, part in decision.items() if part} | value | {"c": chosen}


def game_data(index: int, episode: Recorded, loss: dict[str, Any] | None = None) -> dict[str, Any]:
    """`steps[n]` holds what changed to give position n, and the action `a` that came next."""
    game, steps, home = find_game(episode.env), [], []
    before: dict[str, Any] = {}
    for step, position in enumerate(episode.replay()):
        now = _snapshot(position)
        entry = {key: value for key, value in now.items() if before.get(key) != value}
        action = episode.actions[step] if step < len(episode.actions) else None
        if action is not None:
            entry["a"] = action
            if action != game.turn or not position.mask[action]:
                entry["t"] = position.describe(action)
            elif now["w"] == len(now["s"]):
                entry["np"] = 1  # the hand is empty, so this turn begins a new pass
        if changes := [change_in_words(c) for c in episode.changes if c["step"] == step]:
            entry["ch"] = "; ".join(changes)
        if note := episode.notes[step] if step < len(episode.notes) else None:
            entry["note"] = _decision(position, Note.read(note, position.mask), action)
        steps.append(entry)
        home.append(position.foundation)
        before = now
    return {
        "index": index,
        "game": game.name,
        "targets": game.targets,
        "rules": rules_in_words(game.name, episode.options),
        "deal": episode.deal,
        "agent": episode.agent[:200],
        "end": episode.end,
        "outcome": episode.outcome,
        "changes": [f"at step {c['step']} {change_in_words(c)}" for c in episode.changes[:5]],
        "error": episode.error[:500],
        "autoWin": len(home) > 1 and home[-1] - home[-2] > 1,
        "knowsAll": episode.knows == "all",
        "marks": [mark[:40] for mark in episode.marks[:10]],
        "analysis": loss,
        "steps": steps,
    }
