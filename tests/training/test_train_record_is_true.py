"""Ordinary use of `TrainingRun` and `train` never gives a wrong record, and loses no file."""

import argparse
import concurrent.futures
import functools
import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import raises_in_torch, read_results, shuffled
from kabale_agents.weights.archive import load_arrays
from kabale_env import Position, Positions
from kabale_env.deals.streams import benchmark_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.run_record import method_differences
from kabale_env.run_record.folder import read_stored_run
from kabale_env.support.checks import parse_whole_number, whole_number
from kabale_training import TrainingRun, benchmark, compare, train
from kabale_training.learning import planning, recorder

STORED = Path(__file__).parents[1] / "stored"
TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 5, "threads": 1}
MLP = TINY | {"policy": "mlp", "hidden": [4], "validations": 1}


@pytest.fixture(autouse=True)
def no_pictures(folder, monkeypatch):
    """Drawing the curve would take most of these tests' time."""
    monkeypatch.setattr(recorder.Recorder, "_draw_curve", lambda self: None)


def first_legal(observation, mask):
    return mask.argmax()


def new_run(out="run", game="KabaleDraw3", **more):
    return TrainingRun(game, out, **{"budget": 100, "validation_games": 2} | more)


def play(envs, steps, **reset):
    _, info = envs.reset(**reset)
    for _ in range(steps):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))


def trained(out="run", calls=10, **more):
    run = new_run(out, **more)
    play(run.make_envs(10, autoreset_mode="SameStep"), calls)
    return run


def result_of(run, agent=first_legal, games=3, **more):
    [result] = run.score(agent, games=games, **more).as_dict()["results"]
    return result


def record_in(folder):
    return read_stored_run(Path(folder)).record


def first_test_deals(count):
    return [deal_line(deal) for deal in benchmark_deals(0, range(count)).tolist()]


def test_an_agent_of_an_imported_module_is_scored_as_it_is_now(folder, monkeypatch):
    (folder / "model.py").write_text(
        "state = {'trained': False}\n"
        "log = open('log.txt', 'w')\n"
        "def agent(observation, mask):\n"
        "    log.write('.')\n"
        "    return mask.argmax() if state['trained'] else None\n"
    )
    monkeypatch.syspath_prepend(folder)
    model = __import__("model")
    model.state["trained"] = True
    with model.log:
        result = result_of(trained(), model.agent)
    del sys.modules["model"]
    assert result["outcomes"] == result_of(trained("other"))["outcomes"]


def test_a_run_reads_and_replaces_only_what_it_wrote(folder):
    result_of(trained())
    (folder / "run/tensorboard").mkdir()
    mine = ["checkpoint.npz", "best.npz", "settings.toml", "tensorboard/events.out.tfevents.1"]
    for name in mine:
        (folder / "run" / name).write_text("draw = 1\nsteps = 1e9")
    run = trained(overwrite=True)
    assert not (folder / "run/results.json").exists()
    training = result_of(run)["training"]
    assert (training["rules"], training["finished"]) == ("Kabale, draw 3", True)
    with pytest.raises(ValueError, match=r"settings\.toml belongs to no run"):
        train("kabale", "run", overwrite=True, steps=256, **MLP)
    with pytest.raises(ValueError, match="no run of kabale train"):
        train("kabale", "run", resume=True)
    assert all((folder / "run" / name).read_text("utf-8").startswith("draw") for name in mine)


@pytest.mark.parametrize("name", ["progress.csv", "run.json", "results.json"])
@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_another_programs_file_of_the_same_name_is_never_replaced(folder, name, flag):
    (folder / "run").mkdir()
    (folder / "run" / name).write_text('{"format": 1}')
    with pytest.raises(ValueError, match=f"{name} belongs to no run"):
        new_run(**{flag: True})
    assert [path.name for path in (folder / "run").iterdir()] == [name]


def test_overwriting_a_run_of_kabale_train_spares_the_users_files(folder):
    shutil.copytree(STORED / "release-0.3.0/run", "run")
    (folder / "run/tensorboard").mkdir()
    for name in ("deals.txt", "init.npz", "tensorboard/notes.txt"):
        (folder / "run" / name).write_text("mine")
    (folder / "run/tensorboard/events.out.tfevents.1").touch()
    result_of(trained(overwrite=True))
    left = {path.name for path in (folder / "run").rglob("*")}
    assert left == {"deals.txt", "init.npz", "tensorboard", "notes.txt", "run.json", "results.json"}


