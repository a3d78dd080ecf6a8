"""No number is silently cut, and no setting is accepted and ignored."""

import copy
import io
import pathlib
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.vec_env import VecNormalize

from helpers import GAMES, env_id, make, shuffled, wander
from kabale_agents import load_agent
from kabale_env import Position, planes, read_deals, write_deals
from kabale_env.sb3 import PatienceVecEnv
from kabale_env.wrappers import DictObservation, RecordEpisodes


@pytest.mark.parametrize("game", GAMES)
def test_float_and_byte_observations_are_the_same_numbers_in_all_three_interfaces(game):
    def observations(**options):
        env, sb3 = make(game, **options), PatienceVecEnv(game, 2, stall_limit=1, **options)
        vector = gym.make_vec(env_id(game), 2, autoreset_mode="SameStep", stall_limit=1, **options)
        sb3.seed(0)
        turns = np.full(2, env.action_space.n - 1)
        found = [env.reset(seed=0)[0], vector.reset(seed=0)[0], sb3.reset(), env.step(turns[0])[0]]
        (first, *_, info), (second, *_, infos) = vector.step(turns), sb3.step(turns)
        spaces = (env.observation_space, vector.observation_space, sb3.observation_space)
        found += [first, second, info["final_obs"][0], infos[0]["terminal_observation"]]
        return found, {part.dtype for part in (*found, *spaces)}

    (floats, usual), (small, asked) = observations(), observations(dtype="int8")
    assert (usual, asked) == ({np.dtype("float32")}, {np.dtype("int8")})
    np.testing.assert_equal(floats, small)
    check_env(make(game, dtype=np.int8).unwrapped)


def test_vec_normalize_keeps_its_fractions_by_default():
    env = VecNormalize(PatienceVecEnv("klondike", 8))
    scaled = env.reset()
    np.testing.assert_array_equal(scaled.astype(env.observation_space.dtype), scaled)


@pytest.mark.parametrize("name", ["heuristic", "ppo", "search@budget=1000"])
def test_agents_take_floats_but_no_scaled_ones(name):
    position = Position("klondike", shuffled(0), stock="direct")
    agent, floats = load_agent(name, "klondike", {"stock": "direct"}), position.observation * 1.0
    other = load_agent(name, "klondike", {"stock": "direct", "dtype": "int8"})
    assert other.act(floats.astype(np.int8), position.mask) == agent.act(
        position.observation, position.mask
    )
    with pytest.raises(ValueError, match="did a wrapper scale it"):
        agent.act(floats / 2, position.mask)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_planes_can_index_whatever_the_dtype(dtype):
    position = Position("klondike", shuffled(0), dtype=dtype)
    parts = planes("klondike", position.observation)
    assert parts["pile_size"][parts["pile"][position.table().piles[3][-1]] - 1] == 4
    with pytest.raises(ValueError, match="did a wrapper scale it"):
        planes("klondike", position.observation / 2)


INTERFACES = {
    "single": lambda name, **options: gym.make(f"kabale_env:{name}-v0", **options).unwrapped,
    "vector": lambda name, **options: gym.make_vec(f"kabale_env:{name}-v0", 2, **options),
    "sb3": lambda name, **options: PatienceVecEnv(name, 2, **options),
}


def first_observation(env):
    result = env.reset()
    return np.atleast_2d(result[0] if isinstance(result, tuple) else result)[0]


