"""Files in the released formats, which every later release must open. Never make them anew."""

import json
import pickle
import shlex
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from helpers import env_id, make, read_results
from kabale_agents import Solution
from kabale_agents.human.storage import Storage
from kabale_agents.weights.archive import load_arrays
from kabale_env import read_episodes
from kabale_env.sb3 import PatienceVecEnv
from kabale_training import TrainingRun, benchmark

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored(folder):
    return shutil.copytree(STORED / "format-1", folder, dirs_exist_ok=True)


def test_episodes(stored):
    episodes = list(read_episodes("episodes.jsonl"))
    assert [(e.agent, e.end, e.last_position().foundation) for e in episodes] == [
        ("ppo", "gave up", 14)
    ]
    assert any(episodes[0].notes)


def test_a_saved_game_and_its_options(stored):
    storage = Storage(stored / "play")
    saved, preferences = storage.load_game("klondike"), storage.load_preferences()
    assert storage.warnings == []
    assert (saved.recorded.position.options.draw, saved.recorded.episode.marks) == (
        1,
        ["undo", "draw changed"],
    )
    assert (saved.statistics[3].played, preferences.scoring) == (1, "vegas")


def test_a_run_plays_as_it_did_and_resumes(stored, kabale):
    kabale("benchmark kabale --agent run --games 50 --jobs 1 --json now.json")
    assert_same_results("now.json", "results.json")
    kabale("train kabale --out run --resume --steps 1024")
    assert load_arrays(stored / "run/last.npz")[0]["steps"] == 1024


def test_pickles_of_version_0_1_go_on_as_they_would_have():
    stored = pickle.loads((STORED / "pickles-0.1.0/objects.pickle").read_bytes())
    for game in ("klondike", "kabale"):
        fresh, env = make(game, draw=1), stored[f"{game} env"]
        _, info = fresh.reset(seed=3)
        for step in range(30):
            action = int(info["action_mask"].argmax())
            *_, info = expected = fresh.step(action)
            if step >= 9:
                np.testing.assert_equal(env.step(action), expected)
                np.testing.assert_equal(stored[f"{game} position"].step(action), expected)
        np.testing.assert_equal(env.reset(), fresh.reset())
    vector = gym.make_vec(env_id("klondike"), 2)
    vector.reset(seed=3)
    np.testing.assert_equal(stored["vector env"].step([156, 156]), vector.step([156, 156]))
    assert stored["wrapped env"].step(0)[0]["obs"].shape == (282,)
    assert stored["sb3 env"].step(np.full(2, 52))[0].shape == (2, 281)
    assert stored["unreset env"].reset()[1]["face_down"] == 12
    assert isinstance(stored["solution"], Solution)


def test_a_saved_model_of_version_0_1_is_scored():
    results = benchmark("kabale", f"sb3:{STORED}/pickles-0.1.0/model.zip", games=50, jobs=0)
    assert "direct moves" in results.as_dict()["results"][0]["uses"]
    assert results.as_dict()["results"][0]["mean_foundation"] > 15


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_journal_resumes_without_playing_its_chunks_again(folder, kabale, version):
    """Each holds the first 500 games."""
    shutil.copy(STORED / f"journal-{version}.partial", "r.json.partial")
    line = "benchmark kabale --agent greedy --games 600 --jobs 1"
    kabale(f"{line} --json r.json --resume")
    kabale(f"{line} --json fresh.json")
    (resumed,), (fresh,) = read_results("r.json"), read_results("fresh.json")
    unrecorded = (
        dict.fromkeys(("endings", "mean_return", "mean_return_ci95")) if version == 1 else {}
    )
    if version == 1:
        del fresh["outcomes"]
    assert resumed == fresh | unrecorded | ({"stopped": None} if version < 3 else {})


@pytest.fixture
def second_release(folder):
    return shutil.copytree(STORED / "release-0.2.0", folder, dirs_exist_ok=True)


def assert_same_results(now, then):
    """Later releases may add keys and warnings, and widen the intervals of means."""
    left_out = ("warnings", "digest", "training")
    left_out += tuple(f"mean_{name}_ci95" for name in ("foundation", "face_down", "return"))
    for new, old in zip(read_results(now), read_results(then, *left_out), strict=True):
        assert {key: new[key] for key in old} == old


@pytest.mark.parametrize(
    ("arguments", "results"),
    [
        ("klondike --agent moves --agent cards/ --agent heuristic --agent greedy", "klondike.json"),
        ("kabale --agent mlp", "kabale.json"),
    ],
)
def test_runs_of_version_0_2_play_as_they_did(second_release, kabale, arguments, results):
    kabale(f"benchmark {arguments} --games 50 --jobs 1 --json now.json")
    assert_same_results("now.json", results)


@pytest.mark.parametrize("run", ["moves", "cards", "mlp"])
@pytest.mark.slow
def test_a_run_of_version_0_2_resumes_and_its_command_still_works(second_release, kabale, run):
    _, *words = shlex.split(json.loads(Path(run, "run.json").read_text("utf-8"))["command"])
    kabale(f"train {words[1]} --out {run} --resume --steps 5120")
    assert load_arrays(Path(run, "last.npz"))[0]["steps"] == 5120
    kabale("", *words, "--overwrite")
    assert load_arrays(Path(run, "last.npz"))[0]["steps"] == 4096


