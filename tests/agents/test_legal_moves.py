"""What a hand-written agent reads from its observation."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import GAMES, any_legal, games_with_options, shuffled
from kabale_env import Position, legal_moves, table_of
from kabale_env.engine.card_names import CARD_NAMES


@given(games_with_options(), st.sampled_from(["float32", "int8"]), st.integers(0, 999))
@settings(max_examples=40)
def test_the_table_and_the_moves_of_an_observation_are_those_of_its_position(rules, dtype, seed):
    game, options = rules
    position, rng = Position(game, shuffled(seed), dtype=dtype, **options), random.Random(seed)
    for _ in range(40):
        table, read = position.table(), table_of(game, position.observation)
        assert vars(read) == vars(table) | {"balance": None, "is_direct": False}
        moves = legal_moves(game, position.observation, position.mask)
        assert [move.action for move in moves] == np.flatnonzero(position.mask).tolist()
        for move in filter(lambda move: move.card, moves):
            source, index, height = table.locate(CARD_NAMES.index(move.card))
            assert (move.source, move.source_index) == (source, index)
            hidden = table.face_down[index] if source == "pile" else 0
            assert (move.hidden_under, move.turns_up) == (hidden, 0 < hidden == height)
            assert move.empties_pile == (source == "pile" and height == 0)
            assert move.cards_moved == (len(table.piles[index]) - height if source == "pile" else 1)
        position.step(any_legal(position.mask, rng))


def test_an_observation_that_is_overwritten_in_place_is_read_anew():
    observation = Position("kabale", shuffled(0)).observation
    first = table_of("kabale", observation)
    observation[:] = Position("kabale", shuffled(1)).observation
    assert table_of("kabale", observation) == Position("kabale", shuffled(1)).table() != first


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda numbers: numbers / 52, "did a wrapper scale it"),
        (lambda numbers: numbers + 256, "did a wrapper scale it"),
        (lambda numbers: numbers.astype(int) + 256, "did a wrapper scale it"),
        (lambda numbers: numbers * np.nan, "not nan: did a wrapper scale it"),
        (lambda numbers: numbers * 2, "no game of .* gives this observation"),
        (lambda numbers: numbers[1:], "but this has the shape"),
        (lambda numbers: np.stack([numbers, numbers]), "expected one observation"),
    ],
)
def test_a_changed_observation_is_refused(game, change, cause):
    position = Position(game, shuffled(0))
    table = table_of(game, position.observation)
    assert table_of(game, position.observation.tolist()) == table
    assert table_of(game, -(0 - position.observation)) == table  # with negative zeros
    with pytest.raises(ValueError, match=cause):
        table_of(game, change(position.observation))
    with pytest.raises(ValueError, match=cause):
        legal_moves(game, change(position.observation), position.mask)