@pytest.mark.parametrize("interface", INTERFACES)
def test_assigning_a_setting_takes_effect(interface):
    env = INTERFACES[interface]("Klondike")
    first_observation(env)
    env.deals, env.draw = [shuffled(0)], 1
    assert (env.deals, env.draw) == ([shuffled(0)], 1)
    expected = Position("klondike", shuffled(0), draw=1).observation
    np.testing.assert_array_equal(first_observation(env), expected)
    env.deals = None
    assert (first_observation(env) != expected).any()


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize(("name", "value"), [("open_cards", True), ("draw", 1), ("prune", False)])
def test_a_tasks_env_stays_its_task(interface, name, value):
    env = copy.deepcopy(INTERFACES[interface]("KlondikeDraw3"))
    setter = {"single": "set_wrapper_attr", "vector": "set_attr", "sb3": "set_attr"}[interface]
    with pytest.raises(ValueError, match=f"the task KlondikeDraw3 fixes {name}"):
        getattr(env, setter)(name, value)
    getattr(env, setter)("reward", "win")
    assert env.options.as_dict() == {"draw": 3, "stock": "direct", "prune": True, "reward": "win"}


def test_a_single_env_keeps_its_own_options_through_a_restore():
    env = make("klondike", illegal="raise").unwrapped
    with pytest.raises(ValueError, match="open_cards=True"):
        env.restore(Position("klondike", shuffled(0), open_cards=True))
    _, info = env.restore(Position("klondike", shuffled(0), illegal="ignore"))
    with pytest.raises(ValueError, match="illegal action"):
        env.step(info["action_mask"].argmin())


