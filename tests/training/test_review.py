"""What moves are worth, the review of games, and advice for a real table."""

import json
import random

import numpy as np
import pytest

from helpers import episode_of, made, shuffled, typed, wander, with_unseen_exchanged
from kabale_agents import move_values
from kabale_agents.core.decisions import decisions
from kabale_agents.core.playing import play_game
from kabale_env import Position, Positions, action_name, parse_action, write_episodes
from kabale_training import analyse, benchmark

QUICK = {"budget": 8192}
BURIES_AN_ACE = """foundations: AH
1: 4C
2: ?? 7S
3: ?? ?? 8C
4: ?? ?? ?? 6C
5: ?? ?? ?? ?? 6H
6: ?? ?? ?? ?? ?? 4D
7: ?? ?? ?? ?? ?? ?? 6D
"""
LAST_CARDS = "draw: 1; passes left: 0; foundations: KC KD KH 9S; 1: JS; 2: KS; waste: QS TS; hand:"


@pytest.mark.parametrize(
    ("game", "options"),
    [("klondike", {}), ("kabale", {}), ("klondike", {"passes": 3, "reward": "vegas"})],
)
@pytest.mark.parametrize("steps", [0, 5, 40])
def test_values_depend_on_the_observation_and_the_seed_alone(game, options, steps):
    position, actions = wander(game, 3, steps, **options)
    twin = Position(game, with_unseen_exchanged(position, random.Random(0)), **options)
    for action in actions:
        twin.step(action)
    values = move_values(game, position.observation, **QUICK, **options)
    assert values == move_values(game, twin.observation, **QUICK, **options)
    assert list(values.values()) == sorted(values.values(), reverse=True)
    low, high = (-52, 208) if options else (0, 1)
    assert all(low <= value <= high for value in values.values())
    if not steps:
        assert values != move_values(game, position.observation, seed=1, **QUICK, **options)


def test_the_moves_are_those_that_the_adapter_offers():
    offered = []
    agent = made(lambda observation, mask: offered.append(mask.nonzero()[0]), "KlondikeDraw3")
    for seed in range(5):
        position = Position("klondike", shuffled(seed))
        play_game(agent, position, 0)
        values = move_values("klondike", position.observation, **QUICK)
        assert sorted(values) == offered[-1].tolist()


def test_a_sure_win_and_a_sure_loss_have_exact_values():
    position = typed("klondike", LAST_CARDS, reward="vegas")
    up = parse_action("klondike", "TS→foundation")
    assert move_values("klondike", position.observation)[up] == 1
    assert move_values("klondike", position.observation, reward="vegas")[up] == 208
    with pytest.raises(ValueError, match="budget"):
        move_values("klondike", position.observation, budget=0)


DEAD_END = (
    "draw: 3; passes left: 0; pass: 3; foundations: 3C AH; 1: 3S 2H; 2: ?? 9D 8C 7H 6C 5D 4S 3D;"
    "3: JS; 4: ?? ?? QH JC TD 9C 8H; 5: ?? ?? ?? ?? 6H; 6: 2D; 7: ?? ?? ?? ?? ?? ?? QS; hand:;"
    "waste: JD 2S 4C 9H 6D TS TH QD KC 7S 6S KD 4D 4H TC 9S QC"
)


def test_advice_promises_no_more_than_a_dead_end_pays(kabale, folder):
    (folder / "p.txt").write_text(DEAD_END.replace(";", "\n"))
    kabale("advise VegasDraw3 p.txt --json a.json")
    moves = json.loads((folder / "a.json").read_text())["moves"]
    assert {move["name"]: move["value"] for move in moves}["2H→foundation"] == pytest.approx(-27)


def test_a_decision_is_judged_where_the_turning_towards_it_began():
    episode = episode_of("greedy", "klondike", shuffled(2))
    positions = list(episode.replay())
    found = list(decisions(episode, positions))
    steps = [step for step, action in enumerate(episode.actions) if action != 156]
    assert found == list(zip((8, *np.add(steps, 1)[:-1]), steps, strict=True))


@pytest.fixture(scope="module")
def reviewed():
    games = benchmark("klondike", "greedy", games=8, seed=3, jobs=0, episodes=True).episodes()
    return games, analyse(games, review=True, seconds=0.02, jobs=0)


