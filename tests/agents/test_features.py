"""The move features: by example, and against what the engine does when the move is made."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import GAMES, typed, wander
from kabale_agents.moves.describing import FeatureMaker
from kabale_agents.moves.features import BOTTOM, COVERING, IN_REACH, UNSEEN
from kabale_agents.moves.games import move_tools_of
from kabale_env import action_name, legal_moves
from kabale_env.jit import dtype_of


def features_of(position):
    game = position.game
    moves = FeatureMaker(game).describe(game.as_records(position.observation), position.mask[None])
    records = moves.features.reshape(-1).view(dtype_of(move_tools_of(game).features))
    return {action_name(game.name, a): r for a, r in zip(moves.actions, records, strict=True)}


def assert_features(record, **expected):
    assert {name: record[name] for name in expected} == pytest.approx(expected)


def test_klondikes_features_by_example():
    lines = "foundations: 9C 9D 9H TS; 1: QC; 3: ?? ?? JH TC; 4: ?? KD; hand: KC QS TD KS KH QH"
    moves = features_of(typed("klondike", f"{lines}; 7: ?? JD", stock="direct"))
    run, king, ten = moves["JH→QC"], moves["KD→empty"], moves["TD→foundation"]
    assert_features(run, turns_up=1, hidden_under=2 / 4, run_length=1 / 4, rank=10 / 12, is_king=0)
    assert_features(run, from_stock=0, to_foundation=0, face_down=4 / 21, foundation=37 / 26)
    assert run["twin"][COVERING] == run["parents"][BOTTOM] == 1 / 2
    assert run["children"][UNSEEN] == 0
    assert_features(king, is_king=1, turns_up=1, hidden_under=1 / 4, empty_columns=2 / 2)
    assert_features(ten, from_stock=1, stock_to_foundation=1, stock_place=2 / 6, turns_up=0)
    assert_features(ten, safe_to_foundation=1, stock_size=5 / 24, is_last_in_stock=0)
    assert ten["packet_place"].tolist() == [0, 0, 1]
    assert ten["stock_size_modulo"].tolist() == ten["waste_size_modulo"].tolist() == [0, 0, 1]


def test_kabales_features_by_example():
    hearts, spades = (" ".join(rank + suit for rank in "56789TJQKA234") for suit in "HS")
    lines = f"base: 5H; row 1: {hearts}; row 2: {spades[:-3]}; 1: ?? ?? ?? 5D; 2: ?? ?? ?? 4S;"
    lines += "3: ?? ?? ?? 6D; 4: ?? ?? ?? 7C; hand: 2C 3C 5C 8C 9C TC JC QC KC AC 4C"
    moves = features_of(typed("kabale", lines, stock="direct"))
    assert moves.keys() == {"5D→row", "4S→row", "5C→row"}
    assert_features(moves["4S→row"], opens_row=0, from_stack_to_open_row=1, hidden_under=3 / 4)
    assert moves["4S→row"]["row"].tolist() == [0, 1, 0, 0]
    assert moves["4S→row"]["openers"][IN_REACH] == 1 / 2
    # Eleven diamonds are unseen and one club, so diamonds lead by ten cards.
    assert_features(moves["5D→row"], opens_row=1, unseen_lead=10 / 2, hidden_under_suit=3 / 3)
    assert_features(moves["5C→row"], opens_row=1, unseen_lead=-10 / 2, from_stock=1, turns_up=0)
    assert moves["5C→row"]["rows_open"].tolist() == [0, 0, 1, 0]


@given(st.sampled_from(GAMES), st.sampled_from([1, 3]), st.integers(0, 999), st.integers(0, 40))
def test_features_agree_with_the_move_when_it_is_made(game, draw, seed, steps):
    position, _ = wander(game, seed, steps, stock="direct", draw=draw)
    features, table = features_of(position), position.table()
    stock = table.waste + table.hand
    for move in legal_moves(game, position.observation, position.mask):
        record = features[move.name]
        assert record["turns_hand"] == (move.card is None)
        assert record["from_stock"] == (move.card is not None and move.source in ("hand", "waste"))
        if record["from_stock"]:
            place = stock.index(move.action // position.game.targets)
            assert_features(record, stock_place=place / len(stock), turns_up=0)
            assert np.argmax(record["packet_place"]) == place % 3
            assert np.argmax(record["stock_size_modulo"]) == (len(stock) - 1) % 3
        if move.turns_up:
            assert_features(record, turns_up=1, hidden_under=move.hidden_under / 4)
            assert record["most_turn_ups"] >= 1 / 2
