"""`kabale train --policy td`."""

import csv
import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest

from helpers import read_results
from kabale_agents.afterstates.features import Description
from kabale_agents.weights.archive import load_arrays
from kabale_env.jit import records
from kabale_training import train
from kabale_training.learning import td
from kabale_training.learning.parts import trainer_parts
from kabale_training.learning.td import add_rows, lambda_returns, step_rows

TRAIN = "train kabale --policy td --set envs=16,batch_size=64,validation_games=10,hidden=[8]"


def weights_in(run):
    return load_arrays(Path(run, "last.npz"))[1]


def test_lambda_returns_by_example():
    values = np.array([0.2, 0.6, 1.0, 0.4, 0.8])[:, None, None]
    is_final = np.array([False, False, True, False, False])[:, None]
    targets = lambda_returns(values, is_final, 0.5).ravel()
    assert targets[[0, 1, 3]].tolist() == pytest.approx([0.5 * 0.6 + 0.5 * 1.0, 1.0, 0.8])


def test_the_tables_kernels_match_numpy():
    rng, described = np.random.default_rng(0), records(Description, 9)
    described["numbers"], described["size"] = rng.integers(20, size=described["numbers"].shape), 4
    batch = np.array([7, 2, 5])
    counts = np.array([np.bincount(described["numbers"][n, :4], minlength=30) for n in batch])
    table, given = rng.random((30, 5), np.float32), rng.random((3, 5), np.float32)
    add_rows(table, described, batch, sums := np.zeros((3, 5), np.float32))
    np.testing.assert_allclose(sums, counts @ table, rtol=1e-5)

    squares, scratch, gradients = np.full(30, 0.01, np.float32), table * 0, counts.T @ given
    expected_squares = 0.999 * squares + 0.001 * np.square(gradients).mean(axis=1)
    expected = table - 0.1 * gradients / (np.sqrt(expected_squares)[:, None] + 2e-5)
    step_rows(table, squares, scratch, described, batch, given, 0.1)
    np.testing.assert_allclose(squares, expected_squares, rtol=1e-5)
    np.testing.assert_allclose(table, expected, atol=1e-5)
    assert not scratch.any()


@pytest.mark.slow
def test_the_recorded_command_gives_the_same_weights_on_any_threads(kabale):
    kabale(f"{TRAIN} --steps 2000 --threads 1 --out a")
    command = load_arrays(Path("a/last.npz"))[0]["command"]
    kabale("", *shlex.split(command.replace("--threads 1", "--threads 2"))[1:-1], "b")
    np.testing.assert_equal(weights_in("a"), weights_in("b"))
    kabale(f"{TRAIN} --steps 2000 --seed 1 --out c")
    assert (weights_in("a")["value.0.weights"] != weights_in("c")["value.0.weights"]).any()


def test_a_run_resumes_and_plays_by_itself_and_in_search(kabale):
    kabale(f"{TRAIN} --steps 1000 --out run")
    first = load_arrays(Path("run/checkpoint.npz"))
    kabale(f"train kabale --out run --resume --steps {first[0]['steps'] + 1}")
    second = load_arrays(Path("run/checkpoint.npz"))
    assert second[0]["history"][:-1] == first[0]["history"]
    moved = np.abs(second[1]["network/table"] - first[1]["network/table"]).max()
    assert 0 < moved < np.abs(first[1]["network/table"][1:]).max() / 10

    line = "benchmark kabale --games 2 --jobs 0 --json r.json --agent search@budget=2000"
    kabale(f"{line} --agent search@budget=2000,weights=run --agent run")
    shipped, own, run = read_results("r.json")
    assert shipped["digest"] != own["digest"] == run["digest"]
    assert run["uses"] == ["hand-made features", "lookahead", "direct moves"]
    assert "pass limit" in kabale(f"{line},weights=run --passes 3", status=2).err
    moves = Path(__file__).parents[1] / "stored/release-0.3.0/run"
    assert "--policy td" in kabale(f"{line},weights={moves}", status=2).err


@pytest.mark.slow
def test_seeds_give_the_weights_of_single_runs(kabale):
    kabale(f"{TRAIN} --steps 1000 --seeds 0,1 --out runs")
    kabale(f"{TRAIN} --steps 1000 --seed 1 --out single")
    np.testing.assert_equal(weights_in("runs/seed-1"), weights_in("single"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "measure", "gain"),
    [("KlondikeDraw3", "win_rate", 0.05), ("VegasDraw3", "mean_return", 4)],
)
def test_a_short_run_learns(folder, task, measure, gain):
    run = train(task, "run", policy="td", steps=400_000, validations=1, threads=1)
    before, after = csv.DictReader((run / "progress.csv").read_text("utf-8").splitlines())
    assert float(after[measure]) > float(before[measure]) + gain


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("kabale --set entropy_weight=0.1", "entropy_weight is a setting of PPO"),
        ("kabale --device cpu", "device is a setting of PPO"),
        ("kabale --option open_cards=true", "takes no open_cards=True"),
        ("klondike --option reward=standard", "takes no reward=standard"),
        ("KlondikePlain", "does not allow"),
    ],
)
def test_what_td_would_ignore_is_refused(kabale, folder, arguments, cause):
    assert cause in kabale(f"train {arguments} --policy td --out run", status=2).err
    assert not (folder / "run").exists()


def test_the_part_for_kabale_compile_runs_the_trainers_kernels(monkeypatch):
    called = []
    kernels = ["rank", "_play_lines", "add_rows", "step_rows"]
    for name in kernels:
        monkeypatch.setattr(td, name, lambda *_, name=name: called.append(name))
    [part] = trainer_parts(["kabale"])
    pickle.loads(pickle.dumps(part)).run()
    assert called == kernels