def test_wrappers_notice_a_reset_to_a_position():
    env, position = make("klondike", max_episode_steps=3), wander("klondike", 0, 5)[0]
    env.reset(seed=0)
    env.step(156)
    observation, _ = env.reset(options={"position": position})
    np.testing.assert_array_equal(observation, position.observation)
    assert [env.step(156)[3] for _ in range(3)] == [False, False, True]
    np.testing.assert_array_equal(observation, position.observation)  # the env plays a copy
    for options, cause in [
        ({"position": position, "deal": shuffled(0)}, "not both"),
        ({"position": wander("klondike", 0, 5, draw=1)[0]}, "draw=1"),
        ({"position": wander("klondike", 0, 10**4)[0]}, "finished game"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.reset(options=options)
    with pytest.raises(ValueError, match="whole games"):
        RecordEpisodes(env).reset(options={"position": position})


def test_the_vector_envs_reset_to_positions():
    one, other = (wander("klondike", seed, 5)[0] for seed in range(2))
    vector, sb3 = (INTERFACES[name]("Klondike") for name in ("vector", "sb3"))
    found = vector.reset(options={"position": one})[0]
    np.testing.assert_array_equal(found, [one.observation] * 2)
    options = {"position": [other, other], "reset_mask": np.array([False, True])}
    found = vector.reset(options=options)[0]
    np.testing.assert_array_equal(found, [one.observation, other.observation])
    sb3.set_options([{"deal": shuffled(7)}, {"position": other}])
    fresh = Position("klondike", shuffled(7))
    np.testing.assert_array_equal(sb3.reset(), [fresh.observation, other.observation])


@pytest.mark.parametrize(("style", "key"), [("tianshou", "obs"), ("torchrl", "observation")])
def test_dict_observations_keep_scaled_values(style, key):
    scaled = gym.wrappers.RescaleObservation(make("klondike"), *np.float32([0, 1]))
    env = DictObservation(scaled, style)
    np.testing.assert_array_equal(env.reset(seed=0)[0][key], scaled.reset(seed=0)[0])
    assert env.reset()[0] in env.observation_space


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("change", [1, -1, 60, -60, 0.5, 256])
def test_a_sample_shows_what_it_was_given_or_is_refused(game, change):
    real, refused = wander(game, 3, 20)[0].observation, 0
    space = make(game).observation_space
    for entry in range(len(real)):
        observation = real.astype(float)
        observation[entry] += change
        try:
            shown = Position.sample(game, observation, 0).observation
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(shown, observation)
            assert shown in space
    assert refused > 250


def deal_of(env, **arguments):
    return env.reset(**arguments)[0].tobytes()


MAKERS = [lambda: make("klondike"), lambda: gym.make_vec(env_id("klondike"), 3)]


@pytest.mark.parametrize("new_env", MAKERS, ids=["single", "vector"])
def test_np_random_decides_the_deals(new_env):
    env, dealt = new_env(), []
    for seed in (1, 1, 2):
        env.unwrapped.np_random = np.random.default_rng(seed)
        dealt.append((deal_of(env), deal_of(env)))
    assert dealt[0] == dealt[1]
    assert len({*dealt[0], *dealt[2]}) == 4

    env = new_env()
    unseeded = deal_of(env), deal_of(env)
    assert (deal_of(env, seed=env.unwrapped.np_random_seed), deal_of(env)) == unseeded


@pytest.mark.parametrize("new_env", [*MAKERS, lambda: PatienceVecEnv("klondike", 3)])
def test_copies_of_an_env_that_was_never_reset_get_deals_of_their_own(new_env):
    env = new_env()
    assert len({deal_of(copy.deepcopy(env)) for _ in range(3)}) == 3


def test_set_attr_holds_from_each_games_next_deal():
    env = PatienceVecEnv("klondike", 2, stall_limit=2)
    env.reset()
    env.set_attr("draw", 1)
    env.set_attr("deals", [shuffled(0)])
    assert env.get_attr("draw") == [1, 1]
    assert planes("klondike", env.step(np.full(2, 156))[0])["draw"].tolist() == [3, 3]
    fresh = Position("klondike", shuffled(0), draw=1).observation
    np.testing.assert_array_equal(env.step(np.full(2, 156))[0], [fresh, fresh])
    for name, value in (("draw", 2), ("dtype", "int8"), ("num_envs", 3)):
        with pytest.raises(ValueError, match=name):
            env.set_attr(name, value)

    looped = gym.make_vec(env_id("klondike"), 2, "sync")
    looped.set_attr("draw", 1)
    assert (
        planes("klondike", looped.reset()[0])["draw"].tolist()
        == [*looped.get_attr("draw")]
        == [1, 1]
    )


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_max_episode_steps_truncates_as_gymnasiums_own_vector_env_does(mode):
    limits = {"max_episode_steps": 5, "stall_limit": 3}
    ours = gym.make_vec(env_id("klondike"), 16, autoreset_mode=mode, **limits)
    theirs = gym.make_vec(env_id("klondike"), 16, "sync", {"autoreset_mode": mode}, **limits)
    (_, info), _ = ours.reset(seed=0), theirs.reset(seed=0)
    truncations = 0
    for _ in range(60):
        actions = info["action_mask"].argmax(axis=1)
        *step, info = ours.step(actions)
        np.testing.assert_equal(step, theirs.step(actions)[:4])
        truncations += step[3].sum()
        if mode == "Disabled" and (ended := step[2] | step[3]).any():
            _, info = ours.reset(options={"reset_mask": ended})
            theirs.reset(options={"reset_mask": ended})
    assert truncations > 5


@pytest.mark.parametrize("cause", [{"stock": "direct"}, {"open_cards": True}])
def test_an_idle_memory_option_warns(cause):
    for maker in (
        make,
        PatienceVecEnv,
        lambda game, **options: gym.make_vec(env_id(game), **options),
    ):
        with pytest.warns(UserWarning, match="memory=False changes nothing"):
            maker("kabale", memory=False, **cause)


def test_a_narrow_encoding_gets_suits_as_letters(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    make("klondike", render_mode="human").reset(options={"deal": shuffled(0)})
    assert shuffled(0)[:2].encode() in written.getvalue()
    assert b"?" not in written.getvalue()


def test_a_file_that_is_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, pathlib.Path.replace

    def as_on_windows(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(pathlib.Path, "replace", as_on_windows)
    for variable in ("HOME", "USERPROFILE"):  # Windows reads the second
        monkeypatch.setenv(variable, str(tmp_path))
    write_deals("~/deals.txt", [shuffled(0)])
    assert list(read_deals(tmp_path / "deals.txt")) == [shuffled(0)]
