"""Any algorithm: counted steps, validation, warm starts and callbacks."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from helpers import python, read_results, shuffled
from kabale_agents import load_agent, load_network
from kabale_agents.cards import CardNetwork
from kabale_env import Position, read_deals
from kabale_training import TrainingRun, benchmark, compare, train

TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 20, "threads": 1}
SMALL = {"budget": 400, "validations": 2, "validation_games": 5}


def first_legal(observation, mask):
    return mask.argmax()


def learnt(out, seed=0, **more):
    run = TrainingRun("KabaleDraw3", out, seed=seed, **SMALL | more)
    envs = run.make_envs(10, autoreset_mode="SameStep")
    _, info = envs.reset()
    while run.steps < run.budget:
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
        if run.validation_is_due:
            run.validate(first_legal)
    return run


@pytest.mark.slow
def test_three_seeds_become_a_group_at_the_budget_with_its_curve(kabale, folder):
    for seed in range(3):
        learnt(f"runs/mine/seed-{seed}", seed).score(first_legal, games=30, jobs=0)
    shown = kabale("compare runs/mine --baselines --curves c.png --json c.json").out
    group = json.loads((folder / "c.json").read_text("utf-8"))["groups"][0]
    assert (group["label"], group["track"]) == ("runs/mine", "raw cards, at the budget")
    assert [reason[:13] for reason in group["unranked"]] == ["it is partial"]
    [result] = read_results("runs/mine/seed-2/results.json")
    training = result["training"]
    assert (training["seed"], training["steps"], training["steps_counted"]) == (2, 400, True)
    assert [point["steps"] for point in training["curve"]] == [10, 200, 400]
    assert "declared" not in shown
    for picture in ("c.png", "runs/mine/seed-0/learning-curve.png"):
        Image.open(picture).verify()

    learnt("runs/mine/seed-3", 3)
    assert "1 of its runs have no score" in str(compare("runs/mine"))
    learnt("runs/mine/seed-3", 3, settings={"rate": 2}, overwrite=True).score("random", games=30)
    assert "rate" in str(compare("runs/mine"))


def test_runs_without_a_score_show_their_curves_alone(kabale, folder):
    learnt("a"), train("KabaleDraw3", "b", policy="mlp", steps=256, **TINY)
    shown = kabale("compare a b --baselines --curves c.png --report r.html --json c.json").out
    assert "not scored yet" in shown
    record = json.loads((folder / "c.json").read_text("utf-8"))
    assert (record["results"], list(record["unscored"])[:2]) == ([], ["a", "b"])
    assert "PPO-MLP-2M" in record["unscored"]
    assert "not a training run's folder" in kabale("compare .", status=2).err


def test_steps_that_the_user_sets_are_called_declared(folder):
    run = TrainingRun("KabaleDraw3", "run", **SMALL)
    with pytest.raises(ValueError, match="no steps"):
        run.score("random", games=5)
    run.steps = 1000
    assert "declared, not counted" in str(run.score("random", games=5, jobs=0))
    assert run.score("cards", games=5, jobs=0).as_dict()["results"][0]["training"]["steps"] > 10**6


def test_validation_is_the_benchmarks_and_leaves_the_generators_alone(folder):
    run, state = TrainingRun("VegasDraw3", "run", validation_games=30), torch.get_rng_state()
    for agent in ("heuristic", first_legal, lambda observation, mask: None):
        results = benchmark("VegasDraw3", agent, seed="validation", games=30, jobs=0)
        assert run.validate(agent)["mean_return"] == pytest.approx(
            results.as_dict()["results"][0]["mean_return"], abs=1e-4
        )
    assert torch.equal(state, torch.get_rng_state())


def test_seeds_deal_apart_and_test_deals_are_refused(kabale, folder):
    runs = [
        TrainingRun("KabaleDraw3", name, seed=seed)
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    ]
    first, same, other = ({game.deal for game in run.make_envs(8).snapshot()} for run in runs)
    assert first == same
    assert first.isdisjoint(other)
    kabale("deals kabale --games 3 --out d.txt")
    with pytest.raises(ValueError, match="test deals"):
        runs[0].make_envs(2, deals=read_deals("d.txt", "kabale"))


def test_a_runs_folder_is_never_taken_unasked_or_from_a_live_run(folder):
    learnt("run")
    with pytest.raises(ValueError, match="overwrite=True"):
        TrainingRun("KabaleDraw3", "run")
    code = "from kabale_training import *; TrainingRun('KabaleDraw3', 'run', overwrite=True)"
    assert "another run is writing" in python(code).stderr
    assert (folder / "run/progress.csv").exists()


@pytest.mark.parametrize("source", ["cards", "ppo", "td", "mlp"])
@pytest.mark.slow
def test_a_warm_start_begins_as_its_source_and_inherits_its_steps_and_help(kabale, source):
    if source == "mlp":
        train("KabaleDraw3", source, policy="mlp", steps=512, hidden=[7], **TINY)
    figures = []
    train("KabaleDraw3", "run", init=source, steps=256, callback=figures.append, **TINY)
    kabale("train KabaleDraw3 --out run --resume --steps 512")
    agents = {"source": source, "run": "run"}
    results = benchmark("KabaleDraw3", agents, seed="validation", games=20, jobs=0)
    before, after = results.as_dict()["results"]
    assert figures[0]["mean_foundation"] == pytest.approx(before["mean_foundation"])
    assert after["training"]["steps"] >= before["training"]["steps"] + 512
    assert (after["uses"], after["training"]["init"]) == (before["uses"], source)


def test_a_warm_start_from_other_rules_is_pretraining_and_a_clash_is_refused(kabale):
    train("klondike", "one", policy="mlp", steps=256, draw=1, **TINY)
    run = train("KlondikeDraw3", "run", init="one", steps=256, **TINY)
    [result] = benchmark("KlondikeDraw3", run, games=5, jobs=0).as_dict()["results"]
    assert result["track"] == "imitation or pretraining"
    for flags, cause in [
        ("--init cards --policy mlp --out x", "need --policy cards, not mlp"),
        ("--init cards --set width=3 --out x", "need width = 12, not 3"),
        ("--init nobody --out x", "no weights 'nobody'"),
        ("--init run --out run --overwrite", "is read by this command"),
    ]:
        assert cause in kabale(f"train KlondikeDraw3 {flags}", status=2).err


@pytest.mark.slow
def test_a_short_run_from_cards_keeps_its_strength(folder):
    figures = []
    train("KlondikeDraw3", "run", init="cards", steps=100_000, threads=1, callback=figures.append)
    assert min(point["win_rate"] for point in figures) > figures[0]["win_rate"] - 0.025


@pytest.mark.parametrize("name", ["cards", "ppo"])
def test_a_loaded_network_plays_as_its_agent_does(name):
    network = load_network(name, "KlondikeDraw3")
    agent = load_agent(name, "KlondikeDraw3")
    for seed in range(10):
        deal = shuffled(seed)
        position = Position("KlondikeDraw3", deal)
        mask = position.mask & (np.arange(157) < 156)
        logits, _ = network(torch.tensor(position.observation[None]), torch.tensor(mask[None]))
        agent.reset(0)
        assert agent.act(position.observation, position.mask) in (int(logits.argmax()), None)


def pretrained(game):
    return load_network("cards", game)


def test_a_network_that_loads_shipped_weights_is_not_on_the_track_of_raw_cards(folder):
    run = train("KabaleDraw3", "run", policy=pretrained, steps=256, **TINY)
    [result] = benchmark("KabaleDraw3", run, games=5, jobs=0).as_dict()["results"]
    assert result["track"] == "imitation or pretraining"
    assert isinstance(load_network(run, "kabale"), CardNetwork)


def test_a_callback_stops_a_run_and_is_refused_where_it_could_not_be_called(folder):
    seen = []

    def callback(figures):
        seen.append(figures["steps"])
        return figures["steps"] >= 512

    train("kabale", "run", policy="mlp", steps=1024, validations=4, callback=callback, **TINY)
    assert seen == [0, 256, 512]
    with pytest.raises(ValueError, match="one run in this process"):
        train("kabale", "runs", seeds=[0, 1], callback=callback)
