"""What the player knows counts in advice and in the values of moves, and only a proof is a loss."""

import json

import pytest

from helpers import made, shuffled, typed
from kabale_agents import best_lines, move_values, solve
from kabale_agents.core.playing import play_game
from kabale_agents.solver import solve_within
from kabale_env import Position, parse_action, to_text

# The seven of spades covers both red eights and a lower spade, so it can never move.
BURIED = (
    "1: 3D; 2: ?? QH; 3: ?? ?? AC; 4: <8H> <4S> <8D> 7S; 5: ?? ?? ?? ?? JC;"
    "6: ?? ?? ?? ?? ?? 2S; 7: ?? ?? ?? ?? ?? ?? KD;"
    "hand: AD 5H 9C TD 6C 2H JH 4D KS 3C 9H QC 5S 7D TS 6H AH 8C 2D JD 4H KC 3S 9S"
)
# It can be won, but the solver needs more moves for that than a decision of td gives it.
LONG_WIN = (
    "draw: 1; passes left: 2; base: AD; row 1: AD 2D 3D 4D 5D 6D 7D 8D 9D TD JD QD KD;"
    "row 2: AS 2S 3S 4S 5S 9S; row 3: AC 2C 5C; row 4: AH; hand: JS 3H TH 9H 8S 4C TS QC JC 6H 9C "
    "KS 7H 4H 6S TC 2H QH 6C 5H 3C KH QS 7S 8H 7C 8C KC JH"
)
# The best move, the ten of hearts onto the jack, is still there after a turn.
CAN_WAIT = (
    "draw: 3; passes left: 2; 1: KD QC JH TS; 3: ?? KH QS JD TC 9H 8C 7D 6S 5D 4C 3D 2C; 4: ?? TH;"
    "5: ?? ?? 8D 7S 6H; 6: ?? ?? ?? ?? JC; 7: ?? ?? ?? 5H; hand:;"
    "waste: AH 8S 9C 6C AS KC 5S 2S 7H 4D 2H QD 2D 4S QH 3H 3C KS 3S"
)


@pytest.fixture
def advise(kabale, folder):
    def advice(position, *flags):
        (folder / "p.txt").write_text(to_text(position.game.name, position.observation))
        shown = kabale(f"advise {position.game.name} p.txt --json a.json", *flags).out
        record = json.loads((folder / "a.json").read_text("utf-8"))
        return shown, record, [move["value"] for move in record["moves"]]

    return advice


def test_typed_face_down_cards_that_bar_a_win_make_the_game_lost(advise):
    position = typed("klondike", BURIED)
    shown, record, values = advise(position)
    assert "This game is lost" in shown
    assert (record["lost"], set(values)) == (True, {0})
    assert set(move_values("klondike", position.observation).values()) == {0}

    blind = typed("klondike", BURIED.replace("<8H> <4S> <8D>", "?? ?? ??"))
    shown, record, values = advise(blind)
    assert "lost" not in shown
    assert (record["lost"], max(values) > 0.1) == (False, True)


@pytest.mark.parametrize(
    ("covered", "is_deadlocked"),
    [("<8H> <4S> <8D>", True), ("<8H> <4S> <QS>", False), ("<8H> <4C> <8D>", False)],
)
def test_the_solver_sees_at_once_a_card_that_can_never_move(covered, is_deadlocked):
    position = typed("klondike", BURIED.replace("<8H> <4S> <8D>", covered))
    assert (solve_within(position, 1).verdict == "unwinnable") == is_deadlocked


@pytest.mark.parametrize("game", ["klondike", "kabale"])
def test_with_every_card_typed_the_advice_is_the_solvers_verdict(advise, game):
    positions = [Position(game, shuffled(seed), open_cards=True) for seed in range(25)]
    verdicts = {solve_within(position, 100_000).verdict: position for position in positions}
    shown, record, values = advise(verdicts["unwinnable"])
    assert "This game is lost" in shown
    assert (record["lost"], any(values)) == (True, False)

    position = verdicts["winnable"]
    _, record, values = advise(position)
    assert (record["lost"], values[0]) == (False, 1)
    for move, value in move_values(game, position.observation).items():
        after = Position(game, position.deal, stock="direct")
        after.step(move)
        assert value == (solve(after).verdict == "winnable")


def test_a_solver_that_ran_out_of_moves_has_not_proved_a_loss(advise):
    position = typed("kabale", LONG_WIN)
    options = position.options.as_dict()
    assert solve_within(position, 12_000).verdict == "unknown"
    shown, _, values = advise(position)
    assert (values[0], "100%" in shown) == (1, True)
    assert max(move_values("kabale", position.observation).values()) == 1
    assert play_game(made("search", "kabale", **options), position, 0).won
    assert 0 < max(move_values("kabale", position.observation, budget=1).values()) < 1
    assert best_lines("kabale", position.observation).values[0, 0] > 0


def test_a_move_is_not_charged_for_what_it_only_puts_off():
    values = move_values("klondike", typed("klondike", CAN_WAIT).observation, reward="vegas")
    now, later = (values[parse_action("klondike", move)] for move in ("TH→JC", "turn"))
    assert later == pytest.approx(now, abs=1.5)


def test_on_the_last_pass_the_values_agree_with_the_choice_of_search():
    options = {"draw": 1, "passes": 1, "reward": "vegas"}
    agent = made("search", "klondike", **options)
    shortfalls = []
    for seed in range(3):
        position = Position("klondike", shuffled(seed), **options)
        agent.reset(0)
        while not position.end and position.table().hand:
            action = agent.act(position.observation, position.mask)
            values = move_values("klondike", position.observation, **options)
            if len(values) > 1 and action in values:
                shortfalls.append(max(values.values()) - values[action])
            position.step(action)
    assert len(shortfalls) > 20
    assert max(shortfalls) < 4  # the least that the review calls a mistake
