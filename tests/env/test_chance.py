"""`chances` and `step(shows=…)`, held to what plain sampling and plain stepping give."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import (
    GAMES,
    any_legal,
    games_with_options,
    make,
    wander,
    with_unseen_exchanged,
)
from kabale_env import Position, Positions, planes

assert_equal = np.testing.assert_equal
seeds = st.integers(0, 10**6)
VEGAS = {"reward": "vegas", "prune": True}
SETUPS = [
    ("klondike", {"draw": 3, "passes": 3, **VEGAS}),
    ("klondike", {"draw": 1, "passes": 1, **VEGAS}),
    ("klondike", {"stock": "direct"}),
    ("klondike", {"memory": False}),
    ("kabale", {"draw": 1, "memory": False}),
    ("kabale", {"draw": 3}),
]


def places(game, observations):
    """A number for each card's place, which is 0 where the observation does not give it."""
    seen = {name: plane.astype(int) for name, plane in planes(game, observations).items()}
    return (
        10_000 * seen["foundation"]
        + 1000 * seen["pile"]
        + 50 * seen["height"]
        + seen["stock_place"]
    )


def new_cards(game, before, after):
    """The topmost card that each observation in `after` places and `before` does not, or -1."""
    is_new = (places(game, before) == 0) & (places(game, after) > 0)
    topmost = (is_new * places(game, after)).argmax(axis=-1)
    return np.where(is_new.any(axis=-1), topmost, -1)


def fits(counts, expected):
    """Pearson's statistic is within five standard deviations of its mean."""
    freedom = counts.size - 1
    return ((counts - expected) ** 2 / expected).sum() <= freedom + 5 * np.sqrt(2 * freedom)


def events(game, options):
    """A position and an action for each way in which some random games turn up a card."""
    found = {}
    for seed in range(8):
        position, rng = wander(game, seed, 0, **options)[0], random.Random(seed)
        while not position.end:
            action, before = any_legal(position.mask, rng), position.copy()
            after = position.step(action)[0]
            if new_cards(game, before.observation, after) >= 0:
                is_turn = action == position.game.turn
                from_pile = position.face_down < before.face_down
                found.setdefault((is_turn, from_pile), (before, action))
    assert len(found) == 1 + (options.get("stock") != "direct") + ("memory" in options)
    return found.values()


@given(games_with_options(), seeds)
@settings(max_examples=40)
def test_chances_depend_on_the_observation_alone_and_say_what_shows(setup, seed):
    game, options = setup
    position, rng = wander(game, seed, seed % 40, **options)[0], random.Random(seed)
    for _ in range(25):
        if position.end:
            break
        before, action = position.observation, any_legal(position.mask, rng)
        chances = position.chances(action)
        samples = Positions.sample(game, before, 3, seed, **options)
        assert_equal(samples.chances([action] * 3), np.tile(chances, (3, 1)))
        card = new_cards(game, before, position.step(action)[0])
        if card >= 0:
            assert_equal(chances > 0, places(game, before) == 0)
            assert chances.sum() == pytest.approx(1)
        else:
            assert not chances.any()


@pytest.mark.parametrize(("game", "options"), SETUPS)
def test_chances_are_the_frequencies_of_plain_sampling(game, options):
    for position, action in events(game, options):
        chances = position.chances(action)
        many = Positions.sample(game, position.observation, 4000, 0, **options)
        cards = new_cards(game, position.observation, many.step(np.full(4000, action))[0])
        counts = np.bincount(cards, minlength=52)
        assert not counts[chances == 0].any()
        assert fits(counts[chances > 0], 4000 * chances[chances > 0])


@pytest.mark.parametrize(("game", "options"), SETUPS)
def test_the_other_hidden_cards_stay_uniform(game, options):
    for position, action in events(game, options):
        chosen, *others = np.flatnonzero(position.chances(action))
        many = Positions.sample(game, position.observation, 4000, 0, **options)
        after = many.step(np.full(4000, action), shows=np.full(4000, chosen))[0]
        assert_equal(new_cards(game, position.observation, after), chosen)
        where = places(game, many.open_observations)[:, others]
        numbered = np.unique(where, return_inverse=True)[1].reshape(where.shape)
        counts = np.array([np.bincount(column, minlength=len(others)) for column in numbered.T])
        assert counts.shape == (len(others), len(others))
        assert fits(counts, 4000 / len(others))


