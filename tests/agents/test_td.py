"""Afterstates, their features, and the agent that plays by their value."""

import functools
import itertools
import random

import numpy as np
import pytest

from helpers import batch_of, made, shuffled, typed, wander, with_unseen_exchanged
from kabale_agents import best_lines, solve
from kabale_agents.afterstates import features as afterstate
from kabale_agents.afterstates.lines import MOST_AFTERSTATES, Line, rank
from kabale_agents.games.kabale.orders import MOST_TRIES, chance_of_order, clear_stock
from kabale_agents.games.kabale.puzzle import ROW_ORDERS, KabaleNode, KabalePuzzle
from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    TURN_HAND,
    key_of,
    list_moves,
    make_move,
    set_up,
    take_untried,
)
from kabale_env import Position, action_name, planes
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.shuffle import PLAY
from kabale_env.jit import kernel, records
from reference import NAMES

DIRECT = {"stock": "direct"}
RULES = [
    ("klondike", DIRECT),
    ("klondike", DIRECT | {"draw": 1}),
    ("klondike", {"passes": 3, "reward": "vegas"}),
    ("klondike", {"draw": 1, "passes": 1, "reward": "vegas"}),
    ("kabale", DIRECT),
    ("kabale", {"passes": 3}),
]
all_rules = pytest.mark.parametrize(("game", "options"), RULES, ids=str)


@functools.cache
def _space(game, options):
    return made("td", game, **dict(options)).agent.spaces[0]


def choices_in(position):
    """All lines from the true position, best first, and the workspace that listed them."""
    space = _space(position.game.name, tuple(position.options.as_dict().items()))
    lines = records(Line, MOST_AFTERSTATES + 1)[None]
    rank([space], np.arange(1), position.states.copy(), lines)
    return lines[0][lines[0]["value"] > -np.inf], space


def actions_of(line):
    return line["actions"][: line["length"]].tolist()


def decisions(game, options, games):
    """The positions in which td decides, each with the actions that led there."""
    for seed in range(games):
        position, actions = Position(game, shuffled(seed), **options), []
        while not position.end and position.face_down > 1:
            yield position.copy(), list(actions)
            line = choices_in(position)[0][0]
            for action in actions_of(line):
                position.step(action)
                actions.append(action)
            if line["is_final"]:
                break


@all_rules
def test_a_line_is_legal_and_ends_with_its_first_new_card(game, options):
    lengths = []
    for position, _ in decisions(game, options, 4):
        lines, seen = choices_in(position)[0], position.states["seen"][0]
        assert (np.diff(lines["value"]) <= 0).all()
        for line in lines[:6]:
            ahead = position.copy()
            for action in actions_of(line):
                assert ahead.states["seen"][0] == seen
                assert not ahead.step(action)[-1]["illegal"]
            if line["is_final"]:
                assert line["values"].tolist() == [ahead.won, ahead.foundation / 52]
            elif ahead.states["seen"][0] == seen:
                rows = [sum(map(bool, p.table().foundations)) for p in (position, ahead)]
                assert (game, rows[1]) == ("kabale", rows[0] + 1)
            lengths.append(line["length"])
    assert max(lengths) > 3


@all_rules
def test_exchanging_unseen_cards_changes_no_choice(game, options):
    """The trainer asks on the true position, and not on one rebuilt from the observation."""
    for number, (position, actions) in enumerate(decisions(game, options, 3)):
        twin = Position(game, with_unseen_exchanged(position, random.Random(number)), **options)
        for action in actions:
            twin.step(action)
        ours, theirs = choices_in(position)[0], choices_in(twin)[0]
        assert ours["values"].tolist() == theirs["values"].tolist()
        assert [*map(actions_of, ours)] == [*map(actions_of, theirs)]


@kernel
def _expand(puzzles, nodes, keys):
    """The children of `nodes[0]` after it, and the keys of all."""
    puzzle, count = puzzles[0], 1
    keys[0] = key_of(puzzle, nodes[0])
    list_moves(puzzle, nodes[0])
    while nodes[0].to_foundation | nodes[0].to_column:
        move = take_untried(puzzle, nodes[0])
        nodes[count] = nodes[0]
        make_move(puzzle, nodes[count], move)
        nodes[count].move, keys[count] = move, key_of(puzzle, nodes[count])
        count += 1
    return count


