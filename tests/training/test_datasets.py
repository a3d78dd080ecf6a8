"""`kabale dataset`: what Minari and d3rlpy make of its datasets, and what it refuses."""

import os
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from helpers import count_lines, python, read_results, start, wait_for
from kabale_training.cli import run
from kabale_training.datasets import recording

minari = pytest.importorskip("minari")
DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("agent", "knows"), [("heuristic", "seen"), ("solver", "all")])
def test_a_dataset_opens_in_minari_and_replays_in_its_env(kabale, agent, knows):
    line = f"dataset klondike --draw 1 --agent {agent} --games 3 --jobs 1"
    kabale(line)
    dataset = minari.load_dataset(f"kabale/klondike-draw1-{agent}-v0")
    assert dataset.storage.metadata["knows"] == knows
    assert dataset.total_episodes >= 2
    env = dataset.recover_environment()
    abouts = dataset.storage.get_episode_metadata(range(dataset.total_episodes))
    for episode, about in zip(dataset, abouts, strict=True):
        observation, info = env.reset(options=about["options"])
        for step, action in enumerate(episode.actions):
            assert np.array_equal(episode.observations[step], observation)
            assert np.array_equal(episode.infos["action_mask"][step], info["action_mask"])
            observation, reward, terminated, _, info = env.step(action)
            assert (episode.rewards[step], episode.terminations[step]) == (reward, terminated)
        assert episode.terminations[-1] != episode.truncations[-1]
    assert isinstance(env, gym.Env)
    assert "--overwrite" in kabale(line, status=2).err
    kabale(f"{line} --overwrite --games 1")
    assert minari.load_dataset(dataset.id).total_episodes == 1


def test_a_datasets_time_limit_suits_d3rlpy_and_cuts_no_game(kabale):
    kabale("dataset kabale --agent random --option stall_limit=127 --games 2 --jobs 0 --id a-v0")
    env = minari.load_dataset("a-v0").recover_environment()
    limited = gym.wrappers.TimeLimit(env, env.spec.max_episode_steps)  # as `get_minari` does
    most_progress = 12 + 35 + 52  # cards turned up, played from the hand, and new highs
    assert limited.spec.max_episode_steps >= 127 * (most_progress + 1)


def test_a_dataset_is_collected_in_the_game_that_its_options_name(kabale):
    kabale("dataset klondike --option stock=direct,prune=true --games 2 --jobs 0")
    dataset = minari.load_dataset("kabale/klondike-draw3-stockdirect-prunetrue-heuristic-v0")
    options = dataset.recover_environment().unwrapped.options
    assert (options.stock, options.prune) == ("direct", True)
    assert all(156 not in episode.actions for episode in dataset)


@pytest.mark.slow
def test_a_dataset_resumes_and_clears_the_draft_of_a_killed_run(kabale, user_agents):
    line = "dataset kabale --agent user_agents:Troubled --games 70 --jobs 1 --id mine-v0 --out sets"
    (user_agents / "hang").touch()
    process = start(line)
    wait_for((user_agents / "hanging").exists, process)
    process.kill()
    process.communicate()
    (user_agents / "hang").unlink()
    (user_agents / "sets/.draft-mine-v0").mkdir()
    assert "70 games of 70 deals" in kabale(f"{line} --resume").out
    assert count_lines("games") == 60 + 20
    assert [path.name for path in (user_agents / "sets").iterdir()] == ["mine-v0"]


def test_minari_keeps_each_episodes_deal_and_one_more_observation_than_actions(kabale):
    seed = 2**64 - 1  # Minari's own seeds are as large
    kabale(f"dataset KabaleDraw3 --agent greedy --games 2 --seed {seed} --jobs 0 --id a-v0")
    dataset = minari.load_dataset("a-v0")
    env = dataset.recover_environment()
    for number, episode in enumerate(dataset):
        assert np.array_equal(episode.observations[0], env.reset(seed=seed + number)[0])
        assert {len(values) for values in episode.infos.values()} == {len(episode.actions) + 1}
        assert len(episode.observations) == len(episode.actions) + 1


