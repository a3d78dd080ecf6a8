"""What `benchmark` measures beside the outcomes: an agent's simulated steps, and its luck."""

import json
from pathlib import Path

import numpy as np
import pytest

from helpers import read_results, shuffled
from kabale_env import Position, Positions, read_episodes
from kabale_env.simulation import StepCounter
from kabale_training import benchmark
from kabale_training.analysis.luck import luck_of

ROLLOUTS = 3


def first_legal(observation, mask):
    return mask.argmax()


class Rollouts:
    """Simulates one step `ROLLOUTS` times, and one more in a `Position`, as each game begins."""

    uses = ("a fixed rule",)

    def __init__(self, game, options):
        self.game = game

    def reset(self, seed):
        self.has_simulated = False

    def act(self, observation, mask):
        if not self.has_simulated:
            self.has_simulated = True
            copies = Positions.sample(self.game, np.tile(observation, (ROLLOUTS, 1)))
            copies.step(np.full(ROLLOUTS, mask.argmax()))
            Position.sample(self.game, observation).step(mask.argmax())
        return mask.argmax()


class BatchedRollouts:
    def reset_batch(self, seeds):
        self.has_simulated = False

    def act_batch(self, observations, masks, games):
        if not self.has_simulated:
            self.has_simulated = True
            Positions.sample("kabale", observations).step(masks.argmax(axis=1))
        return masks.argmax(axis=1)


def by_agent(results, *keys):
    return {row["agent"]: [row.get(key) for key in keys] for row in results.as_dict()["results"]}


@pytest.mark.parametrize("jobs", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_an_agent_that_simulates_is_counted_and_is_in_the_track_search(folder, jobs):
    agents = [Rollouts, BatchedRollouts, first_legal, "greedy", "random"]
    results = benchmark("kabale", agents, games=60, jobs=jobs)
    rows = by_agent(results, "simulated_steps", "track")
    assert rows.pop("Rollouts") == [ROLLOUTS + 1, "search"]
    assert rows.pop("BatchedRollouts") == [1, "search"]
    for steps, track in rows.values():
        assert not steps
        assert track != "search"


def test_simulated_steps_are_counted_through_a_resume(folder, interrupt):
    interrupt(1)
    with pytest.raises(KeyboardInterrupt):
        benchmark("kabale", Rollouts, games=60, jobs=0, json="r.json")
    results = benchmark("kabale", Rollouts, games=60, jobs=0, json="r.json", resume=True)
    assert by_agent(results, "simulated_steps") == {"Rollouts": [ROLLOUTS + 1]}


def test_luck_and_verdicts_are_not_the_agents_simulation(folder):
    results = benchmark("KabaleDraw3", first_legal, games=5, jobs=0, luck=True, report="r.html")
    [(steps, track, adjusted)] = by_agent(results, "simulated_steps", "track", "adjusted").values()
    assert not steps
    assert track != "search"
    assert adjusted is not None


def test_each_game_has_the_luck_of_its_episode(folder):
    agents = ["heuristic", first_legal]
    results = benchmark("KabaleDraw3", agents, games=8, jobs=0, luck=True)
    benchmark("KabaleDraw3", agents, games=8, jobs=0, episodes="e.jsonl")
    luck = np.concatenate([entry.luck for entry in results._scores.entries.values()])
    assert luck.any()
    np.testing.assert_array_equal(luck, luck_of(read_episodes("e.jsonl")))
    assert "adjusted_ci95" in results.as_dict()["differences"][0]


@pytest.mark.parametrize("jobs", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_luck_is_resumed_and_is_the_same_on_any_workers(kabale, interrupt, jobs):
    line = "benchmark KabaleDraw3 --agent greedy --games 55"
    interrupt(2)  # the games, and the luck of the first fifty
    kabale(f"{line} --luck --jobs 0 --json r.json", status=130)
    last_chunk = json.loads(Path("r.json.partial").read_text("utf-8").splitlines()[-1])
    assert len(last_chunk["chunk"]["luck"]) == 50
    assert "luck = True, not False" in kabale(f"{line} --json r.json --resume", status=2).err
    kabale(f"{line} --luck --jobs 0 --json r.json --resume")
    assert "adjusted" in kabale(f"{line} --luck --jobs {jobs} --json unbroken.json").out
    assert read_results("r.json") == read_results("unbroken.json")


def test_luck_on_deals_that_may_be_picked_is_refused_before_any_game(folder):
    with pytest.raises(ValueError, match="--luck needs the shuffled deals of a seed"):
        benchmark("kabale", "greedy", deals=[shuffled(0)], luck=True, json="r.json")
    assert not list(folder.glob("r.json*"))


def test_what_a_benchmark_does_for_itself_adds_nothing_to_a_callers_count(folder):
    """A training run may score an agent in its own process."""
    with StepCounter() as counter:
        more = {"ceiling": True, "luck": True, "report": "r.html"}
        benchmark("KabaleDraw3", "greedy", games=3, jobs=0, **more)
    assert counter.steps == 0
