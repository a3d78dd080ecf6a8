"""Expectimax, and the search player."""

import numpy as np
import pytest

from helpers import made, shuffled, wander
from kabale_agents.afterstates.expectimax import play_on_each_card
from kabale_agents.afterstates.rollouts import mean_share
from kabale_env import Position, parse_action
from kabale_env.engine.card_names import deal_line
from kabale_env.text import typed_position

DIRECT = {"stock": "direct"}
NO_ACTIONS = np.empty(0, np.uint8)


def search_in(position):
    return made("search", position.game.name, **position.options.as_dict()).agent.expectimax


@pytest.mark.parametrize(
    ("game", "options"), [("klondike", DIRECT), ("klondike", {"passes": 3}), ("kabale", DIRECT)]
)
def test_each_unseen_card_lies_in_each_unseen_place_once(game, options):
    position = wander(game, 0, 4, **options)[0]
    outcomes, seen = position.states.repeat(52), int(position.states["seen"][0])
    play_on_each_card(position.states, NO_ACTIONS, outcomes)
    unseen, places = [card for card in range(52) if not seen >> card & 1], []
    for number in range(len(unseen)):
        outcome = Position.from_states(game, position.options, outcomes[[number]])
        np.testing.assert_array_equal(outcome.observation, position.observation)
        table = outcome.table(reveal=True)
        assert outcomes["stock_cards"][number] == sum(
            1 << card for card in table.hand + table.waste
        )
        places.append([c for pile in (*table.piles, table.hand) for c in pile if c in unseen])
    assert all(sorted(cards) == unseen for cards in (*places, *zip(*places, strict=True)))


@pytest.mark.parametrize("game", ["klondike", "kabale"])
def test_one_card_ahead_is_the_mean_over_every_card_that_could_turn_up(game):
    checked = 0
    for seed in range(6):
        position = Position(game, shuffled(seed), **DIRECT)
        search, deal = search_in(position), position.states["deal"][0].tolist()
        [line] = search.lines_from(position.states, 1)[0]
        actions, after = line["actions"][: line["length"]].tolist(), position.copy()
        for action in actions:
            after.step(action)
        seen = int(position.states["seen"][0])
        if after.states["seen"][0] == seen:
            continue
        shown, values = (int(after.states["seen"][0]) ^ seen).bit_length() - 1, []
        for card in (card for card in range(52) if not seen >> card & 1):
            other = Position(
                game, deal_line({card: shown, shown: card}.get(c, c) for c in deal), **DIRECT
            )
            for action in actions:
                other.step(action)
            values.append(search.lines_from(other.states, 1)["value"].item())
        assert search.value_of(position.states, line, 1) == pytest.approx(np.mean(values))
        checked += 1
    assert checked >= 2


def test_the_budget_scales_the_work_and_the_least_plays_as_td():
    positions = [Position("klondike", shuffled(seed), **DIRECT) for seed in range(12)]
    search, work = search_in(positions[0]), {}
    for budget in (1, 100_000, 1_000_000):
        for position in positions:
            search.space.work[0] = 0
            best = search.ranked(position.states, budget)[0]
            work.setdefault(budget, []).append(int(search.space.work[0]))
            if budget == 1:
                assert best["value"] == search.lines_from(position.states, 1)["value"].item()
    least, middle, most = map(sum, work.values())
    assert 2 * least < middle < most / 2
    assert max(work[100_000]) < 3 * 100_000


# The hand is 7C and 8C. No column takes a card, so only the foundations can.
LAST_PASS = """
draw: 1
passes left: 0
foundations: 5C KD KH 5S
1: KS
2: <KC> QS
3: <QC> JS
4: <JC> TS
5: <TC> 9S
6: <9C> 8S
7: 7S
waste: 6S 6C
hand: ?? ??
"""


@pytest.mark.parametrize(("line", "cards"), [(["turn"], 36), (["6C→foundation", "turn"], 52)])
def test_a_rollout_shows_that_a_turn_buries_the_sixes_for_good(line, cards):
    position = typed_position("klondike", LAST_PASS, {"reward": "vegas"})
    actions = np.array([parse_action("klondike", move) for move in line], np.uint8)
    share = mean_share(search_in(position).space, position.states.repeat(2), actions, 4)
    assert 52 * share == pytest.approx(cards)