def test_a_review_lists_mistakes_worst_first_and_its_totals_add_up(reviewed):
    games, losses = reviewed
    record = losses.as_dict()
    for game, result in zip(games, record["results"], strict=True):
        costs = [mistake["cost"] for mistake in result["mistakes"]]
        assert costs == sorted(costs, reverse=True)
        assert result["given_away"] == pytest.approx(sum(costs) + result["stopping_cost"])
        for mistake in result["mistakes"]:
            assert game.actions[mistake["step"]] == mistake["action"] != mistake["better"]
    totals = record["agents"][0]["review"]
    assert totals["given_away"] == pytest.approx(sum(totals["given_away_by_kind"].values()))
    assert totals["given_away"] > 0.1
    assert "lost to luck" in str(losses)


@pytest.mark.slow
def test_a_mistake_is_real_when_another_agent_plays_on(reviewed):
    gains, agent = [], made("ppo", "klondike", stock="direct")
    for game, result in zip(reviewed[0], reviewed[1].as_dict()["results"], strict=True):
        for worst in result["mistakes"][:1]:
            position = list(game.replay())[worst["decided_at"]]
            wins = []
            for action in (worst["better"], worst["action"]):
                many = Positions.sample("klondike", position.observation, 40, 0, stock="direct")
                many.step(np.full(40, action))
                wins.append(
                    np.mean(
                        [one.won or (not one.end and play_game(agent, one, 0).won) for one in many]
                    )
                )
            gains.append(wins[0] - wins[1])
    assert len(gains) >= 4
    assert np.mean(gains) > 0.1


def test_giving_up_a_good_game_is_charged_in_money(kabale, folder):
    episode = episode_of(
        lambda *_: None, "klondike", shuffled(5), "x" * 30, passes=3, reward="vegas"
    )
    other = episode_of(
        "heuristic", "klondike", shuffled(5), "y" + "x" * 30, passes=3, reward="vegas"
    )
    write_episodes("e.jsonl", [episode, other])
    shown = kabale("analyse e.jsonl --review --seconds 0.02 --jobs 0 --json a.json").out
    result = json.loads((folder / "a.json").read_text())["results"][0]
    assert (result["mistakes"], result["result"]) == ([], -52)
    assert result["stopping_cost"] == result["given_away"] > 10
    start = episode.last_position().observation
    worth = max(move_values("VegasDraw3", start, seed=1).values())
    # All that the deal fell short of a sure win.
    assert result["luck"] == pytest.approx(208 - worth)
    assert "in money" in shown
    assert "agent 2: yx" in shown


@pytest.mark.parametrize(
    ("waste", "unseen", "is_free"), [("QH AC", 21, False), ("QH 2S AC", 20, True), ("", 23, True)]
)
def test_a_look_through_the_hand_is_called_free_only_where_it_is(
    kabale, folder, waste, unseen, is_free
):
    (folder / "p.txt").write_text(f"{BURIES_AN_ACE}waste: {waste}\nhand: {'?? ' * unseen}")
    shown = kabale("advise klondike p.txt --json a.json").out
    moves = json.loads((folder / "a.json").read_text())["moves"]
    assert ("costs nothing" in shown) == is_free
    values = {move["name"]: move["value"] for move in moves}
    if is_free:
        assert moves[0]["name"] == "turn"
    else:  # played out, the two win equally often
        assert values["AC→foundation"] == pytest.approx(moves[0]["value"], abs=0.02)
    assert ("look through the hand" in shown) == (not is_free)


def test_advice_is_in_chances_or_in_money_and_allows_a_forgotten_waste(kabale, folder):
    lines = "draw: 1; passes left: 0; foundations: KC KD KH 8S; 1: KS; waste: ?? ?? ?? 9S; hand:"
    (folder / "p.txt").write_text(lines.replace(";", "\n"))
    assert "chance  move" in kabale("advise klondike p.txt --json a.json").out
    record = json.loads((folder / "a.json").read_text())
    values = {move["name"]: move["value"] for move in record["moves"]}
    # In whichever order the three lie, cards can be taken back to make room for them.
    assert values["9S→foundation"] == values[action_name("klondike", record["action"])] == 1
    assert "money  move" in kabale("advise klondike p.txt --option reward=vegas --json a.json").out
    assert json.loads((folder / "a.json").read_text())["moves"][0]["value"] == 208
