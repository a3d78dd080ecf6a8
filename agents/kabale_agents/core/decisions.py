"""What an agent chose: one card's move, with the turns of the hand that lead to it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, as_numbers
from kabale_agents.core.direct import DirectMoves
from kabale_env.engine.cards import NO_CARD
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.position import Position
from kabale_env.support.checks import whole_number


class Decision(NamedTuple):
    """Two indices in an episode's actions."""

    decided_at: int  # where the turns began
    step: int  # of the move itself


class View(NamedTuple):
    """What the adapter showed its agent at one decision, and the move that it got back."""

    observation: Array
    mask: Array
    move: int


def look_is_needed(position: Position) -> bool:
    """Whether the adapter would begin by turning through the hand, to see all its cards."""
    table = position.table()
    return position.options.passes is None and NO_CARD in table.hand + table.waste


def decisions(episode: Episode, positions: Sequence[Position]) -> Iterator[Decision]:
    """The look through the hand belongs to none. Under a pass limit each turn is one itself."""
    is_blind = [look_is_needed(position) for position in positions]
    since = 0
    for step, action in enumerate(episode.actions):
        position = positions[step]
        if is_blind[since] or is_blind[step] or position.options != positions[since].options:
            since = step
        is_free_turn = action == position.game.turn and position.options.passes is None
        if position.mask[action] and not is_free_turn:
            yield Decision(since, step)
            since = step + 1


def way_to(position: Position, action: int) -> list[int]:
    """The turns of the hand that `action` needs, and then itself. Empty if there is no way."""
    ahead = position.copy()
    ahead.states["stall"] = 0
    turn = position.game.turn
    way = []
    while not ahead.mask[action]:
        if ahead.end or not ahead.mask[turn]:
            return []
        ahead.step_uncounted(turn)
        way.append(turn)
    return [*way, action]


def in_words(position: Position, actions: Iterable[int]) -> Iterator[str]:
    """A sentence for each move of a card, with the turns of the hand that come before it."""
    position = position.copy()
    turns = 0
    for action in actions:
        if not position.mask[action]:
            continue
        if action == position.game.turn:
            turns += 1
        else:
            move = position.describe(action)
            yield f"{_turning(turns)}, then {move}" if turns else move
            turns = 0
        position.states["stall"] = 0
        position.step_uncounted(action)
    if turns:
        yield _turning(turns)


def _turning(turns: int) -> str:
    return "turn the hand once" if turns == 1 else f"turn the hand {turns} times"


def seen_at(episode: Episode, index: int) -> tuple[Array, Array]:
    """The observation and the mask that the agent was given for the action `actions[index]`.

    Behind the adapter they are those of the game with direct moves, and are the same for all of a
    decision's actions, from its `decided_at` to its `step`.
    """
    index = whole_number("index", index, 0, len(episode.actions))
    views = recorded_views(episode)
    if views is None:
        position = next(islice(episode.replay(), index, None))
        return position.observation, position.mask
    if not views:
        raise ValueError("the adapter never asked the agent for a move in this game")
    decided_at = max((step for step in views if step <= index), default=min(views))
    return views[decided_at].observation, views[decided_at].mask


def recorded_views(episode: Episode) -> dict[int, View] | None:
    """What the episode's own adapter showed, by `decided_at`. None if it played without one."""
    # Episodes of version 0.3 do not name the adapter, but it left its mark in their notes.
    has_adapters_notes = any("chosen" in note for note in episode.notes if note)
    if episode.adapter is None and not has_adapters_notes:
        return None
    return views_behind_adapter(episode, **(episode.adapter or {}))


def views_behind_adapter(episode: Episode, **settings: Any) -> dict[int, View]:
    """What an adapter with these settings would have shown, by `decided_at`."""
    # The game is already played, so the adapter need not fear the episode's own stall limit.
    options = episode.options | {"stall_limit": BYTE_MAX}
    recorded = _Recorded(episode.env, options)
    adapter = DirectMoves(recorded, options, **settings)
    views: dict[int, View] = {}
    for step, position in enumerate(episode.replay()):
        free_turn = None if position.options.passes else position.game.turn
        later_moves = (action for action in episode.actions[step:] if action != free_turn)
        recorded.move = next(later_moves, GIVE_UP)
        recorded.view = None
        if not position.end:
            adapter.act(position.observation, position.mask)
        if recorded.view:
            views[step] = recorded.view
    return views


class _Recorded(BatchAgent):
    """Answers with `move`, and keeps what it was shown."""

    move: int
    view: View | None

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        observation = as_numbers(observations)[0].astype(self.options.dtype)
        self.view = View(observation, masks[0] != 0, self.move)
        return np.array([self.move])
