"""The examples on `Positions` run as scripts, briefly."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "docs/examples"


def score_of(agent, script, *arguments):
    """The agent's mean of cards on the foundations, beside greedy's. It must fail in no game."""
    command = [sys.executable, EXAMPLES / script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert re.search(rf"^{agent}( +\d+){{3}} +0 ", result.stdout, re.M), result.stdout
    rows = (rf"^{name} .*% +([\d.]+) " for name in (agent, "greedy"))
    return [float(re.search(row, result.stdout, re.M)[1]) for row in rows]


@pytest.mark.slow
def test_the_rollout_agent_gets_further_than_greedy(folder):
    rollout, greedy = score_of("rollout", "rollout.py", "20")
    assert rollout > greedy


@pytest.mark.slow
def test_ppo_with_an_open_critic_learns_to_get_further_than_greedy(folder):
    mine, greedy = score_of("mine", "ppo.py", "100000", "--open-critic", "--games", "300")
    assert mine > greedy
