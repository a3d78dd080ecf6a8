"""Compiling ahead of the work."""

import os

import pytest

from helpers import python, start

EVERYTHING = """
import sys
import gymnasium as gym
from kabale_training.cli import run

envs = gym.make_vec("kabale_env:Kabale-v0", 4, threads=2, illegal="raise")
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
envs.action_masks()
for line in (
    "benchmark kabale --games 4 --agent ppo --agent random --agent search --report r.html",
    "solve kabale --games 2 --jobs 0",
    "train kabale --steps 64 --set envs=2,batch_size=64,validation_games=2 --out run",
):
    assert run(line.split()) == 0
"""


@pytest.mark.slow
def test_each_command_says_once_what_it_compiles_and_compile_leaves_nothing(folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

    def notices(line):
        process = start(f"{line} --jobs 2", env=environment)
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
        return errors.splitlines()

    [first] = notices("benchmark kabale --games 4")
    assert "the move features, the engine for batches and the adapter for this machine" in first
    assert notices("benchmark kabale --games 4") == []
    [second] = notices("compile kabale")
    assert "the values of afterstates, the engine for one game" in second
    result = python(EVERYTHING, env=environment)
    assert (result.returncode, "compiling" in result.stderr) == (0, False), result.stderr
