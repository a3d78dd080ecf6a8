"""The parts of the search player."""

import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import read_results, shuffled, wander
from kabale_agents import solve
from kabale_agents.games import toolkit_of
from kabale_agents.puzzle.nodes import pose
from kabale_agents.search import SearchAgent
from kabale_agents.search.first_pass import play_first_pass
from kabale_agents.search.judge import Tally, judge_plans
from kabale_agents.search.plans import Plan, find_plans
from kabale_agents.search.race import race
from kabale_env import Position, Positions
from kabale_env.engine.cards import ALL_CARDS
from kabale_env.jit import kernel, records


@kernel
def play_through(states, puzzles, nodes):
    pose(puzzles[0], nodes[0], states[0], ALL_CARDS)
    play_first_pass(puzzles[0], nodes[0], states[0])


def after_first_pass(position, states):
    toolkit = toolkit_of(position.game)
    nodes = records(toolkit.node)
    play_through(states, records(toolkit.puzzle), nodes)
    return nodes[0]


@pytest.mark.parametrize(("game", "draw"), [("klondike", 3), ("kabale", 1)])
def test_the_first_pass_goes_once_through_the_hand_and_plays_from_it(game, draw):
    played = 0
    for seed in range(30):
        position = Position(game, shuffled(seed), draw=draw, passes=3)
        node, size = after_first_pass(position, position.states), position.states["stock_size"][0]
        assert node["passes_left"] == position.states["passes_left"][0]
        assert node["stock"] >> node["turned"] == 0
        played += size - int(node["stock"]).bit_count()
    assert played > 60


