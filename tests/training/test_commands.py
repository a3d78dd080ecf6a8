"""`solve`, `deals`, `render` and `dataset`."""

import json
import signal

import gymnasium as gym
import minari
import numpy as np
import pytest
from PIL import Image

from helpers import GAMES, count_lines, python, read_results, shuffled, start, wait_for
from kabale_env import read_deals, read_episodes


@pytest.mark.parametrize("game", GAMES)
def test_solve_writes_verdicts_episodes_and_winnable_deals(kabale, game):
    outputs = "--json r.json --episodes e.jsonl --winnable w.txt"
    kabale(f"solve {game} --draw 1 --passes 3 --games 12 --seconds 0.2 --jobs 1 {outputs}")
    results, episodes = read_results("r.json"), list(read_episodes("e.jsonl"))
    assert [r["deal"] for r in results] == kabale(f"deals {game} --games 12").out.splitlines()
    winnable = [result["deal"] for result in results if result["verdict"] == "winnable"]
    assert winnable == list(read_deals("w.txt", game)) == [episode.deal for episode in episodes]
    for episode in episodes:
        assert (episode.won, episode.knows) == (True, "all")
        assert episode.options == {"draw": 1, "passes": 3}


def test_ctrl_c_keeps_the_finished_verdicts_and_resume_adds_the_rest(kabale, folder):
    line = "solve kabale --games 1500 --seconds 60 --jobs 2 --json r.json"
    process = start(line)
    wait_for(lambda: count_lines("r.json.partial") > 2, process)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert json.loads((folder / "r.json").read_text())["complete"] is False
    finished = json.loads((folder / "r.json").read_text())["results"]
    assert 0 < len(finished) < 1500

    kabale(f"{line} --resume --jobs 1")
    results = json.loads((folder / "r.json").read_text())["results"]
    assert [r["deal"] for r in results] == kabale("deals kabale --games 1500").out.splitlines()
    assert all(result in results for result in finished)


@pytest.mark.parametrize("file_format", ["digits", "pysol", "solvitaire"])
def test_deals_converts_there_and_back(kabale, file_format):
    kabale(f"deals klondike --games 3 --seed 5 --format {file_format} --out other.txt")
    lines = kabale("deals klondike --deals other.txt").out
    assert lines == kabale("deals klondike --games 3 --seed 5").out
    assert kabale("deals klondike --deals other.txt --show").out.count("Deal ") == 3


def test_a_bad_deal_leaves_the_output_as_it_was(kabale, folder):
    (folder / "in.txt").write_text(f"{shuffled(0)}\n{shuffled(1)[:-3]}\n")
    (folder / "out.txt").write_text("earlier")
    err = kabale("deals klondike --deals in.txt --out out.txt", status=2).err
    assert "in.txt, line 2: a deal has 52 cards, not 51" in err
    assert (folder / "out.txt").read_text() == "earlier"


def test_render_writes_the_chosen_episode(kabale, folder):
    kabale("benchmark kabale --agent greedy --games 2 --jobs 1 --episodes e.jsonl")
    for name in ("a.gif", "a.png", "a.txt"):
        kabale(f"render e.jsonl --index 1 --out {name}")
    _, episode = read_episodes("e.jsonl")
    with Image.open("a.gif") as animation, Image.open("a.png") as picture:
        assert (animation.n_frames, animation.size) == (len(episode.actions) + 1, picture.size)
    assert episode.end in (folder / "a.txt").read_text("utf-8")
    assert "episodes 0 to 1" in kabale("render e.jsonl --index 2 --out a.png", status=2).err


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


def without(*modules):
    """Code after which these modules cannot be imported, and `run` is the command."""
    blocked = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    return blocked + "from kabale_training.cli import run\n"


def test_ppo_plays_without_torch(folder):
    line = "benchmark kabale --agent ppo --games 3 --jobs 1"
    result = python(without("torch", "textual", "ray") + f"sys.exit(run({line.split()}))")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("torch", "train kabale --out run", "train"),
        ("textual", "play kabale", "play"),
        ("minari", "dataset kabale", "dataset"),
        ("ray", "solve kabale --ray auto", "ray"),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(folder, module, line, extra):
    result = python(without(module) + f"sys.exit(run({line.split()}))")
    assert result.returncode == 2
    assert f"[{extra}]" in result.stderr.splitlines()[-1]
    assert "pip install" in result.stderr