def by_attribute(envs, deals):
    envs.deals = deals
    play(envs, 1)


def by_starts(envs, deals):
    envs.starts = Positions.of([Position("KabaleDraw3", deal) for deal in deals])
    play(envs, 1)


def by_reset(envs, deals):
    play(envs, 1, options={"deal": deals * 20})


def by_position(envs, deals):
    play(envs, 1, options={"position": [Position("KabaleDraw3", deal) for deal in deals] * 20})


def at_the_next_deal(envs, deals):
    _, info = envs.reset()
    envs.deals = deals
    for _ in range(60):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("way", [by_attribute, by_starts, by_reset, by_position, at_the_next_deal])
@pytest.mark.slow
def test_test_deals_are_recorded_whichever_way_they_come(way, mode):
    run = new_run()
    deals = first_test_deals(6)
    way(run.make_envs(40, autoreset_mode=mode, max_episode_steps=20), [deals[1], deals[5]])
    result = result_of(run, games=3)
    assert result["training"]["scored_deals_seen"] == 1
    assert "it was trained on 1 of the deals that it was scored on" in result["unranked"]
    assert record_in("run").scored_deals_seen == 2


def test_the_record_has_the_rules_and_the_help_that_were_played():
    run = new_run(game="kabale")
    play(run.make_envs(10, draw=1, open_cards=True), 10)
    result = result_of(run)
    assert result["training"]["rules"] == "Kabale, draw 1, open_cards=True"
    assert "it was trained on other rules: Kabale, draw 1, open_cards=True" in result["unranked"]

    run = new_run("curriculum", game="kabale")
    envs = run.make_envs(10, draw=1, stock="direct", stall_limit=12)
    envs.draw = 3
    play(envs, 10)
    result = result_of(run)
    assert result["training"]["rules"] == "Kabale, draw 1; Kabale, draw 3"
    assert result["uses"] == ["raw cards", "direct moves"]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_only_moves_count(mode):
    run = new_run(budget=8 * 100)
    envs = run.make_envs(8, autoreset_mode=mode, stall_limit=2)
    _, info = envs.reset()
    moves = 0
    for _ in range(100):
        moves += np.count_nonzero(envs.snapshot().end == 0)
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
    assert run.steps == moves
    assert (moves == 800) == (mode == "SameStep")
    assert result_of(run)["training"]["finished"]  # it made all the calls that it planned


def test_a_run_that_stopped_early_is_unfinished():
    for seed in range(3):
        result = result_of(trained(f"runs/seed-{seed}", seed=seed, calls=5))
    assert (result["training"]["steps"], result["training"]["finished"]) == (50, False)
    [group] = compare("runs").as_dict()["groups"]
    assert "its training is unfinished" in group["unranked"]
    assert group["track"] == "raw cards"


def test_a_prolonged_run_is_no_seed_of_a_straight_one(caplog):
    train("kabale", "runs/seed-0", steps=512, **MLP)
    train("kabale", "runs/seed-1", seed=1, steps=256, **MLP)
    assert "they differ in steps (512 and 256)" in caplog.text
    train("kabale", "runs/seed-1", resume=True, steps=512)
    [group] = benchmark("kabale", "runs", games=2, jobs=0).as_dict()["groups"]
    assert "first_length.steps" in " ".join(group["unranked"])


def test_weights_that_are_copied_out_tell_of_their_whole_run(folder):
    train(
        "kabale",
        "run",
        steps=1024,
        callback=lambda figures: figures["steps"],
        **MLP | {"validations": 4},
    )
    for finished, steps in ((False, 256), (True, 1024)):
        shutil.copy("run/best.npz", "copy.npz")
        [result] = benchmark("kabale", "copy.npz", games=1, jobs=0).as_dict()["results"]
        assert (result["training"]["finished"], result["training"]["steps"]) == (finished, steps)
        train("kabale", "run", resume=True)


@pytest.mark.slow
def test_a_full_result_is_kept_unless_the_user_says_so(folder, caplog):
    run = trained()
    result_of(run, games=2)
    result_of(run, games=6)
    full = (folder / "run/results.json").read_text("utf-8")
    assert result_of(run, games=2)["games"] == 2
    assert result_of(run, lambda observation, mask: 1 / 0, games=6)["errors"] == 6
    assert (folder / "run/results.json").read_text("utf-8") == full
    assert "keeps its result of 6 games" in caplog.text
    result_of(run, games=2, overwrite=True)
    assert read_results("run/results.json")[0]["games"] == 2


