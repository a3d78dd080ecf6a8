"""A decision is the unit of the analysis, the review and the chat datasets."""

import json
import re

import numpy as np
import pytest

from helpers import shuffled
from kabale_agents import seen_at
from kabale_agents.core.decisions import decisions
from kabale_env import Position, action_name, read_episodes, to_text
from kabale_env.text import read_reply
from kabale_training import analyse, benchmark


def made_from(position, action):
    """The turns that it needs and its words, in the game as it is scored."""
    position, turns = position.copy(), 0
    while not position.mask[action]:
        assert turns < 40
        assert not position.options.passes
        position.step(position.game.turn)
        turns += 1
    words = position.describe(action).replace("turn the hand", "turn the hand once")
    times = {0: "", 1: "turn the hand once, then "}.get(
        turns, f"turn the hand {turns} times, then "
    )
    return times + words


@pytest.mark.parametrize("task", ["KlondikeDraw3", "KabaleDraw3", "VegasDraw3"])
@pytest.mark.slow
def test_both_moves_can_be_made_from_the_position_of_the_decision(task):
    games = benchmark(task, "random", games=8, seed=2, jobs=0, episodes=True).episodes()
    losses = analyse(games, review=True, seconds=0.1, jobs=0).as_dict()["results"]
    found = 0
    for game, loss in zip(games, losses, strict=True):
        positions = list(game.replay())
        losing = [loss | {"words": loss["played_words"]}] if "action" in loss else []
        for move in losing + loss["mistakes"]:
            position, turn = positions[move["decided_at"]], positions[0].game.turn
            *turns, action = game.actions[move["decided_at"] : move["step"] + 1]
            assert (set(turns) <= {turn}, action) == (True, move["action"])
            assert move["words"] == made_from(position, action)
            assert move["better_words"] == made_from(position, move["better"])
            assert position.options.passes or turn not in (action, move["better"])
            found += 1
        for mistake in loss["mistakes"]:
            assert mistake["cost"] == pytest.approx(mistake["better_value"] - mistake["value"])
    assert found >= 5


@pytest.mark.parametrize("name", ["KlondikeDraw3", "KabaleDraw3", "VegasDraw3", "klondike"])
@pytest.mark.slow
def test_one_call_gives_what_the_agent_saw(name, folder):
    shown, rng = [], np.random.default_rng(0)

    def agent(observation, mask):
        shown.append((observation.copy(), mask.copy()))
        return rng.choice(np.flatnonzero(mask))

    benchmark(name, agent, deals=[shuffled(3)], jobs=0, episodes="e.jsonl")
    [game] = read_episodes("e.jsonl")
    spans = list(decisions(game, list(game.replay())))
    if not game.adapter:
        spans = [(step, step) for step in range(len(game.actions))]
    assert len(spans) == len(shown) > 3
    for span, seen in list(zip(spans, shown, strict=True))[:25]:
        for index in span:
            np.testing.assert_equal(seen_at(game, index), seen)


def test_the_adapters_stops_are_told_apart_from_resigning(folder):
    agents = {"stopped": "heuristic", "quits": lambda observation, mask: None}
    results = benchmark("KlondikeDraw3", agents, games=10, jobs=0, episodes=True)
    stopped, quits = results.as_dict()["results"]
    assert (stopped["stopped"], quits["stopped"]) == (stopped["endings"]["gave up"], 0)
    assert re.search(r"adapter +agent .*\n.* gave up +gave up", str(results))
    outcomes = {game.outcome for game in results.episodes()}
    assert {"gave up: resigned", "gave up: no move left"} <= outcomes


def test_advice_says_that_an_agent_gave_no_move(kabale, folder):
    (folder / "quits.py").write_text("def play(observation, mask):\n    return None\n")
    (folder / "p.txt").write_text(
        to_text("klondike", Position("klondike", shuffled(0)).observation)
    )
    shown = kabale("advise klondike p.txt --agent quits:play").out
    assert "gave no move: it gave up" in shown
    assert "lost" not in shown


@pytest.mark.parametrize("task", ["KlondikeDraw3", "KabaleDraw3", "VegasDraw1"])
def test_chats_hold_the_agents_moves_where_it_had_a_choice(kabale, folder, task):
    kabale(f"dataset {task} --agent td --games 3 --jobs 0 --chat c.jsonl")
    lines = [json.loads(line) for line in (folder / "c.jsonl").read_text("utf-8").splitlines()]
    assert len(lines) > 10
    for line in lines:
        question, reply = line.pop("messages")
        assert (line, question["role"], reply["role"]) == ({}, "user", "assistant")
        moves = question["content"].partition("Legal moves: ")[2].partition("\n")[0].split(", ")
        assert len(moves) > 1
        assert action_name(task, read_reply(task, reply["content"], range(157)).action) in moves


def test_chats_never_hold_test_deals_or_the_solvers_knowledge(kabale, folder):
    kabale("deals kabale --games 2 --out d.txt")
    line = "dataset KabaleDraw3 --chat c.jsonl"
    assert "test deals" in kabale(f"{line} --deals d.txt", status=2).err
    assert "no solver" in kabale(f"{line} --agent solver", status=2).err
    assert "not for learning" in kabale(f"{line} --seed validation", status=2).err
    assert not (folder / "c.jsonl").exists()


def test_dataset_says_when_the_solvers_time_limit_has_no_use(kabale, folder):
    line = "dataset KabaleDraw3 --games 1 --jobs 0 --chat c.jsonl"
    assert "--seconds changes nothing" in kabale(f"{line} --seconds 5").err
    assert "--seconds" not in kabale(line).err


def test_one_command_shows_an_agent_on_a_deal_and_render_picks_wins(kabale, folder):
    games = benchmark("KabaleDraw3", "heuristic", games=30, jobs=0, episodes="e.jsonl").episodes()
    won = next(number for number, game in enumerate(games) if game.won)
    kabale(f"render KabaleDraw3 --agent heuristic --index {won} --out played.txt")
    kabale("render e.jsonl --only won --out picked.txt")
    assert (folder / "played.txt").read_text("utf-8") == (folder / "picked.txt").read_text("utf-8")
    kabale("render KabaleDraw3 --agent random --seed 4 --steps 0:2 --out a.gif")
    assert "--step must" in kabale("render e.jsonl --step 999 --out a.html", status=2).err
    assert "no game 29" in kabale("render e.jsonl --only lost --index 29 --out a.txt", status=2).err
    assert "need --agent" in kabale("render e.jsonl --seed 1 --out a.txt", status=2).err


def test_render_plays_the_game_that_benchmark_played(kabale, folder):
    benchmark("KlondikeDraw3", "random", games=8, jobs=0, episodes="e.jsonl")
    kabale("render e.jsonl --index 7 --out scored.txt")
    kabale("render KlondikeDraw3 --agent random --index 7 --out played.txt")
    assert (folder / "played.txt").read_bytes() == (folder / "scored.txt").read_bytes()