def test_minari_can_collect_from_a_recovered_env(kabale):
    """It seeds with uint64 values, and needs the same info on reset and on every step."""
    pytest.importorskip("jax", reason="Minari's collector needs JAX")
    kabale("dataset KabaleDraw3 --agent greedy --games 1 --jobs 0 --id a-v0")
    env = minari.DataCollector(minari.load_dataset("a-v0").recover_environment(), record_infos=True)
    _, info = env.reset()
    for _ in range(3):
        *_, info = env.step(info["action_mask"].argmax())
    with pytest.warns(UserWarning, match="is set to None"):
        [episode] = env.create_dataset("collected-v0")
    assert len(episode.infos["action_mask"]) == 4


@pytest.mark.parametrize("output", ["--id mine-v0 --out sets", "--chat c.jsonl"])
def test_a_second_run_on_one_dataset_is_refused_before_it_touches_a_file(
    kabale, folder, monkeypatch, output
):
    line = f"dataset KabaleDraw3 --agent greedy --games 2 --jobs 0 {output}"
    read_episodes = recording._episodes
    statuses = []

    def files():
        """All but the empty lock, which older versions of filelock touch when they try it."""
        paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
        return {path: path.stat().st_mtime_ns for path in paths}

    def second_run_while_the_first_writes(lines):
        before = files()
        for more in ("--seed 5", "--seed 5 --overwrite", "--resume"):
            statuses.append(run(f"{line} {more}".split()))
        assert files() == before
        yield from read_episodes(lines)

    monkeypatch.setattr(recording, "_episodes", second_run_while_the_first_writes)
    assert "another run is writing" in kabale(line).err
    assert statuses == [2, 2, 2]
    assert not list(folder.rglob("*.lock"))


def test_chats_replace_only_chats_unless_told_to(kabale):
    kabale("benchmark KabaleDraw3 --agent greedy --games 1 --jobs 0 --episodes e.jsonl")
    episodes = Path("e.jsonl").read_bytes()
    line = "dataset KabaleDraw3 --agent greedy --games 1 --jobs 0 --chat e.jsonl"
    assert "holds no chats" in kabale(line, status=2).err
    assert Path("e.jsonl").read_bytes() == episodes
    kabale(f"{line} --overwrite")
    chats = Path("e.jsonl").read_bytes()
    kabale(f"{line} --seed 1")
    assert episodes != chats != Path("e.jsonl").read_bytes()


WITH_D3RLPY = """
import runpy, sys
import d3rlpy, gymnasium, minari, numpy as np
assert gymnasium.__version__ == "1.0.0"
sys.modules["kabale_env"] = None  # that environment has no kabale

sys.argv = ["with_d3rlpy.py", "mine-v0", "100"]
example = runpy.run_path({example!r}, run_name="__main__")
stored = list(minari.load_dataset("mine-v0"))
assert len(example["dataset"].episodes) == len(stored) == 5
for read, episode in zip(example["dataset"].episodes, stored):
    assert np.array_equal(read.observations, episode.observations[:-1])
    assert np.array_equal(read.actions[:, 0], episode.actions)
    assert read.terminated == episode.terminations[-1]

# The docs warn that d3rlpy's own reader is one observation out from the second episode on.
minari.MinariDataset.recover_environment = lambda self: gymnasium.make("CartPole-v1")
shifted = d3rlpy.datasets.get_minari("mine-v0")[0].episodes[1]
assert np.array_equal(shifted.actions[:, 0], stored[1].actions)
assert np.array_equal(shifted.observations[0], stored[0].observations[-1])
"""


@pytest.mark.slow
@pytest.mark.skipif(
    "D3RLPY_PATH" not in os.environ, reason="needs d3rlpy's packages in D3RLPY_PATH"
)
def test_d3rlpy_learns_from_a_dataset_and_its_network_is_scored(kabale):
    kabale("dataset KabaleDraw3 --games 5 --jobs 0 --id mine-v0")
    script = WITH_D3RLPY.format(example=str(DOCS / "examples/with_d3rlpy.py"))
    result = python(script, env=os.environ | {"PYTHONPATH": os.environ["D3RLPY_PATH"]})
    assert result.returncode == 0, result.stderr

    page = (DOCS / "other-trainers.md").read_text("utf-8")
    Path("offline.py").write_text(re.search(r"# offline\.py\n.*?(?=```)", page, re.S)[0])
    agent = "offline:Player@weights=q_values.pt"
    kabale(f"benchmark KabaleDraw3 --agent {agent} --games 5 --jobs 0 --json r.json")
    assert read_results("r.json")[0]["mean_foundation"] > 1