@given(games_with_options(), seeds)
@settings(max_examples=40)
def test_a_steered_game_is_the_plain_game_of_the_exchanged_deal(setup, seed):
    game, options = setup
    one, rng = wander(game, seed, 0, **options)[0], random.Random(seed)
    many, actions = Positions.of(one), []
    while not one.end and len(actions) < 50:
        actions.append(any_legal(one.mask, rng))
        chances, before = one.chances(actions[-1]), one.observation
        card = any_legal(chances, rng) if chances.any() and rng.random() < 0.8 else -1
        deal = one.deal.split()
        observation, reward, *_ = one.step(actions[-1], shows=card)
        observations, rewards, *_ = many.step(actions[-1:], shows=[card])
        assert_equal((observations[0], rewards[0]), (observation, reward))
        assert card in (-1, new_cards(game, before, observation))
        assert np.sum(np.array(deal) != one.deal.split()) in ((0,) if card == -1 else (0, 2))
    # Without memory, an exchange of forgotten cards may have made an earlier position a dead end.
    plain = Position(game, one.deal, **options)
    for action in actions:
        assert not (plain.end and options["memory"])
        plain.step(action)
    if options["memory"] or not plain.end:
        assert plain.table(reveal=True) == one.table(reveal=True) == many[0].table(reveal=True)
        assert_equal((plain.observation, plain.info), (one.observation, one.info))
        assert plain.states["seen"] == one.states["seen"]


@pytest.mark.parametrize("game", GAMES)
def test_the_true_hidden_cards_do_not_show_through(game):
    real = wander(game, 0, 0, draw=1)[0]
    twin = Position(game, with_unseen_exchanged(real, random.Random(0)), draw=1)
    turn = real.game.turn
    for _ in range(10):
        card = real.chances(turn).argmax()
        assert_equal(real.step(turn, shows=card), twin.step(turn, shows=card))


def test_a_card_that_cannot_show_raises_and_changes_nothing():
    many = Positions.of(wander("klondike", seed, 0)[0] for seed in range(2))
    before, turns = many.states.tobytes(), [156, 156]
    chances = many.chances(turns)
    possible, face_up = chances[0].argmax(), chances[1].argmin()
    for actions, shows, message in (
        (turns, [possible, face_up], "cannot show in position 1"),
        ([-1, 156], [possible, -1], "cannot show in position 0"),
        (turns, [possible, 52], "from 0 to 51, or -1, not 52"),
        (turns, [possible, -2], "from 0 to 51, or -1, not -2"),
        (turns, [possible], "2 whole numbers as shows"),
        (turns, [1.0, 2.0], "2 whole numbers as shows"),
        ([156, many.masks[1].argmin()], [possible, -1], "illegal action"),
    ):
        with pytest.raises(ValueError, match=message):
            many.step(actions, shows=shows)
        assert many.states.tobytes() == before
    one = many[1]
    for action, card in ((156, face_up), (156, 52), (156, 1.5), (one.mask.argmin(), possible)):
        with pytest.raises(ValueError, match="show"):
            one.step(action, shows=card)
        assert one.states.tobytes() == many[1].states.tobytes()


def test_nothing_shows_where_no_card_moves():
    position = wander("klondike", 0, 0, stall_limit=1)[0]
    masked = position.mask.argmin()
    assert not position.chances(masked).any()
    assert not Positions.of(position).chances([-1]).any()
    with pytest.raises(ValueError, match="illegal action"):
        Positions.of(position).chances([masked])
    position.step(156)
    assert position.end
    assert not position.chances(156).any()


def test_an_env_cannot_be_steered():
    env = make("klondike").unwrapped
    env.reset(seed=0)
    assert not hasattr(env, "chances")
    with pytest.raises(TypeError):
        env.step(156, shows=0)