def walk(puzzles, start, stops, most):
    """A plain search: every `(key, passes left)` that it meets, with its node. None if too many."""
    nodes, keys, met, waiting = start.repeat(64), np.zeros(64, np.int64), {}, [start]
    while waiting and len(met) < most:
        nodes[0] = waiting.pop()
        for index in range(_expand(puzzles, nodes, keys)):
            if (key := (int(keys[index]), int(nodes["passes_left"][index]))) not in met:
                met[key] = node = nodes[index].copy()
                waiting += [node] * (index > 0 and not stops(node))
    return None if waiting else met


@all_rules
@pytest.mark.slow
def test_an_afterstate_is_kept_or_can_be_reached_from_a_kept_one(game, options):
    dropped = 0
    for position, _ in decisions(game, options, 12):
        lines, space = choices_in(position)
        root, committing = space.nodes[0], int(space.puzzles["committing"][0])

        def ends_line(node, root=root, committing=committing):
            commits = node["move"] != NO_MOVE and committing >> int(node["move"] % 64) & 1
            return node["face_down"] < root["face_down"] or commits

        def turns_up_again(node, kept):
            return node["face_down"] < kept["face_down"]

        kept = space.nodes[space.choices["node"][lines["choice"][~lines["is_final"]]]]
        everything = walk(space.puzzles, root, ends_line, 100)
        later = [
            walk(space.puzzles, node, functools.partial(turns_up_again, kept=node), 300)
            for node in kept[kept["move"] != TURN_HAND]
        ]
        if everything is None or None in later or len(kept) == MOST_AFTERSTATES:
            continue
        afterstates = [key for key, node in everything.items() if ends_line(node)]
        for key, passes in afterstates:
            assert any(k == key and left >= passes for k, left in itertools.chain(*later))
        dropped += len(afterstates) - len(later)
    assert dropped > 3


@pytest.mark.parametrize("game", ["klondike", "kabale"])
def test_there_is_an_afterstate_wherever_the_engine_turns_a_card_up(game):
    def turns_up(position, depth):
        for action in np.flatnonzero(position.mask[:-1]) if depth else ():
            ahead = position.copy()
            ahead.step(action)
            if ahead.face_down < position.face_down or turns_up(ahead, depth - 1):
                return True
        return False

    later = (wander(game, seed, 9, **DIRECT)[0] for seed in range(60))
    cases = [(turns_up(p, 2), not choices_in(p)[0][0]["is_final"]) for p in later if not p.end]
    assert all(found for is_possible, found in cases if is_possible)
    assert {is_possible for is_possible, _ in cases} == {True, False}


EXAMPLE = (
    "foundations: 9C 9D 9H 9S; 1: QH; 2: ?? TC; 3: ?? ?? QC; 4: KD;hand: JD JH TD JS KH QS JC KS TH"
)


