import dataclasses
import itertools
import pathlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabale_agents import load_agent
from kabale_agents.core.dense import new_network, run_network
from kabale_agents.weights import arrays_of, load_weights, shipped
from kabale_agents.weights.archive import load_arrays, save_arrays
from kabale_agents.weights.runs import load_run
from kabale_agents.weights.shipped import shipped_weights
from kabale_env.games import GAMES, find_game
from kabale_env.options import Options

SHIPPED = pathlib.Path(shipped.__file__).parent


@pytest.fixture
def weights():
    return shipped_weights("ppo", GAMES["kabale"], Options())


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.npz")), ids=lambda path: path.stem)
def test_shipped_weights_are_small_and_are_chosen_for_the_rules_that_they_learnt(path):
    agent, name, *_ = path.stem.split("-")
    weights = load_weights(path, game := GAMES[name])
    options = Options(**weights.about.options)
    assert shipped_weights(agent, game, options).digest() == weights.digest()
    command = weights.about.run.command.split()
    assert (command[:2], find_game(command[2])) == (["kabale", "train"], game)
    assert weights.about.steps > 1_000_000
    assert path.stat().st_size < (1 << 20 if agent == "ppo" else 2_000_000)


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_shipped_files_command_leaves_nothing_to_the_clock_or_to_a_tuned_default(path):
    run = load_weights(path, GAMES[path.stem.split("-")[1]]).about.run
    for setting in ("--steps", "--seed", "--threads 1", "hidden=", "envs=", "learning_rate="):
        assert setting in run.command
    assert not run.resumes


@pytest.mark.parametrize(
    ("uses_tanh", "activation"), [(True, np.tanh), (False, lambda x: x.clip(0))]
)
@given(
    widths=st.lists(
        st.integers(1, 150) | st.sampled_from([47, 48, 49, 96]), min_size=2, max_size=5
    ),
    share_of_zeros=st.sampled_from([0, 0.6, 1]),
    threads=st.integers(1, 2),
)
def test_the_compiled_network_matches_numpy(uses_tanh, activation, widths, share_of_zeros, threads):
    rng = np.random.default_rng(0)
    layers = [
        (rng.normal(size=shape) / shape[0] ** 0.5, rng.normal(size=shape[1]))
        for shape in itertools.pairwise(widths)
    ]
    inputs = rng.normal(size=(6, widths[0])) * (rng.random((6, widths[0])) >= share_of_zeros)
    expected = inputs = inputs.astype(np.float32)
    for index, (matrix, biases) in enumerate(layers):
        expected = (activation(expected) if index else expected) @ matrix + biases
    outputs = run_network(new_network(layers, uses_tanh), inputs, threads)
    np.testing.assert_allclose(outputs, expected, atol=1e-4)


def test_damaged_files_give_a_clear_error(weights, tmp_path):
    path = tmp_path / "best.npz"
    weights.save(path)
    whole = path.read_bytes()
    for damaged in (b"", b"hello", whole[:-300], whole[:5000] + b"\xff" * 9 + whole[5009:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"best\.npz is damaged"):
            load_run(tmp_path, GAMES["kabale"])


def test_wrong_weights_are_refused(weights, tmp_path):
    path, layers = tmp_path / "best.npz", weights.layers("scorer")
    first = layers[0][0]

    def with_layers(changed):
        return {"arrays": arrays_of("scorer", changed)}

    for changes, cause in [
        ({"env": "Klondike-v0"}, "for Klondike-v0, not for Kabale-v0"),
        (with_layers(layers[1:]), "wrong shape"),
        (with_layers(layers[:-1]), "incomplete"),
        (
            with_layers([(first[:, :0], first[0, :0]), (np.zeros((0, 2)), np.zeros(2))]),
            "wrong shape",
        ),
        (with_layers([(w * np.nan, b) for w, b in layers]), "numbers"),
        (
            {"arrays": {name: a.astype(float) * 1e300 for name, a in weights.arrays.items()}},
            "numbers",
        ),
        ({"policy": "future"}, "needs a newer kabale"),
        ({"policy": "cards"}, "does not give its network's shape"),
        ({"policy": "own"}, "does not name its network"),
    ]:
        dataclasses.replace(weights, **changes).save(path)
        with pytest.raises(ValueError, match=cause):
            load_agent(path, "kabale")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"features": 2}, "needs a newer kabale"),
        ({"lookahead": 0}, "damaged: lookahead"),
        ({"temperature": -1}, "damaged: temperature"),
        ({"env_options": {"draw": 2}}, "damaged: draw"),
        ({"run": {"policy": "moves", "steps": "many"}}, "damaged: run.steps"),
    ],
)
def test_a_wrong_record_is_refused(weights, tmp_path, changes, cause):
    weights.save(path := tmp_path / "best.npz")
    record, arrays = load_arrays(path)
    save_arrays(path, record | changes, arrays)
    with pytest.raises(ValueError, match=cause):
        load_weights(path, GAMES["kabale"])


@pytest.mark.parametrize("agent", ["{}", "search@weights={}"])
def test_compiled_code_never_gets_a_value_network_of_the_wrong_shape(tmp_path, agent):
    weights = shipped_weights("td", GAMES["kabale"], Options())
    cut = weights.arrays | {"value.0.weights": weights.arrays["value.0.weights"][:-1]}
    dataclasses.replace(weights, arrays=cut).save(path := tmp_path / "cut.npz")
    with pytest.raises(ValueError, match=r"cut\.npz is damaged: layer 0"):
        load_agent(agent.format(path), "kabale")


def test_a_pickle_in_the_file_is_never_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "best.npz", about=np.array([Marker()], object))
    with pytest.raises(ValueError, match="damaged"):
        load_run(tmp_path, GAMES["kabale"])
    assert not (tmp_path / "ran").exists()
