"""Advice for a real game, in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent
from kabale_agents.core.playing import agent_seed, next_action
from kabale_env.games import action_name
from kabale_env.notes import Note
from kabale_env.position import Position

_LONGEST_LINE = 12  # card moves


@dataclass(frozen=True)
class Suggestion:
    action: int
    name: str
    words: str
    turns: int  # of the hand, before it
    score: float | None


@dataclass(frozen=True)
class Advice:
    action: int | None  # the very next one, which may be a turn; None if there is no good one
    moves: list[Suggestion]  # best first
    line: list[str]  # how the best move goes on, up to the next unseen card


def advise(agent: BatchAgent, position: Position) -> Advice:
    """`position` may hold made-up unseen cards: the advice stops where one of them would show."""
    agent.reset(agent_seed(0))
    if position.end or (action := next_action(agent, position)) == GIVE_UP:
        return Advice(None, [], [])
    note = agent.notes()[0] or Note()
    scores = note.move_scores(position.game.turn)
    ranked = dict.fromkeys([action if note.chosen is None else note.chosen, *scores])
    moves = [_suggestion(position, move, scores.get(move)) for move in ranked]
    line = list(in_words(position, _line(agent, position.copy(), action)))
    return Advice(action, list(filter(None, moves)), line[:_LONGEST_LINE])


def _suggestion(position: Position, action: int, score: float | None) -> Suggestion | None:
    ahead, turn = position.copy(), position.game.turn
    turns = 0
    while not ahead.mask[action]:
        if ahead.end or not ahead.mask[turn]:
            return None
        ahead.step(turn)
        turns += 1
    [words] = in_words(position, [*[turn] * turns, action])
    return Suggestion(action, action_name(position.game.name, action), words, turns, score)


def _line(agent: BatchAgent, position: Position, action: int) -> Iterator[int]:
    seen = position.states["seen"].copy()
    while action != GIVE_UP:
        yield action
        face_down = position.face_down
        position.step(action)
        is_new = not np.array_equal(seen, position.states["seen"])
        if position.end or is_new or position.face_down < face_down:
            return
        action = next_action(agent, position)


def in_words(position: Position, actions: Iterable[int]) -> Iterator[str]:
    """A sentence for each move of a card, with the turns of the hand that come before it."""
    position, turns = position.copy(), 0
    for action in actions:
        if action == position.game.turn:
            turns += 1
        else:
            yield (f"{_turning(turns)}, then " if turns else "") + position.describe(action)
            turns = 0
        position.step(action)
    if turns:
        yield _turning(turns)


def _turning(turns: int) -> str:
    return f"turn the hand {f'{turns} times' if turns > 1 else 'once'}"
