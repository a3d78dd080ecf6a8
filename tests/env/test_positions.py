"""`Positions` against single positions, and the envs that take and give them."""

import copy
import itertools
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import GAMES, env_id, games_with_options, make, shuffled, wander, with_unseen_exchanged
from kabale_env import Position, Positions, planes
from kabale_env.sb3 import PatienceVecEnv
from kabale_env.wrappers import RecordEpisodes
from kabale_training import benchmark

assert_equal = np.testing.assert_equal
seeds = st.integers(0, 10**6)


def some(game="klondike", count=4, steps=12, **options):
    return Positions.of(wander(game, seed, steps, **options)[0] for seed in range(count))


def any_legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def vector(game="klondike", size=4, **arguments):
    return gym.make_vec(env_id(game), size, **arguments)


@given(games_with_options(), seeds, st.sampled_from(["int8", "float32"]), st.booleans())
@settings(max_examples=40)
def test_it_steps_as_single_positions_do(setup, seed, dtype, sampled):
    game, options = setup[0], setup[1] | {"dtype": dtype}
    singles = [wander(game, seed + n, 25 * n, **options)[0] for n in range(3)]
    many, rng = Positions.of(singles), np.random.default_rng(seed)
    if sampled:
        many = Positions.sample(game, many.observations, seed=seed, **options)
        singles = list(many)
    for _ in range(30):
        for name in ("observations", "masks", "end", "won", "foundation", "face_down"):
            expected = np.array([getattr(one, name.removesuffix("s")) for one in singles])
            np.testing.assert_array_equal(getattr(many, name), expected, strict=True)
        actions = np.where(rng.random(3) < 0.2, -1, any_legal(many.masks, rng))
        *columns, info = many.step(actions)
        for n, (one, action) in enumerate(zip(singles, actions, strict=True)):
            waited = one.observation, 0, one.end != 0, False, one.info
            found = *(column[n] for column in columns), {key: info[key][n] for key in info}
            assert_equal(found, waited if action == -1 else one.step(action))
        assert columns[0].dtype == dtype


def test_a_finished_game_ignores_its_action_and_is_not_dealt_anew():
    many = some(steps=0, stall_limit=1)
    last = many.step([156] * 4)[0]
    observations, rewards, terminated, *_ = many.step([0, 5, 156, -1])
    assert_equal((observations, rewards, terminated), (last, 0, True))


@given(games_with_options(), seeds, st.integers(0, 80))
@settings(max_examples=30)
def test_open_observations_are_those_of_open_cards(setup, seed, steps):
    position = wander(setup[0], seed, steps, **setup[1])[0]
    many, before = Positions.of([position]), position.observation
    position.change_options(open_cards=True)
    assert_equal(many.open_observations[0], position.observation)
    assert_equal(many.observations[0], before)


@given(games_with_options(), seeds)
@settings(max_examples=30)
def test_samples_depend_on_their_observation_and_the_seed_alone(setup, seed):
    game, options = setup
    seen = np.array([wander(game, seed + n, 20 * n, **options)[0].observation for n in range(3)])
    many = Positions.sample(game, seen, count=4, seed=seed, **options)
    assert_equal(many.observations, seen.repeat(4, axis=0))
    alone = Positions.sample(game, seen[1], count=2, seed=seed, **options)
    assert_equal(alone.open_observations, many.open_observations[4:6])
    for position in many:
        table = position.table(reveal=True)
        piles = (*table.piles, *table.foundations, table.hand, table.waste)
        assert sorted(itertools.chain(*piles)) == list(range(52))


def test_samples_of_a_snapshot_do_not_depend_on_its_hidden_cards():
    real = wander("klondike", 0, 0)[0]
    twins = Positions.of(
        [real, Position("klondike", with_unseen_exchanged(real, random.Random(0)))]
    )
    assert (twins.open_observations[0] != twins.open_observations[1]).any()
    first, second, third = (
        Positions.sample("klondike", twins.observations[n], 3, seed).open_observations
        for n, seed in ((0, 5), (1, 5), (0, 6))
    )
    assert_equal(first, second)
    assert len({row.tobytes() for row in (*first, *third)}) == 6