def linear(rate):
    return lambda left: rate * left


def settings_of(seed, rate=0.1):
    return argparse.Namespace(
        seed=seed,
        out=Path(f"runs/seed-{seed}"),
        schedule=linear(rate),
        clip=functools.partial(min, np.float32(0.5)),
        env={"seed": seed, "wrappers": {"b", "a"}, "thing": object()},
        first_stage=f"stage1/seed-{seed}/weights.pt",
        device=f"cuda:{seed}",
    )


@pytest.mark.slow
def test_seeds_of_one_method_are_one_method_and_another_is_told_as_it_starts(caplog):
    for seed in range(3):
        result_of(trained(f"runs/seed-{seed}", seed=seed, settings=settings_of(seed)))
    assert compare("runs").as_dict()["groups"][0]["track"] == "raw cards, at the budget"
    assert "one method" not in caplog.text
    run = trained("runs/seed-3", seed=3, settings=settings_of(3, rate=0.2))
    assert "they differ in schedule.rate (0.1 and 0.2)" in caplog.text
    result_of(run)
    assert "schedule.rate" in " ".join(compare("runs").as_dict()["groups"][0]["unranked"])
    with pytest.raises(ValueError, match="settings must be a mapping"):
        new_run(settings=[1])


def test_seeds_that_start_from_their_own_first_stages_are_one_method():
    for seed, rate in enumerate((0.01, 0.01, 0.02)):
        train("kabale", f"first-{seed}", seed=seed, steps=256, learning_rate=rate, **MLP)
        train("kabale", f"second-{seed}", seed=seed, steps=256, init=f"first-{seed}", **MLP)
    first, same, other = (record_in(f"second-{seed}") for seed in range(3))
    assert method_differences(first, same) == {}
    assert method_differences(first, other) == {"init.learning_rate": ("0.01", "0.02")}


def test_a_stored_run_and_its_repetition_today_are_one_method(kabale):
    stored = record_in(STORED / "release-0.4.0/td")
    kabale(stored.command.removeprefix("kabale ").replace("'", "").replace("20000", "200"))
    assert method_differences(stored, record_in("td")) == {"steps": ("20000", "200")}


def test_runs_on_threads_get_the_weights_that_they_get_in_turn(folder):
    (folder / "noisy.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, game): super().__init__(281, 54)\n"
        "    def forward(self, observations, masks):\n"
        "        outputs = super().forward(observations / 24) + torch.rand(54)\n"
        "        return outputs[:, 1:], outputs[:, 0]\n"
    )
    network = runpy.run_path("noisy.py")["Net"]

    def weights(name, seed):
        run = train("kabale", f"{name}{seed}", policy=network, seed=seed, steps=256, **TINY)
        return load_arrays(run / "last.npz")[1]

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        together = list(pool.map(weights, "aa", (0, 1)))
    np.testing.assert_equal(together, [weights("b", 0), weights("b", 1)])


@pytest.mark.parametrize("value", [500, 5e2, np.int64(500), np.float32(500), np.array(500)])
def test_every_form_of_a_whole_number_is_read(value):
    assert type(whole_number("x", value, 0)) is int
    assert new_run(budget=value).budget == record_in("run").settings["budget"] == 500


@pytest.mark.parametrize("value", [0.5, True, np.True_, "5", float("nan"), np.array([5]), None])
def test_anything_else_is_no_whole_number(value):
    with pytest.raises(ValueError, match="budget must be a whole number"):
        new_run(budget=value)
    assert not Path("run").exists()


def test_a_typed_whole_number_may_have_an_exponent():
    assert [parse_whole_number(text) for text in ("1e6", "1_000", "2.5e1")] == [10**6, 1000, 25]
    for text in ("1.5", "nan", "1e999999999", "many", ""):
        with pytest.raises(ValueError, match="not a whole number"):
            parse_whole_number(text)


