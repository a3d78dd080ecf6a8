"""A task's name fixes its rules, help, deals and budget, wherever it stands."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO

from helpers import read_results, shuffled
from kabale_agents import load_agent, solve
from kabale_env import Position, Positions, from_text, planes, read_episodes, to_text
from kabale_env.sb3 import PatienceVecEnv
from kabale_env.tasks import TASKS
from kabale_training import benchmark, train
from kabale_training.learning.settings import Settings

ENVS = {
    "KlondikeDraw3": {"draw": 3, "stock": "direct", "prune": True},
    "KlondikeDraw1": {"draw": 1, "stock": "direct", "prune": True},
    "KabaleDraw3": {"draw": 3, "stock": "direct", "prune": True},
    "VegasDraw3": {"draw": 3, "passes": 3, "prune": True, "reward": "vegas"},
    "VegasDraw1": {"draw": 1, "passes": 1, "prune": True, "reward": "vegas"},
    "KlondikePlain": {"draw": 3},
}


@pytest.mark.parametrize("name", [task.name for task in TASKS])
def test_a_tasks_name_gives_the_same_game_everywhere(name):
    env = gym.make(f"kabale_env:{name}-v0").unwrapped
    check_env(env, skip_render_check=True)
    observation, _ = env.reset(seed=0)
    made = [
        env,
        gym.make_vec(f"kabale_env:{name}-v0", 2),
        PatienceVecEnv(name),
        Position(name.lower(), shuffled(0)),
        Position.sample(name, observation),
        Positions.sample(name, observation),
    ]
    assert [thing.options.as_dict() for thing in made] == [ENVS[name]] * len(made)
    assert planes(name, observation)["draw"] == ENVS[name]["draw"]
    assert (from_text(name, to_text(name, observation)) == observation).all()
    assert load_agent("random", name).options.as_dict() == ENVS[name]
    position = Position(name, shuffled(1))
    for action in solve(name, shuffled(1), seconds=0.2).actions:
        assert not position.step(action)[-1]["illegal"]


def test_an_env_may_change_only_what_no_score_depends_on():
    env = gym.make("kabale_env:KlondikeDraw3-v0", dtype="float32", reward="win", stall_limit=12)
    assert env.unwrapped.options.reward == "win"
    for change in ({"draw": 1}, {"prune": False}, {"open_cards": True}, {"memory": False}):
        with pytest.raises(ValueError, match="the task KlondikeDraw3 fixes"):
            gym.make("kabale_env:KlondikeDraw3-v0", **change)
    with pytest.raises(ValueError, match="fixes draw=1"):
        Position.sample("KlondikeDraw1", env.reset()[0])


@pytest.mark.parametrize(
    "flags",
    [
        "--draw 1",
        "--passes 3",
        "--option reward=win",
        "--option open_cards=true",
        "--option stock=direct",
    ],
)
@pytest.mark.parametrize("command", ["benchmark KlondikeDraw3", "train KlondikeDraw3 --out run"])
def test_flags_that_would_change_the_rules_are_refused(kabale, command, flags):
    assert "the task KlondikeDraw3 fixes" in kabale(f"{command} {flags}", status=2).err


@pytest.mark.slow
def test_a_task_is_scored_on_all_its_deals_or_says_that_it_is_partial(kabale, folder):
    assert "partial" not in kabale("benchmark KabaleDraw3 --agent greedy --json all.json").out
    assert "partial: the first 30" in kabale("benchmark KabaleDraw3 --games 30 --json few.json").out
    records = (json.loads((folder / name).read_text("utf-8")) for name in ("all.json", "few.json"))
    assert [(r["task"], r["games"], r["partial"]) for r in records] == [
        ("KabaleDraw3", 10_000, False),
        ("KabaleDraw3", 30, True),
    ]


@pytest.mark.parametrize("name", ENVS)
@pytest.mark.slow
def test_an_agent_is_shown_the_tasks_env(name, folder):
    shown = []

    def factory(game, options):
        def act(observation, mask):
            shown.append((game, options, observation.copy(), mask.copy()))
            return mask.argmax()

        return act

    [episode] = benchmark(name, factory, games=1, jobs=0, episodes=True).episodes()
    game, options, observation, mask = shown[0]
    start = Position(name, episode.deal)
    assert (game, episode.task) == (start.game.name, name)
    assert options.items() >= ENVS[name].items()
    np.testing.assert_equal((observation, mask), (start.observation, start.mask))


@pytest.mark.parametrize("agent", ["ppo", "greedy", "random@direct=true"])
def test_the_plain_task_refuses_an_agent_behind_the_adapter(kabale, agent):
    assert "does not allow" in kabale(f"benchmark KlondikePlain --agent {agent}", status=2).err


def test_a_stock_model_from_the_tasks_env_is_scored_with_no_flag(folder):
    model = MaskablePPO("MlpPolicy", gym.make("kabale_env:KlondikeDraw3-v0"), n_steps=64, seed=0)
    model.learn(64).save("model.zip")
    named, flagged = (
        benchmark(game, agent, games=40, jobs=0).as_dict()["results"][0]
        for game, agent in [
            ("KlondikeDraw3", "sb3:model.zip"),
            ("klondike", "sb3:model.zip@direct=true"),
        ]
    )
    assert (named["outcomes"], named["warnings"]) == (flagged["outcomes"], [])
    assert "direct moves" in named["uses"]


@pytest.mark.parametrize("name", ENVS)
def test_training_defaults_to_the_budget_in_the_tasks_env(name):
    settings = Settings.checked({"game": name})
    assert (settings.steps, settings.minutes) == (1_966_080, None)
    assert Settings.checked({"game": name, "minutes": 1}).steps is None
    trained = settings.training_options()
    expected = {"stock": "turn", "prune": False, "passes": None} | ENVS[name]
    assert {key: getattr(trained, key) for key in expected} == expected


def test_a_run_under_a_task_resumes_and_is_scored(kabale, folder):
    tiny = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 10}
    train("KlondikePlain", "run", policy="mlp", steps=256, threads=1, **tiny)
    kabale("train KlondikePlain --out run --resume --steps 512")
    assert "has game = KlondikePlain" in kabale("train klondike --out run --resume", status=2).err
    kabale("benchmark KlondikePlain --agent run --games 10 --json r.json --episodes e.jsonl")
    [result] = read_results("r.json")
    assert (result["uses"], result["training"]["steps"]) == (["raw cards"], 512)
    assert {episode.task for episode in read_episodes("e.jsonl")} == {"KlondikePlain"}


def test_dataset_takes_a_task(kabale):
    pytest.importorskip("minari")
    assert "stockdirect" in kabale("dataset KabaleDraw3 --games 2 --jobs 1").out


def test_the_other_commands_take_a_task(kabale, folder):
    assert kabale("deals VegasDraw1").out == kabale("deals klondike").out
    assert "draw 1, 1 pass" in kabale("solve VegasDraw1 --games 2 --seconds 0.1 --jobs 1").out
    position = Position("klondike", shuffled(0), draw=1)
    (folder / "p.txt").write_text(to_text("klondike", position.observation))
    assert "draw 1, 1 pass, reward=vegas" in kabale("advise VegasDraw1 p.txt").out
    assert "draw must be 3" in kabale("advise VegasDraw3 p.txt", status=2).err