def chi_squared(counts):
    return ((counts - counts.mean()) ** 2 / counts.mean()).sum()


def hidden_places(many):
    """For each position, the places of its face-down cards, in the order of the cards' numbers."""
    seen, opened = planes("kabale", many.observations), planes("kabale", many.open_observations)
    places = 4 * opened["pile"] + opened["height"]
    return places[opened["pile"] != seen["pile"]].reshape(len(many), 12)


def test_samples_are_uniform_within_an_observation_and_across_observations():
    openings = vector("kabale", 13_200, stock="direct").reset(seed=0)[0]
    for observations, count in ((openings[0], 13_200), (openings, 1)):
        places = hidden_places(Positions.sample("kabale", observations, count, 0, stock="direct"))
        for pair in (places[:, :2], places[:, -2:], places[:, [3, 8]]):
            counts = np.unique(pair, axis=0, return_counts=True)[1]
            assert len(counts) == 12 * 11
            assert chi_squared(counts) < 187  # 131 degrees of freedom, p = 0.001


def test_a_single_sample_is_still_the_one_that_its_seed_gave():
    observation = Position("kabale", shuffled(0)).observation
    assert Position.sample("kabale", observation, 7).table(True).piles[0] == (51, 16, 34, 2)


def test_bad_samples_are_refused_with_their_cause():
    seen = some().observations
    twice, wrong_top = seen.astype(np.int8), seen.astype(np.int8)
    planes("klondike", twice)["foundation"][2] = 1
    planes("klondike", wrong_top)["top"][3] = 0
    for observations, options, cause in [
        (twice, {}, "observation 2"),
        (wrong_top, {}, "observation 3"),
        ([*seen, *some(draw=1).observations], {}, "0 and 4 differ in draw"),
        ([*seen, *some(passes=3).observations], {}, "0 and 4 differ in passes"),
        (seen, {"draw": 1}, "draw=1, but the observations have 3"),
        (seen, {"count": 0}, "count"),
        (seen, {"seed": -1}, "seed"),
        (seen, {"colour": 1}, "unknown option"),
        (seen / 2, {}, "whole numbers"),
        (seen[None], {}, "shape"),
        (seen[:0], {}, "shape"),
        (some("kabale").observations, {}, "282 numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Positions.sample("klondike", observations, **options)


@pytest.mark.parametrize(
    "index",
    [[0, 0, 3], [-1], [], slice(None, None, -2), np.arange(4) > 1, np.uint8([2, 1]), range(2)],
    ids=str,
)
def test_indexing_copies_and_assigns_as_numpy_would(index):
    many, others = some(), some(steps=3)
    expected = many.open_observations
    part = many[index]
    assert_equal(part.open_observations, expected[index])
    part.step(part.masks.argmax(axis=1))
    many[-1].step(156)
    assert_equal(many.open_observations, expected)
    many[index], expected[index] = others[index], others.open_observations[index]
    many[1], expected[1] = others[2], others.open_observations[2]
    assert_equal(many.open_observations, expected)
    many[::-1] = many
    assert_equal(many.open_observations, expected[::-1])


def test_a_mistake_raises_before_anything_changes():
    many = some()
    before, legal = many.states.tobytes(), many.masks.argmax(axis=1)
    for index in (4, -5, [0, 4], [0.0], 1.0, True, [True], [[0]], (0, 1), None, "0", ..., 2**70):
        with pytest.raises(IndexError, match=r"an index is|there is no position"):
            many[index]
        with pytest.raises(IndexError):
            many[index] = many[0]
    for value, cause in [
        (some(count=3), "expected 2 positions"),
        (some("kabale", 2), "kabale"),
        (some(count=2, reward="win"), "reward='win' and reward='progress'"),
        ([many[0], some(draw=1)[0]], "draw=1"),
        (many.observations[:2], "ndarray"),
        ([], "empty list"),
    ]:
        with pytest.raises(ValueError, match=cause):
            many[:2] = value
    for actions, cause in [
        ([*legal[:3], many.masks[3].argmin()], "illegal action .* in position 3"),
        ([*legal[:3], -2], "not -2"),
        ([*legal[:3], 157], "not 157"),
        (np.full(4, 2**64 - 1, np.uint64), "whole number"),
        (legal[:3], "shape"),
        (legal * 1.0, "float64"),
    ]:
        with pytest.raises(ValueError, match=cause):
            many.step(actions)
    assert many.states.tobytes() == before


@pytest.mark.parametrize(
    "clone",
    [
        copy.copy,
        copy.deepcopy,
        Positions.copy,
        Positions.of,
        lambda p: pickle.loads(pickle.dumps(p)),
    ],
)
def test_a_copy_goes_on_like_the_original(clone):
    many = some(reward="standard", draw=1)
    twin, actions = clone(many), many.masks.argmax(axis=1)
    assert_equal(twin.step(actions), many.step(actions))
    assert repr(twin) == "<Positions: Klondike, draw 1, reward=standard; 4 of 4 playing>"
    assert len(Positions.of([many, twin[0], twin[2:]])) == 7


@pytest.mark.parametrize("new_env", [vector, lambda **o: PatienceVecEnv("klondike", 4, **o)])
def test_a_snapshot_is_restored_in_all_envs_or_in_some(new_env):
    env, other, rng = new_env(), new_env(dtype="float32"), np.random.default_rng(0)
    env.reset()
    env.step(np.full(4, 156))
    saved, actions = env.snapshot(), any_legal(env.action_masks(), rng)
    seen, first = saved.observations, env.step(actions)
    assert_equal(saved.observations, seen)
    for restored in (env, other):  # the second has never been reset
        restored.restore(saved)
        assert_equal(restored.step(actions), first)

    for positions, games, error in [
        (saved, [0], ValueError),
        (saved[:1], [4], IndexError),
        (some(prune=True), None, ValueError),
        (some("kabale"), None, ValueError),
    ]:
        with pytest.raises(error):
            env.restore(positions, games)
    result = env.restore(saved[[0, 0]], games=[3, 1])
    if isinstance(env, PatienceVecEnv):
        assert_equal(env.reset_infos[3], saved[0].info)
    else:
        result, info = result
        assert info["_action_mask"].tolist() == [False, True, False, True]
    assert_equal(result, [first[0][0], seen[0], first[0][2], seen[0]])


def test_a_single_env_restores_one_position_in_its_own_dtype():
    env = make("klondike", dtype="float32").unwrapped
    assert env.restore(some()[0])[0].dtype == env.step(156)[0].dtype == np.float32
    with pytest.raises(ValueError, match="one Position"):
        env.restore(some())


def test_envs_that_were_restored_and_never_reset_get_deals_of_their_own():
    env = vector(stall_limit=1, autoreset_mode="SameStep")
    env.restore(some(steps=0, stall_limit=1))
    assert len({row.tobytes() for row in env.step([156] * 4)[0]}) == 4


def test_restoring_restarts_the_count_of_steps():
    env = vector(max_episode_steps=2)
    env.reset(seed=0)
    env.step([156] * 4)
    env.restore(env.snapshot()[0], 0)
    assert env.step([156] * 4)[3].tolist() == [False, True, True, True]


def test_a_snapshot_never_mixes_rules():
    env = PatienceVecEnv("klondike", 2)
    env.reset()
    env.set_attr("draw", 1)
    with pytest.raises(ValueError, match="earlier options"):
        env.snapshot()
    env.restore(some(count=2, draw=1))
    assert env.snapshot().options.draw == 1


@pytest.mark.parametrize("game", GAMES)
def test_every_episode_begins_from_one_of_the_starts(game):
    starts = some(game, steps=5, passes=3)
    env, given_rows = (
        make(game, starts=starts, passes=3),
        [row.tobytes() for row in starts.observations],
    )
    starts.step(starts.masks.argmax(axis=1))  # the env has a copy
    env.reset(seed=0)
    counts = np.bincount([given_rows.index(env.reset()[0].tobytes()) for _ in range(400)])
    assert len(counts) == 4
    assert chi_squared(counts) < 16.3  # 3 degrees of freedom, p = 0.001
    dealt = env.reset(options={"deal": shuffled(9)})[0]
    assert_equal(dealt, Position(game, shuffled(9), passes=3).observation)
    check_env(env.unwrapped, skip_render_check=True)


def test_an_episode_from_a_start_earns_only_what_is_left():
    rules, rng = {"reward": "vegas", "draw": 1}, np.random.default_rng(0)
    env, totals = make("klondike", starts=some(steps=30, **rules), **rules), []
    for seed in range(8):
        _, info = env.reset(seed=seed)
        at_start, total = info["foundation"], 0
        while not info["end"]:
            _, reward, *_, info = env.step(any_legal(info["action_mask"][None], rng)[0])
            total += reward
        assert total == 5 * (info["foundation"] - at_start)  # the stake was paid before the start
        totals.append(total)
    assert max(totals) > 0


@pytest.mark.parametrize("new_env", [make, vector, PatienceVecEnv])
def test_starts_that_do_not_fit_are_refused(new_env):
    for arguments, cause in [
        ({"starts": some(), "deals": [shuffled(0)]}, "not both"),
        ({"starts": some(), "draw": 1}, "starts: .* draw=3 and draw=1"),
        ({"starts": some("kabale")}, "kabale"),
        ({"starts": some()[:0]}, "empty"),
        ({"starts": [shuffled(0)]}, "not a str"),
        ({"starts": some(steps=99, stall_limit=1), "stall_limit": 1}, r"starts\[0\] is a finished"),
    ]:
        with pytest.raises(ValueError, match=cause):
            new_env("klondike", **arguments)


@pytest.mark.parametrize("kind", ["single", "vector", "sb3"])
def test_starts_can_be_changed_but_not_overruled(kind):
    env = {"single": make, "vector": vector, "sb3": PatienceVecEnv}[kind]("klondike", starts=some())
    setters = {"single": "set_wrapper_attr", "vector": "set_attr", "sb3": "set_attr"}
    assign, later = getattr(env, setters[kind]), some(count=1, steps=20)
    for name, value in [] if kind == "vector" else [("draw", 1), ("deals", [shuffled(0)])]:
        with pytest.raises(ValueError, match="starts"):
            assign(name, value)
    assign("starts", later)
    assert (env.reset()[0] == later.observations).all()
    assign("starts", None)
    assert (planes("klondike", env.reset()[0])["hand_size"] == 24).all()


def test_the_recorder_refuses_a_game_that_would_not_replay():
    with pytest.raises(ValueError, match="no starts"):
        RecordEpisodes(make("klondike", starts=some())).reset()
    env = RecordEpisodes(make("klondike"))
    env.reset(seed=0)
    observation = env.step(156)[0]
    env.unwrapped.restore(some()[0])
    with pytest.raises(ValueError, match="after restore"):
        env.step(156)
    env.reset()
    env.step(156)
    assert_equal(env.episodes[0].last_position().observation, observation)


def test_a_score_is_never_taken_from_starts(kabale):
    with pytest.raises(ValueError, match="unknown option 'starts'"):
        benchmark("klondike", "random", games=2, options={"starts": some()}, jobs=0)
    with pytest.raises(TypeError, match="starts"):
        benchmark("klondike", "random", games=2, starts=some(), jobs=0)
    assert "'starts'" in kabale("benchmark klondike --option starts=1", status=2).err


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("in_batches", [False, True])
def test_a_scored_agent_is_handed_no_hidden_card(direct, in_batches, folder):
    handed = []

    class Single:
        def __init__(self, game, options):
            assert all(isinstance(value, int | str | None) for value in options.values())
            assert not options.get("open_cards")

        def act(self, observation, mask):
            handed.append(observation.copy())
            return mask.argmax()

    class Batched(Single):
        def reset_batch(self, seeds):
            pass

        def act_batch(self, observations, masks, games):
            handed.extend(observations.copy())
            return masks.argmax(axis=1)

    Single.direct = direct
    benchmark("klondike", Batched if in_batches else Single, games=3, jobs=0)

    def face_down_cards_shown(observations):
        seen = planes("klondike", observations)
        return (seen["pile"] > 0).sum(1) - (seen["pile_size"] - seen["pile_face_down"]).sum(1)

    assert len(handed) > 20
    assert not face_down_cards_shown(np.array(handed)).any()
    assert_equal(face_down_cards_shown(some().open_observations), some().face_down)
