"""What Gymnasium asks of an environment."""

import copy
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from helpers import GAMES, any_legal, env_id, make, python, shuffled
from kabale_env import Position, planes
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.shuffle import BENCHMARK, PLAY, VALIDATION

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "options", [{}, {"stock": "direct", "prune": True}, {"passes": 1}], ids=str
)
def test_check_env(game, options):
    check_env(make(game, **options).unwrapped)


def sfc64_shuffle(stream, seed, index):
    """The documented shuffle, on NumPy's own SFC64."""
    generator = np.random.SFC64()
    words = np.array([stream, seed, index, 1], np.uint64)
    generator.state = generator.state | {"state": {"state": words}}
    generator.random_raw(18)
    cards = list(range(52))
    for last in range(51, 0, -1):
        other = (int(generator.random_raw()) >> 32) * (last + 1) >> 32
        cards[last], cards[other] = cards[other], cards[last]
    return deal_line(cards)


def test_a_seed_gives_its_deal_for_good():
    env = make("klondike").unwrapped
    env.reset(seed=0)
    assert env.position.deal == (
        "8D 9D 5D 4H 2S AD KS QC TD 6H 5C JC AC 2D AH QD 9C TH 7C TS QS 6C 4C KD 4D 3S "
        "7H AS 5S KH 8H 7D 4S JS QH JH 3D 5H 3C JD TC 9H 9S 2C 8C 6D KC 8S 2H 7S 3H 6S"
    )
    for seed in (1, 2**63 + 5, np.uint64(2**64 - 1), np.int32(7)):
        for index in range(3):
            env.reset(seed=None if index else seed)
            assert env.position.deal == sfc64_shuffle(PLAY, int(seed), index)


def test_the_three_streams_are_separate():
    deals = [seeded_deals(stream, 0, 0, 2000) for stream in (PLAY, VALIDATION, BENCHMARK)]
    assert len(np.unique(np.vstack(deals), axis=0)) == 6000
    assert deal_line(deals[2][9]) == sfc64_shuffle(2, 0, 9)


def test_deals_are_drawn_from_a_given_list():
    lines = [shuffled(seed) for seed in range(3)]
    env = make("kabale", deals=lines).unwrapped
    env.reset(seed=1)
    assert {(env.reset(), env.position.deal)[1] for _ in range(40)} == set(lines)


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("klondike", {"draw": 2}, "draw"),
        ("klondike", {"draw": True}, "draw"),
        ("klondike", {"passes": 128}, "passes"),
        ("klondike", {"stall_limit": 0}, "stall_limit"),
        ("klondike", {"prune": "yes"}, "prune"),
        ("klondike", {"stock": "direct", "passes": 3}, "unlimited"),
        ("klondike", {"colour": 1}, "colour"),
        ("klondike", {"deals": []}, "empty"),
        ("klondike", {"deals": [shuffled(0), "AC 2C"]}, r"deals\[1\].*52 cards, not 2"),
        ("kabale", {"reward": "vegas"}, "reward"),
        ("kabale", {"auto_win": False}, "auto_win"),
    ],
)
def test_a_bad_option_is_named(game, options, cause):
    for maker in (gym.make, gym.make_vec):
        with pytest.raises(ValueError, match=cause):
            maker(env_id(game), **options)


@pytest.mark.parametrize(
    "action", [-1, 157, 2**70, 1.0, "3", None, True, np.array([1, 2])], ids=repr
)
def test_an_action_outside_the_space_raises(action):
    env = make("klondike").unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="0 to 156"):
        env.step(action)


def test_a_bad_deal_leaves_the_game_alone():
    env = make("klondike").unwrapped
    observation, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match="doubled: AC; missing: KS"):
        env.reset(options={"deal": shuffled(0).replace("KS", "AC")})
    np.testing.assert_equal(env.position.observation, observation)


def test_illegal_raise_leaves_the_game_alone():
    env = make("klondike", illegal="raise").unwrapped
    observation, info = env.reset(seed=0)
    with pytest.raises(ValueError, match="illegal action"):
        env.step(info["action_mask"].argmin())
    np.testing.assert_equal(env.position.observation, observation)


def test_masks_come_in_both_types_and_are_the_callers():
    env = make("klondike")
    observation, info = env.reset(seed=0)
    mask = env.get_wrapper_attr("action_masks")()
    assert (mask.dtype, info["action_mask"].dtype) == (bool, np.int8)
    assert mask[env.action_space.sample(info["action_mask"])]
    mask[:] = info["action_mask"][:] = observation[:] = 0
    assert not env.step(156)[-1]["illegal"]
    assert not observation.any()


def play_on(env, seed):
    rng = random.Random(seed)
    return [env.step(any_legal(env.unwrapped.action_masks(), rng)) for _ in range(30)]


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_like_the_original(game, clone):
    env = make(game)
    env.reset(seed=3)
    play_on(env, 0)
    twin = clone(env)
    assert data_equivalence(play_on(env, 1), play_on(twin, 1), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


def test_a_snapshot_can_be_restored_twice():
    env = make("klondike").unwrapped
    first = env.reset(seed=3)
    snapshot, steps = env.snapshot(), play_on(env, 0)
    for _ in range(2):
        assert data_equivalence(env.restore(snapshot), first, exact=True)
        assert data_equivalence(play_on(env, 0), steps, exact=True)
    with pytest.raises(ValueError, match="kabale"):
        env.restore(Position("kabale", shuffled(0)))


def test_planes_are_views_of_one_observation_or_many():
    observations, _ = gym.make_vec(env_id("klondike"), 5, dtype="int8").reset(seed=0)
    assert planes("klondike", observations)["pile"].shape == (5, 52)
    assert np.shares_memory(planes("klondike", observations[0])["top"], observations)
    with pytest.raises(ValueError, match="read-only"):  # a copy would swallow the change
        planes("klondike", observations.astype(np.float32))["top"][0] = 1
    with pytest.raises(ValueError, match="kabale observation"):
        planes("kabale", observations)


def test_episode_statistics_can_be_recorded():
    env = gym.wrappers.RecordEpisodeStatistics(make("kabale", stall_limit=2))
    env.reset(seed=0)
    env.step(52)
    assert env.step(52)[-1]["episode"]["l"] == 2


def test_a_forked_vector_env_works_after_threads_ran():
    threaded = gym.make_vec(env_id("klondike"), 4, threads=2)
    threaded.reset(seed=0)
    expected = threaded.step(np.full(4, 156))[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python and JAX warn of any fork beside threads
        forked = gym.make_vec(env_id("klondike"), 4, "async")
    forked.reset(seed=0)
    np.testing.assert_equal(forked.step(np.full(4, 156))[0], expected)
    forked.close()


def test_playing_imports_neither_torch_nor_pillow():
    code = f"""
import sys, gymnasium, kabale_agents
env = gymnasium.make("{env_id("klondike")}", render_mode="rgb_array")
observation, info = env.reset(seed=0)
kabale_agents.load_agent("ppo", "klondike").act(observation, info["action_mask"])
print({{"torch", "PIL"}} & set(sys.modules))
"""
    assert python(code).stdout == "set()\n"


@pytest.mark.parametrize("call", [lambda env: env.step(156), lambda env: env.render()])
def test_stepping_and_rendering_need_a_reset(call):
    with pytest.raises(gym.error.ResetNeeded):
        call(make("klondike", render_mode="ansi"))