def test_the_features_of_a_worked_example():
    """The unseen cards are TS, QD and KC. TC is forced up, and QC could then go onto KD."""
    position = typed("klondike", EXAMPLE, **DIRECT)
    lines, space = choices_in(position)
    assert [[action_name("klondike", a) for a in actions_of(line)] for line in lines] == [
        ["TC→foundation"]
    ]
    prospects, features = space.prospects[0], space.features[0]
    status = dict(zip(NAMES, prospects["status"].tolist(), strict=True))
    assert (status["TC"], status["QD"]) == (afterstate.HOME, afterstate.UNSEEN)
    assert (status["KD"], status["QH"]) == (afterstate.LOOSE, afterstate.BOTTOM)
    assert (status["QC"], status["TD"]) == (afterstate.FREED, afterstate.IN_REACH)
    assert status["JH"] == afterstate.SOON_IN_REACH
    found = space.descriptions[0]
    on = found["numbers"][: found["size"]].tolist()
    assert features["blank"][2, 1] in on  # two stay face down; the blank lies on nothing
    assert features["piles_of_depth"][0, 2] in on  # the blank and QH
    assert features["piles_of_depth"][2, 1] in on
    assert features["kings"][3, 2, 1] in on
    assert features["stock_and_waste"][9, 0] in on
    assert features["foundations_of_colour"][10 * 11 // 2 + 9] in on  # TC and 9S
    assert not set(features["stage_and_waste"].flat) & set(on)


@kernel
def _judge_order(states, puzzles, nodes, order):
    state = states[0]
    set_up(puzzles[0], nodes[0], state, state.seen)
    return chance_of_order(puzzles[0], nodes[0], 0, order), clear_stock(puzzles[0], nodes[0], order)


def judged_orders(position):
    first, arrays = position.states["row_suit"][0, 0], (records(KabalePuzzle), records(KabaleNode))
    orders = ROW_ORDERS[ROW_ORDERS[:, 0] == first]
    return [(order.tolist(), *_judge_order(position.states, *arrays, order)) for order in orders]


def waits_for(card, other, order, base_rank):
    is_above = order.index(other // 13) <= order.index(card // 13)
    return card != other and is_above and other % 13 in (base_rank, card % 13)


def test_the_chance_of_an_order_is_the_product_over_the_unseen_cards():
    for seed in range(3):
        position = Position("kabale", shuffled(seed), **DIRECT)
        stacks, base_rank = position.table(reveal=True).piles, position.states["base_rank"][0]
        unseen = [card for stack in stacks for card in stack[:-1]]
        for order, chance, _ in judged_orders(position):
            expected = 1
            for card in unseen:
                waiting = {c for c in range(52) if waits_for(c, card, order, base_rank)}
                others = [other for other in unseen if other != card]
                expected *= np.mean(
                    [
                        np.mean([waiting.isdisjoint((stack[-1], *above)) for above in piles])
                        for stack in stacks
                        for piles in (itertools.combinations(others, n) for n in range(3))
                    ]
                )
            assert chance == pytest.approx(expected)


def test_clearing_the_stock_agrees_with_a_plain_search():
    @functools.cache
    def can_clear(order, base_rank, stock, waste):
        def is_blocked(card):
            def awaited(card):
                return [c for c in range(52) if waits_for(card, c, list(order), base_rank)]

            return any(other in stock for other in awaited(card))

        ends = {*range(3, len(stock), 3), *range(waste, len(stock), 3), len(stock)} - {0}
        return not stock or any(
            can_clear(order, base_rank, stock[: end - 1] + stock[end:], end - 1)
            for end in sorted(ends, reverse=True)
            if not is_blocked(stock[end - 1])
        )

    verdicts = []
    for seed in range(25):
        position = Position("kabale", shuffled(seed), **DIRECT)
        hand, base_rank = position.table().hand, int(position.states["base_rank"][0])
        judged = judged_orders(position)
        for order, _, (left, tries) in judged:
            if tries < MOST_TRIES:
                assert can_clear(tuple(order), base_rank, hand, 0) == (left == 0)
                verdicts.append(left == 0)
        if all(left and tries < MOST_TRIES for *_, (left, tries) in judged):
            assert solve(position).verdict == "unwinnable"
    assert min(verdicts.count(True), verdicts.count(False)) > 8


@pytest.mark.parametrize(("game", "options"), [RULES[0], RULES[2], RULES[4]], ids=str)
def test_a_pruned_env_costs_it_next_to_nothing(game, options):
    deals = seeded_deals(PLAY, 0, 0, 60)
    free, pruned = (batch_of("td", game, deals, **options, prune=p) for p in (False, True))
    same = [one.foundation == other.foundation for one, other in zip(free, pruned, strict=True)]
    assert np.mean(same) > 0.9


def test_with_every_card_known_it_plays_the_solvers_line():
    deals = [shuffled(seed) for seed in range(20)]
    cards = np.array([[NAMES.index(name) for name in deal.split()] for deal in deals], np.int8)
    wins = [game.won for game in batch_of("td", "kabale", cards, open_cards=True)]
    assert wins == [solve("kabale", deal).verdict == "winnable" for deal in deals]


def test_for_money_it_lists_a_long_line_that_saves_a_pass():
    """A listing of the usual 200 positions reaches 7S→8H only by using up the last pass."""
    text = """passes left: 1; pass: 2; foundations: AC 4H 2S
        1: TC; 2: KH QC; 3: ?? 7C 6H 5C 4D 3C 2D; 4: KS QD JC TD; 5: 9H
        6: ?? ?? ?? 7H; 7: ?? ?? ?? ?? ?? ?? 7S
        waste: 9C 5H 6C; hand: 4S 4C 6D TS 9S JH 7D 8H 5S QH 2C JD JS 3D 6S AD"""
    position = typed("klondike", text, reward="vegas", prune=True)
    for action in best_lines("VegasDraw3", position.observation).actions[0, 0]:
        position.step(action)
    assert position.face_down == 9
    assert planes("klondike", position.observation)["passes_left"] == 1