def test_episodes_of_version_0_2_open_and_are_played_again_alike(second_release, kabale):
    agents = "--agent heuristic --agent moves --games 2 --jobs 1"
    kabale(f"benchmark klondike --passes 3 --option reward=vegas {agents} --episodes now.jsonl")
    for now, then in zip(*map(read_episodes, ("now.jsonl", "episodes.jsonl")), strict=True):
        assert (now.actions, now.end) == (then.actions, then.end)
        assert [note["chosen"] for note in now.notes] == [note["chosen"] for note in then.notes]
    kabale("render episodes.jsonl --out page.html")


def test_a_journal_of_version_0_2_resumes_with_the_same_agents_only(second_release, kabale):
    """It holds the first 500 games of each agent."""
    line = "benchmark klondike --agent moves --agent heuristic@turns_up=2 --games 510 --jobs 1"
    shutil.copy("resumed.json.partial", "other.json.partial")
    shutil.copy("resumed.json", "then.json")
    assert "no interrupted run" not in kabale(f"{line} --json resumed.json --resume").err
    assert_same_results("resumed.json", "then.json")
    shutil.copy("cards/best.npz", "moves")
    assert "cannot resume" in kabale(f"{line} --json other.json --resume", status=2).err


@pytest.fixture
def third_release(folder):
    return shutil.copytree(STORED / "release-0.3.0", folder, dirs_exist_ok=True)


def test_pickles_keep_the_bytes_that_were_their_default(third_release):
    first = pickle.loads((STORED / "pickles-0.1.0/objects.pickle").read_bytes())
    third = pickle.loads(Path("objects.pickle").read_bytes())
    for env in (first["klondike env"], first["vector env"], third["env"], third["vector env"]):
        assert env.reset()[0].dtype == env.observation_space.dtype == np.int8
    assert third["sb3 env"].step(np.full(2, 52))[0].dtype == np.int8
    fresh = gym.make("kabale_env:KlondikeDraw3-v0", dtype="int8")
    np.testing.assert_array_equal(
        third["position"].observation, fresh.reset(seed=3)[0], strict=True
    )
    assert third["env"].reset(options={"position": third["position"]})[1]["face_down"] == 21
    third["vector env"].deals = [third["position"].deal]
    assert third["vector env"].restore(third["positions"])[0].shape == (2, 281)


def test_a_run_and_a_model_of_version_0_3_score_as_they_did_and_train_on(third_release, kabale):
    agents = "--agent run --agent sb3:model.zip --agent greedy"
    kabale(f"benchmark KabaleDraw3 {agents} --games 50 --jobs 0 --json now.json")
    assert_same_results("now.json", "results.json")
    now, then = (read_results(name)[0]["training"] for name in ("now.json", "results.json"))
    assert now.items() >= then.items()
    assert "greedy" in kabale("compare results.json").out
    kabale("train KabaleDraw3 --out run --resume --steps 1536")
    model = MaskablePPO.load("model.zip", PatienceVecEnv("KabaleDraw3", 8, dtype="int8"))
    assert model.learn(128, reset_num_timesteps=False).num_timesteps == 256 + 128


def test_a_dataset_episodes_and_a_journal_of_version_0_3_open(third_release, kabale, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    dataset = minari.load_dataset("kabale/kabale-draw3-stockdirect-prunetrue-greedy-v0")
    [about], episode = dataset.storage.get_episode_metadata([0]), dataset[0]
    observation, _ = dataset.recover_environment(dtype="int8").reset(options=about["options"])
    np.testing.assert_array_equal(observation, episode.observations[0], strict=True)

    kabale("render episodes.jsonl --out page.html")
    shutil.copy("resumed.json", "then.json")
    line = "benchmark kabale --agent greedy --option dtype=float32 --games 510 --jobs 0"
    assert "no interrupted run" not in kabale(f"{line} --json resumed.json --resume").err
    assert_same_results("resumed.json", "then.json")


def test_a_run_of_td_and_a_users_own_runs_of_version_0_4_open(folder, kabale):
    shutil.copytree(STORED / "release-0.4.0", folder, dirs_exist_ok=True)
    kabale("benchmark KabaleDraw3 --agent td/ --agent greedy --games 50 --jobs 0 --json now.json")
    assert_same_results("now.json", "results.json")
    assert "raw cards, at the budget" in kabale("compare own results.json --curves c.png").out
    assert all(episode.adapter for episode in read_episodes("episodes.jsonl"))
    advice = kabale("train KabaleDraw3 --out td --resume --steps 21000").out
    assert "--agent ./td " in advice  # and not the built-in agent
    assert load_arrays(Path("td/last.npz"))[0]["steps"] >= 21000


def test_runs_of_format_2_score_as_they_did_and_resume(folder, kabale):
    shutil.copytree(STORED / "run-format-2", folder, dirs_exist_ok=True)
    kabale("benchmark KlondikePlain --agent plain --games 20 --jobs 0 --json now.json")
    [now], [then] = read_results("now.json"), read_results("results.json")
    assert now["training"].items() >= then["training"].items()
    assert (now["outcomes"], now["settings"]) == (then["outcomes"], {"temperature": 1})
    kabale("train KlondikePlain --out plain --resume --steps 512")
    assert load_arrays(Path("plain/last.npz"))[0]["run"]["steps"] == 256 + 512

    run = TrainingRun("KabaleDraw3", "own", seed=1, settings={"rate": 0.1}, budget=200, resume=True)
    assert (run.steps, run.validation_is_due) == (100, False)
