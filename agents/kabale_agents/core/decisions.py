"""What an agent chose: one card's move, with the turns of the hand that lead to it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, as_numbers
from kabale_agents.core.direct import DirectMoves
from kabale_env.engine.cards import NO_CARD
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.position import Position
from kabale_env.support.checks import whole_number


class Span(NamedTuple):
    """Two indices in an episode's actions."""

    decided_at: int  # where the turns began
    step: int  # of the move itself


def look_is_needed(position: Position) -> bool:
    """Whether the adapter would begin by turning through the hand, to see all its cards."""
    table = position.table()
    return position.options.passes is None and NO_CARD in table.hand + table.waste


def decisions(episode: Episode, positions: Sequence[Position]) -> Iterator[Span]:
    """The look through the hand belongs to none. Under a pass limit each turn is one itself."""
    since, is_blind = 0, [look_is_needed(position) for position in positions]
    for step, (action, position) in enumerate(zip(episode.actions, positions, strict=False)):
        if is_blind[since] or is_blind[step] or position.options != positions[since].options:
            since = step
        if position.mask[action] and (action != position.game.turn or position.options.passes):
            yield Span(since, step)
            since = step + 1


def way_to(position: Position, action: int) -> list[int]:
    """The turns of the hand that `action` needs, and then itself. Empty if there is no way."""
    ahead, turn, way = position.copy(), position.game.turn, []
    ahead.states["stall"] = 0
    while not ahead.mask[action]:
        if ahead.end or not ahead.mask[turn]:
            return []
        ahead.step(turn)
        way.append(turn)
    return [*way, action]


def in_words(position: Position, actions: Iterable[int]) -> Iterator[str]:
    """A sentence for each move of a card, with the turns of the hand that come before it."""
    position, turns = position.copy(), 0
    for action in actions:
        if not position.mask[action]:
            continue
        if action == position.game.turn:
            turns += 1
        else:
            yield (f"{_turning(turns)}, then " if turns else "") + position.describe(action)
            turns = 0
        position.states["stall"] = 0
        position.step(action)
    if turns:
        yield _turning(turns)


def _turning(turns: int) -> str:
    return f"turn the hand {f'{turns} times' if turns > 1 else 'once'}"


def seen_at(episode: Episode, index: int) -> tuple[Array, Array]:
    """The observation and the mask that the agent was given for the action `actions[index]`.

    Behind the adapter they are those of the game with direct moves, and are the same for all of a
    decision's actions, from its `decided_at` to its `step`.
    """
    index, settings = whole_number("index", index, 0, len(episode.actions)), episode.adapter
    # Episodes of version 0.3 do not name the adapter, but it left its mark in their notes.
    if settings is None and not any("chosen" in note for note in episode.notes if note):
        position = next(islice(episode.replay(), index, None))
        return position.observation, position.mask
    if not (views := views_behind_adapter(episode, **settings or {})):
        raise ValueError("the adapter never asked the agent for a move in this game")
    return views[max((at for at in views if at <= index), default=min(views))][:2]


def views_behind_adapter(episode: Episode, **settings: Any) -> dict[int, tuple[Array, Array, int]]:
    """By `decided_at`: the observation and the mask that the adapter shows, and the move."""
    recorded = _Recorded(episode.env, episode.options)
    adapter = DirectMoves(recorded, episode.options, **settings)
    views: dict[int, tuple[Array, Array, int]] = {}
    for step, position in enumerate(episode.replay()):
        passed_over = None if position.options.passes else position.game.turn
        recorded.move = next((a for a in episode.actions[step:] if a != passed_over), GIVE_UP)
        recorded.view = None
        if not position.end:
            adapter.act(position.observation, position.mask)
        views |= {step: recorded.view} if recorded.view else {}
    return views


class _Recorded(BatchAgent):
    move: int
    view: tuple[Array, Array, int] | None

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        self.view = as_numbers(observations)[0].astype(self.options.dtype), masks[0] != 0, self.move
        return np.array([self.move])
