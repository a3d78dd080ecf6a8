"""The legal moves in plain terms, for agents that are written by hand."""

from dataclasses import dataclass

import numpy as np

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import rank_of
from kabale_env.games import action_name, find_game
from kabale_env.games.game import Game
from kabale_env.games.table import PileKind, Table
from kabale_env.jit import Array


@dataclass(frozen=True)
class Move:
    """One legal action. A `pile` is a column or a stack, and a `foundation` also a Kabale row.

    Attributes:
        action: What an agent returns to make this move.
        name: Such as `9H→TS`, or `turn`.
        card: Such as `9H`. None for turning the hand.
        rank: From 1 for the ace to 13 for the king. 0 for turning.
        source: `hand`, `waste`, `pile` or `foundation`. Turning goes from `hand` to `waste`.
        source_index: Which pile or foundation, from 0. Otherwise 0.
        target: `pile`, `foundation` or `waste`.
        target_index: Which pile or foundation, from 0. Otherwise 0.
        turns_up: Whether the move turns a face-down card up.
        hidden_under: How many face-down cards lie in the pile that the card leaves.
        empties_pile: Whether it leaves that pile empty.
        cards_moved: The card and those that lie on it. 0 for turning.
    """

    action: int
    name: str
    card: str | None = None
    rank: int = 0
    source: PileKind = "hand"
    source_index: int = 0
    target: PileKind = "waste"
    target_index: int = 0
    turns_up: bool = False
    hidden_under: int = 0
    empties_pile: bool = False
    cards_moved: int = 0


def table_of(game: str, observation: Array) -> Table:
    """The cards of an observation `(size,)`, pile by pile."""
    return find_game(game).table_of(observation)


def legal_moves(game: str, observation: Array, mask: Array) -> list[Move]:
    """A `Move` for each legal action, given an observation `(size,)` and its mask `(actions,)`."""
    found = find_game(game)
    if np.shape(mask) != (found.actions,):
        raise ValueError(
            f"a {found.name} mask has the shape ({found.actions},), not {np.shape(mask)}"
        )
    table = found.table_of(observation)
    return [_move(found, table, action) for action in np.flatnonzero(mask).tolist()]


def _move(game: Game, table: Table, action: int) -> Move:
    name = action_name(game.name, action)
    if action == game.turn:
        return Move(action, name)
    card, target = action // game.targets, game.destination(table, action)
    source, index, height = table.locate(card)
    from_pile = source == "pile"
    hidden = table.face_down[index] if from_pile else 0
    return Move(
        action=action,
        name=name,
        card=CARD_NAMES[card],
        rank=rank_of(card) + 1,
        source=source,
        source_index=index,
        target=target.kind,
        target_index=target.number,
        turns_up=hidden > 0 and height == hidden,
        hidden_under=hidden,
        empties_pile=from_pile and height == 0,
        cards_moved=len(table.piles[index]) - height if from_pile else 1,
    )
