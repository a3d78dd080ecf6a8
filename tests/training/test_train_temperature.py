"""The key `temperature`, and runs that are validated both ways."""

import csv

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from helpers import batch_of, made, shuffled
from kabale_agents import load_agent
from kabale_agents.core.playing import play_game
from kabale_env import Position
from kabale_env.deals.streams import benchmark_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.sb3 import PatienceVecEnv
from kabale_training import benchmark, train

TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "threads": 1, "validations": 1}
DIRECT = {"stock": "direct", "prune": True}


@pytest.mark.parametrize("temperature", [1, 3])
def test_moves_are_drawn_by_their_probabilities_to_the_power_of_one_over_it(temperature):
    position = Position("klondike", shuffled(1), **DIRECT)
    greedy = load_agent("ppo", "klondike", DIRECT)
    greedy.act(position.observation, position.mask)
    chances = greedy.explain()["scores"]
    assert len(chances) > 2
    expected = np.array(list(chances.values())) ** (1 / temperature)

    agent = load_agent(f"ppo@temperature={temperature}", "klondike", DIRECT)
    count = 1500
    actions = agent.act_batch(
        np.tile(position.observation, (count, 1)), np.tile(position.mask, (count, 1))
    )
    shares = [np.mean(actions == int(action)) for action in chances]
    assert sum(shares) == pytest.approx(1)
    assert shares == pytest.approx(expected / expected.sum(), abs=0.04)


def test_a_game_is_the_same_alone_and_in_any_batch():
    name = "cards@temperature=2"
    deals = benchmark_deals("validation", range(3))
    together = batch_of(name, "kabale", deals, [5, 6, 7])
    alone = play_game(made(name, "kabale"), Position("kabale", deal_line(deals[2])), seed=7)
    assert alone.actions == together[2].actions
    assert alone.actions != batch_of(name, "kabale", deals[2:], [8])[0].actions


def test_a_saved_model_takes_it_and_its_result_says_so(folder):
    MaskablePPO("MlpPolicy", PatienceVecEnv("kabale", 2), n_steps=32, seed=0).save("model")
    names = ["sb3:model.zip", "sb3:model.zip@temperature=0", "sb3:model.zip@temperature=1"]
    plain, cold, warm = benchmark("kabale", names, games=4, jobs=0).as_dict()["results"]
    assert plain["outcomes"] == cold["outcomes"] != warm["outcomes"]
    assert warm["settings"] == {"temperature": 1}


@pytest.mark.slow
def test_a_run_without_the_adapter_is_scored_as_it_validated_best(folder):
    run = train("KlondikePlain", "run", policy="mlp", steps=256, validation_games=150, **TINY)
    names = {"run": run, "cold": "run@temperature=0", "warm": "run@temperature=1"}
    results = benchmark("KlondikePlain", names, seed="validation", games=150, jobs=0)
    chosen, cold, warm = results.as_dict()["results"]
    assert warm["won"] > cold["won"]  # the likeliest move of a new network goes in circles
    assert (chosen["outcomes"], chosen["digest"]) == (warm["outcomes"], warm["digest"])
    assert cold["digest"] != warm["digest"]
    rows = list(csv.DictReader((run / "progress.csv").read_text("utf-8").splitlines()))
    assert max((int(row["won"]), float(row["temperature"])) for row in rows) == (warm["won"], 1)


def test_a_run_behind_the_adapter_is_validated_by_its_likeliest_moves_alone(folder):
    figures = []
    train(
        "kabale",
        "run",
        policy="mlp",
        steps=256,
        validation_games=2,
        callback=figures.append,
        **TINY,
    )
    assert "temperature" not in figures[-1]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("td@temperature=1", "takes no temperature"),
        ("ppo@temperature=-1", "a number of 0 or more"),
        ("ppo@temperature=warm", "a number of 0 or more"),
        ("ppo@temperature=true", "a number of 0 or more"),
    ],
)
def test_a_temperature_that_means_nothing_is_refused(name, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(name, "kabale")
