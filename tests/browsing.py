"""What the tests of the pages share."""

import pytest

from kabale_env import read_episodes

# Without Playwright, the modules that import this one are skipped.
expect = pytest.importorskip("playwright.sync_api").expect

PHONE_AND_DESK = pytest.mark.parametrize("size", [(390, 800), (1400, 950)], ids=["phone", "desk"])


def record(kabale, game, agents, games):
    flags = " ".join(f"--agent {agent}" for agent in agents)
    kabale(f"benchmark {game} {flags} --games {games} --jobs 1 --episodes e.jsonl")
    return list(read_episodes("e.jsonl"))


def assert_fits(page, size):
    assert page.evaluate("() => document.documentElement.scrollWidth") <= size[0]
