"""Luck averages zero, and taking it out of a score narrows the interval without moving it."""

import random
from dataclasses import replace

import numpy as np
import pytest

from helpers import any_legal, episode_of, shuffled, wander
from kabale_agents.afterstates.luck import LuckMeter
from kabale_env import Position
from kabale_training import benchmark
from kabale_training.analysis.luck import luck_of
from kabale_training.results.adjust import adjusted, luck_factors
from reference import NAMES

VEGAS = {"passes": 3, "reward": "vegas"}


def before_a_card_shows(game, seed, **options):
    """A position of random play, its actions so far, and a move that turns a face-down card up."""
    while True:
        position = Position(game, shuffled(seed), **options)
        rng, actions = random.Random(seed), []
        while not position.end:
            action = any_legal(position.mask, rng)
            after = position.copy()
            after.step(action)
            if after.face_down < position.face_down and actions:
                return position, actions, action
            position = after
            actions.append(action)
        seed += 100


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("klondike", {}),
        ("klondike", {"draw": 1, "memory": False}),
        ("klondike", VEGAS),
        ("kabale", {}),
        ("kabale", {"passes": 3}),
    ],
)
def test_the_luck_of_all_the_cards_that_could_show_adds_up_to_zero(game, options):
    position, actions, action = before_a_card_shows(game, 1, **options)
    after = position.copy()
    after.step(action)
    [shown] = [n for n in range(52) if (after.states["seen"] ^ position.states["seen"])[0] >> n & 1]
    piles = position.table(reveal=True).piles
    in_piles = {card for pile in piles for card in pile}
    unseen = [n for n in range(52) if not position.states["seen"][0] >> n & 1]
    # Where a look through the hand is free, its cards count as part of the deal.
    could_show = [card for card in unseen if card in in_piles or "passes" in options]
    meter, luck = LuckMeter(game, position.options), []
    for card in could_show:
        swap = {NAMES[card]: NAMES[shown], NAMES[shown]: NAMES[card]}
        deal = " ".join(swap.get(name, name) for name in position.deal.split())
        twin = Position(game, deal, **options)
        for earlier in actions:
            twin.step(earlier)
        luck.append(meter.card_luck(twin, action))
    assert np.ptp(luck) > 0
    assert sum(luck) == pytest.approx(0, abs=1e-9)


def test_the_luck_of_a_packet_averages_zero():
    meter = LuckMeter("klondike", Position("klondike", shuffled(0), **VEGAS).options)
    observation = wander("klondike", 2, 0, **VEGAS)[0].observation
    twins = [Position.sample("klondike", observation, seed, **VEGAS) for seed in range(150)]
    luck = np.array([meter.card_luck(twin, twin.game.turn) for twin in twins])
    assert luck.std() > 1
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))


def test_looking_through_the_hand_is_no_luck_and_changes_no_value():
    position = Position("klondike", shuffled(4))
    meter = LuckMeter("klondike", position.options)
    start = meter.value(position)
    for _ in range(8):
        assert meter.card_luck(position, position.game.turn) == 0
        position.step(position.game.turn)
    assert meter.value(position) == pytest.approx(start)


def test_with_open_cards_only_the_deal_is_luck_and_a_failed_game_keeps_the_luck_it_had():
    played = episode_of("greedy", "klondike", shuffled(2), open_cards=True)
    failed = replace(played, actions=[], end="error", won=False)
    assert len(played.actions) > 20
    assert luck_of([played]) == luck_of([failed]) != 0


def test_a_player_that_saw_hidden_cards_is_refused():
    played = episode_of("greedy", "klondike", shuffled(2), "peeker")
    for episode in (replace(played, knows="all"), replace(played, marks=["undo"])):
        with pytest.raises(ValueError, match="peeker, which saw hidden cards"):
            luck_of([episode])


@pytest.mark.parametrize(("task", "least_gain"), [("KabaleDraw3", 4), ("VegasDraw3", 2)])
def test_luck_explains_most_of_a_strong_agents_results(task, least_gain):
    scored = benchmark(task, "td", games=60, seed="validation", jobs=0, episodes=True)
    results = scored["td"].returns if task.startswith("Vegas") else scored["td"].won
    luck = luck_of(scored.episodes())
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))
    assert results.var() > least_gain * (results - luck).var()
    assert luck_of(scored.episodes()[7:8]) == luck[7]


def test_each_games_factor_is_fitted_to_the_other_games():
    rng = np.random.default_rng(0)
    luck = rng.normal(size=12)
    results = 0.5 * luck + rng.normal(scale=0.3, size=12)
    slopes = [np.polyfit(np.delete(luck, n), np.delete(results, n), 1)[0] for n in range(12)]
    np.testing.assert_allclose(luck_factors(results, luck), slopes)
    assert not luck_factors(results, np.zeros(12)).any()
    assert not luck_factors(results[:2], luck[:2]).any()


@pytest.mark.parametrize("skill", [1.0, 0.3, 0.05])
def test_the_interval_of_50_games_covers_the_true_score(skill):
    """The cards set a game's chance, of which the agent makes `skill`."""
    rng = np.random.default_rng(1)
    estimates, plain = [], []
    for _ in range(400):
        chances = rng.beta(0.1, 0.1, (1, 50))
        won = rng.random((1, 50)) < skill * chances
        estimates.append(adjusted(won, chances - 0.5, None, (0, 1)))
        plain.append(won.mean())
    means = np.array([estimate.mean for estimate in estimates])
    covers = [low <= skill / 2 <= high for _, (low, high) in estimates]
    assert np.mean(covers) >= 0.92
    assert abs(means.mean() - skill / 2) < 3 * means.std() / 20
    assert means.var() < (0.3 if skill == 1 else 1.05) * np.var(plain)


def test_the_adjusted_difference_is_that_of_the_adjusted_scores():
    rng = np.random.default_rng(2)
    chances = rng.beta(0.2, 0.2, (2, 1, 300))
    ours, theirs = ((rng.random((1, 300)) < chance, chance - 0.5) for chance in chances)
    gap = adjusted(*ours, None, (0, 1)).mean - adjusted(*theirs, None, (0, 1)).mean
    assert adjusted(*ours, theirs, (-1, 1)).mean == pytest.approx(gap)