def test_deals_are_taken_as_a_file_or_as_lines(kabale, folder):
    lines = [shuffled(0), shuffled(1)]
    (folder / "deals.txt").write_text("\n".join(lines))
    flags = ",".join(f"{name}={json.dumps(value)}" for name, value in TINY.items())
    kabale(f"train kabale --policy mlp --steps 2.56e2 --deals deals.txt --set {flags} --out a")
    train("kabale", "b", policy="mlp", steps=np.int64(256), deals=iter(lines), **TINY)
    np.testing.assert_equal(load_arrays(Path("a/last.npz"))[1], load_arrays(Path("b/last.npz"))[1])
    assert method_differences(record_in("a"), record_in("b")) == {}
    train("kabale", "b", resume=True, deals=lines)
    with pytest.raises(ValueError, match="other deals"):
        train("kabale", "b", resume=True, deals=lines[:1])
    assert new_run().make_envs(2, deals=Path("deals.txt")).deals == lines


def test_a_resumed_run_goes_on_with_its_steps_its_clock_its_curve_and_new_deals():
    first = new_run(resume=True, settings={"rate": 1})  # in a new folder it just starts
    envs = first.make_envs(10, autoreset_mode="SameStep")
    first_deals = {game.deal for game in envs.snapshot()}
    play(envs, 3, options={"deal": first_test_deals(1)[0]})
    before = first.validate(first_legal)
    play(envs, 1)

    with pytest.raises(ValueError, match=r"differ in rate \(1 and 2\), seed \(0 and 1\)"):
        new_run(resume=True, settings={"rate": 2}, seed=1)
    second = new_run(resume=True, settings={"rate": 1})
    with pytest.raises(ValueError, match="taken over"):
        first.validate(first_legal)
    assert second.steps == 40
    envs = second.make_envs(10, autoreset_mode="SameStep")
    assert first_deals.isdisjoint(game.deal for game in envs.snapshot())
    play(envs, 6)
    assert second.validate(first_legal)["seconds"] > before["seconds"]
    training = result_of(second)["training"]
    assert [point["steps"] for point in training["curve"]] == [30, 100]
    assert (training["steps"], training["finished"], training["resumes"]) == (100, True, 1)
    assert training["scored_deals_seen"] == 1


def test_the_steps_of_a_job_that_is_killed_are_on_disk(monkeypatch):
    monkeypatch.setattr("kabale_training.learning.meter._SECONDS_BETWEEN_SAVES", 0)
    trained(calls=3)
    assert (record_in("run").steps, record_in("run").finished) == (30, False)


def test_a_users_run_of_version_0_4_resumes():
    shutil.copytree(STORED / "release-0.4.0/own/seed-1", "run")
    curve = record_in("run").curve
    run = TrainingRun("KabaleDraw3", "run", seed=1, settings={"rate": 0.1}, budget=256, resume=True)
    training = result_of(run)["training"]
    assert (training["steps"], training["finished"]) == (256, True)
    assert training["curve"] == [point.model_dump() for point in curve]


def test_simulated_steps_are_recorded_and_set_the_track():
    def simulating(observation, mask):
        Position.sample("KabaleDraw3", observation).step(mask.argmax())
        return mask.argmax()

    run = trained()
    many = Positions.of([Position("KabaleDraw3", shuffled(seed)) for seed in range(7)])
    many.step(many.masks.argmax(axis=1))
    run.validate(simulating)  # which is no training
    result = result_of(run)
    assert (result["training"]["simulated_steps"], result["training"]["steps"]) == (7, 100)
    assert result["track"] == "search"
    assert result_of(trained("plain"))["track"] == "raw cards"


@raises_in_torch
def test_a_run_for_a_cluster_needs_no_gpu_here():
    def order(device, is_for_cluster):
        flags = {"game": "kabale", "device": device}
        return planning.Order(flags, Path("run"), None, False, False, None, is_for_cluster)

    for refused in (order("cuda:99", False), order("gpu", True)):
        with pytest.raises(ValueError, match="cannot use device"), planning.planned_runs(refused):
            pass
    with planning.planned_runs(order("cuda:99", True)) as [plan]:
        assert plan.settings.device == "cuda:99"


def test_the_command_that_scores_a_run_has_the_quotes_of_any_shell(capsys):
    train("kabale", Path("my runs", "a"), steps=256, **MLP)
    command = 'kabale benchmark kabale --option draw=3 --agent "my runs/a" --seed validation'
    assert f"score it with: {command}\n" in capsys.readouterr().out


def test_a_score_from_before_more_training_says_so():
    result_of(trained())
    assert compare("run").as_dict()["results"][0]["warnings"] == []
    trained(budget=200, resume=True).validate(first_legal)
    [warning] = compare("run").as_dict()["results"][0]["warnings"]
    assert "scored after 100 steps, and has since trained on to 200" in warning
