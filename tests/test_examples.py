"""The examples run as scripts, briefly."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import read_results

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
    assert result["training"]["steps_counted"] == (name in ("ppo", "pqn"))
