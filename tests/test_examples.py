"""The examples run as scripts, briefly."""

import functools
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

from helpers import read_results
from kabale_training import TrainingRun

EXAMPLES = Path(__file__).parent.parent / "docs/examples"
pytestmark = pytest.mark.slow


def run(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    assert result.returncode == 0, result.stderr
    assert "errors in" not in result.stderr
    return result.stdout


def test_the_rollout_agent_gets_further_than_greedy(folder):
    shown = run("rollout.py", 20).partition("foundations")[2]
    rollout, greedy = (
        float(re.search(rf"^{name} +([\d.]+) ", shown, re.M)[1]) for name in ("rollout", "greedy")
    )
    assert rollout > greedy


@pytest.mark.parametrize(
    ("script", "name", "steps", "least"),
    [
        ("ppo.py", "ppo", 500_000, 0.22),
        ("pqn.py", "pqn", 1_000_000, 0.10),
        ("with_jax.py", "jax", 1_000_000, 0.09),
        ("with_sb3.py", "sb3", 1000, 0.0),
    ],
)
def test_an_algorithm_learns_and_ends_in_a_score(folder, script, name, steps, least):
    """Untrained, each wins about 7%."""
    assert f"runs/{name}/seed-0" in run(script, "--steps", steps, "--games", 2000)
    [result] = read_results(f"runs/{name}/seed-0/results.json")
    assert result["win_rate"] > least
    assert not result["training"]["simulated_steps"]
    assert result["training"]["steps_counted"] == (name in ("ppo", "pqn"))


def run_here(script, monkeypatch, *arguments):
    """In this process, with few validation games. Returns the script's variables."""
    brief = functools.partial(TrainingRun, validations=1, validation_games=5)
    monkeypatch.setattr("kabale_training.TrainingRun", brief)
    monkeypatch.setattr(sys, "argv", [script, "--games", "5", *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / script))


def test_the_template_goes_on_after_an_interruption(folder, monkeypatch):
    def interrupt(run, agent):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(TrainingRun, "validate", interrupt)  # which is due after the first update
        run_here("ppo.py", patch, "--steps", 32768)
    optimizer = run_here("ppo.py", monkeypatch, "--steps", 32768)["optimizer"]
    assert optimizer.state_dict()["state"][0]["step"] == 32768 / 512
    training = read_results("runs/ppo/seed-0/results.json")[0]["training"]
    assert (training["steps"], training["resumes"], training["finished"]) == (32768, 1, True)


def test_a_schedule_added_to_the_sb3_example_spans_the_run(folder, monkeypatch):
    shares = []

    def schedule(left):
        shares.append(left)
        return 3e-4 * left

    # The class itself stays, since a module that is first imported here would keep a stand-in.
    scheduled = functools.partialmethod(MaskablePPO.__init__, learning_rate=schedule, n_epochs=1)
    monkeypatch.setattr(MaskablePPO, "__init__", scheduled)
    run_here("with_sb3.py", monkeypatch, "--task", "KlondikePlain", "--steps", 4 * 8192)
    assert sorted(set(shares)) == [0, 0.25, 0.5, 0.75, 1]
    [result] = read_results("runs/sb3/seed-0/results.json")
    assert [point["steps"] for point in result["training"]["curve"]] == [0, 4 * 8192]
    assert (result["training"]["finished"], result["settings"]) == (True, {"temperature": 1})


def test_optuna_marks_a_trial_of_the_documented_sweep_as_pruned(folder, monkeypatch):
    optuna = pytest.importorskip("optuna")
    page = (EXAMPLES.parent / "training.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(import optuna.*?)```", page, re.S)
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.ThresholdPruner(1.1))
    monkeypatch.setattr(optuna, "create_study", lambda **_: study)
    exec(code.replace("steps=400_000", "steps=4096, validation_games=5"), {})
    assert [trial.state.name for trial in study.trials] == ["PRUNED", "PRUNED"]
