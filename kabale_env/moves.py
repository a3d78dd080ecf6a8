"""The legal moves in plain terms, for agents that are written by hand."""

import functools
from dataclasses import dataclass

import numpy as np

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import rank_of
from kabale_env.games import find_game
from kabale_env.games.table import PileKind, Spot, Table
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
    mask = np.asarray(mask)
    if mask.shape != (found.actions,):
        raise ValueError(f"a {found.name} mask has the shape ({found.actions},), not {mask.shape}")
    data, table = found.table_reader.read(observation)
    piles = data[found.fields["pile"]]
    heights = data[found.fields["height"]]

    moves = []
    for action in mask.nonzero()[0].tolist():
        if action == found.turn:
            moves.append(_turn(action))
            continue
        card = action // found.targets
        target = found.destination(table, action)
        if piles[card]:
            pile = piles[card] - 1
            under = heights[card] - 1
            hidden = table.face_down[pile]
            moved = len(table.piles[pile]) - under
            is_run_whole = under == hidden
            moves.append(_move(game, action, target, "pile", pile, hidden, is_run_whole, moved))
        else:
            source, index, _ = table.locate(card)
            moves.append(_move(game, action, target, source, index))
    return moves


# Making a `Move` takes longer than all else here. It cannot change, so it is made once and shared.


@functools.cache
def _turn(action: int) -> Move:
    return Move(action, "turn")


@functools.lru_cache(maxsize=32_768)
def _move(
    game: str,
    action: int,
    target: Spot,
    source: PileKind,
    source_index: int,
    hidden_under: int = 0,
    is_run_whole: bool = False,  # it takes all the face-up cards of a pile
    cards_moved: int = 1,
) -> Move:
    found = find_game(game)
    card = action // found.targets
    return Move(
        action=action,
        name=found.action_name(action),
        card=CARD_NAMES[card],
        rank=rank_of(card) + 1,
        source=source,
        source_index=source_index,
        target=target.kind,
        target_index=target.number,
        turns_up=is_run_whole and hidden_under > 0,
        hidden_under=hidden_under,
        empties_pile=is_run_whole and hidden_under == 0,
        cards_moved=cards_moved,
    )