def test_the_first_pass_makes_no_room_for_cards_that_are_still_to_come():
    """What it plays from the first half of the hand, it plays whatever the second half holds."""
    differed = 0
    for seed in range(60):
        position = Position("klondike", shuffled(seed), draw=1, passes=1)
        size = int(position.states["stock_size"][0])
        half, reordered = position.states.copy(), position.states.copy()
        half["stock_size"] = size // 2
        np.random.default_rng(seed).shuffle(reordered["stock"][0, size // 2 : size])
        left = [after_first_pass(position, s)["stock"] for s in (half, position.states, reordered)]
        played_early = (1 << size // 2) - 1 & ~left[0]
        assert left[1] & played_early == left[2] & played_early == 0
        differed += left[1] != left[2]
    assert differed > 30


def first_decisions(count):
    return [
        Position("klondike", shuffled(seed), stock="direct", prune=True) for seed in range(count)
    ]


def plans_of(agent, position):
    plans, record = records(Plan, agent.most_plans), agent.game.as_records(position.observation)
    found, _ = find_plans(record, agent.planner, agent.scorer, plans, np.zeros(agent.game.actions))
    return record, plans[:found]


def lines_of(plans):
    return [plan["actions"][: plan["length"]].tolist() for plan in plans]


def test_a_plan_is_legal_and_ends_with_its_first_new_card():
    agent, lengths = SearchAgent("klondike", {"stock": "direct"}), []
    for position in first_decisions(25):
        _, plans = plans_of(agent, position)
        assert (np.diff(plans["log_chance"]) <= 1e-6).all()
        for line in lines_of(plans):
            ahead = position.copy()
            for action in line:
                assert ahead.face_down == position.face_down
                assert not ahead.step(action)[-1]["illegal"]
            assert ahead.face_down == position.face_down - 1
            lengths.append(len(line))
    assert min(lengths) == 1
    assert max(lengths) > 3


def test_there_is_a_plan_wherever_a_plain_search_turns_a_card_up():
    def turns_up(position, depth):
        for action in np.flatnonzero(position.mask[:-1]) if depth else ():
            ahead = position.copy()
            ahead.step(action)
            if ahead.face_down < position.face_down or turns_up(ahead, depth - 1):
                return True
        return False

    agent = SearchAgent("klondike", {"stock": "direct"})
    later = (wander("klondike", seed, 12, stock="direct", prune=True)[0] for seed in range(60))
    cases = [(turns_up(p, 3), len(plans_of(agent, p)[1])) for p in later if not p.end]
    assert all(count for is_possible, count in cases if is_possible)
    assert {is_possible for is_possible, _ in cases} == {True, False}


def judged(agent, record, plans, samples, **changes):
    """Each plan's mean credit, and its mean learned value."""
    tallies, products = records(Tally, len(plans)), np.zeros((len(plans), len(plans)))
    tools = agent.bench._replace(**changes), agent.scorer
    judge_plans(record, plans, tallies, products, np.uint64(1), (0, samples), 2**62, True, *tools)
    return tallies["credit"] / samples, tallies["value"] / samples


def test_the_judge_agrees_with_solving_samples_one_by_one():
    """A solved sample earns from 0.8 to 1, and a lost one nothing. Some stay undecided."""
    agent, shares = SearchAgent("kabale", {"stock": "direct"}), []
    for seed in range(15):
        position = wander("kabale", seed, 14, stock="direct", prune=True)[0]
        record, plans = plans_of(agent, position)
        if position.end or not len(plans):
            continue
        solved = []
        for sample in Positions.sample("kabale", position.observation, 150, seed, stock="direct"):
            for action in lines_of(plans)[0]:
                sample.step(action)
            solved.append(solve(sample).verdict == "winnable")
        low, high = (
            judged(agent, record, plans[:1], 1000, undecided_credit=n)[0] for n in (0.0, 1.0)
        )
        shares.append(np.mean(solved))
        assert low - 0.12 <= shares[-1] <= high / 0.8 + 0.12
    assert min(shares) == 0
    assert max(shares) > 0.4


def test_a_larger_budget_buys_more_plans_after_the_same_first_ones():
    agents = [SearchAgent("klondike", {"stock": "direct"}, n) for n in (10**6, 3 * 10**6, 10**15)]
    counts = []
    for position in first_decisions(25):
        few, more, most = (lines_of(plans_of(agent, position)[1]) for agent in agents)
        assert few == more[: len(few)]
        assert more == most[: len(more)]
        counts.append((len(few), len(more), len(most)))
    assert np.max(counts, axis=0).tolist() == [32, 96, 256]


def test_a_larger_budget_buys_more_samples_from_the_first_round_on(monkeypatch):
    agent, asked = SearchAgent("klondike", {"stock": "direct"}), []
    record, plans = plans_of(agent, first_decisions(1)[0])

    def judge(*arguments):
        asked.append(arguments[5])
        return judge_plans(*arguments)

    monkeypatch.setattr(sys.modules[race.__module__], "judge_plans", judge)
    for budget in (1_000_000, 3_000_000):
        race(record, plans[:2], np.uint64(2), budget, agent.bench, agent.scorer)
    assert [last for first, last in asked if first == 0] == [24, 72]


def test_the_race_picks_nearly_the_plan_that_judging_all_in_full_does():
    agent, regrets, of_any_plan = SearchAgent("klondike", {"stock": "direct"}), [], []
    for position in first_decisions(12):
        record, plans = plans_of(agent, position)
        if len(plans) > 2:
            credits = np.average(judged(agent, record, plans, 400), axis=0, weights=[3, 1])
            kept, merits = race(record, plans, np.uint64(2), 1_000_000, agent.bench, agent.scorer)
            assert (np.diff(merits) <= 0).all()
            regrets.append(credits.max() - credits[lines_of(plans).index(lines_of(kept)[0])])
            of_any_plan.append(credits.max() - credits.mean())
    assert np.mean(regrets) < min(0.03, np.mean(of_any_plan) / 3)


def test_search_takes_a_users_own_run_of_the_policy_moves(kabale):
    runs = Path(__file__).parent.parent / "stored/release-0.2.0"
    line = "benchmark klondike --games 2 --jobs 0 --json r.json --agent search@budget=2000"
    kabale(f"{line} --agent search@budget=2000,weights={runs}/moves --agent {runs}/moves")
    shipped, own, run = read_results("r.json")
    assert shipped["digest"] != own["digest"] == run["digest"]
    assert "policy moves" in kabale(f"{line},weights={runs}/cards", status=2).err
    assert "pass limit" in kabale(f"{line},weights={runs}/moves --passes 3", status=2).err
