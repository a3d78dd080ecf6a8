import csv
import json
import pathlib
import shlex

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sb3_contrib import MaskablePPO

from helpers import (
    GAMES,
    KILL,
    KILLED,
    count_lines,
    make,
    read_results,
    shuffled,
    start,
    stop_signals,
    wait_for,
)
from kabale_agents import load_agent
from kabale_agents.loading.names import parse_value
from kabale_agents.moves.describing import FeatureMaker
from kabale_agents.moves.feature_cache import FeatureCache
from kabale_agents.weights.archive import load_arrays
from kabale_env import Position
from kabale_env.sb3 import PatienceVecEnv
from kabale_training import train
from kabale_training.learning.settings import Settings
from kabale_training.learning.settings_file import as_toml, checked_settings, read_settings
from kabale_training.policy import CardPolicy, MoveScoringPolicy

SMALL = "envs = 32\nrollout_steps = 16\nbatch_size = 128\nvalidation_games = 20\nthreads = 1\n"


@pytest.fixture
def small(folder):
    """Flags for a run with tiny rollouts."""
    (folder / "small.toml").write_text(SMALL + "validations = 2\n")
    return "--config small.toml"


def same_weights(first, second):
    (_, one), (_, other) = load_arrays(first), load_arrays(second)
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.slow
def test_a_short_run_beats_random_and_its_own_start(kabale, folder):
    (folder / "quick.toml").write_text("envs = 128\nbatch_size = 512\nvalidation_games = 300\n")
    kabale("train klondike --steps 100000 --threads 1 --config quick.toml --out run")
    kabale("benchmark klondike --agent random --agent run --games 500 --jobs 1 --json r.json")
    random, trained = read_results("r.json")
    assert trained["win_rate_ci95"][0] > random["win_rate_ci95"][1] + 0.15

    with (folder / "run/progress.csv").open() as file:
        history = list(csv.DictReader(file))
    assert history[0].keys() >= {"games", "won", "mean_foundation", "mean_face_down"}
    best = max(reversed(history), key=lambda point: int(point["won"]))
    assert float(best["win_rate"]) > float(history[0]["win_rate"]) + 0.1
    assert load_arrays(folder / "run/best.npz")[0]["steps"] == int(best["steps"])
    assert "torch" in json.loads((folder / "run/run.json").read_text("utf-8"))["versions"]
    assert read_settings(folder / "run/settings.toml")["envs"] == 128
    assert any((folder / "run/tensorboard").glob("events.*"))
    Image.open(folder / "run/learning-curve.png").verify()
    assert "not for Kabale-v0" in kabale("benchmark kabale --agent run", status=2).err


@pytest.mark.parametrize(
    "flags",
    ["", "--policy mlp", pytest.param("--policy cards", marks=pytest.mark.slow), "--passes 2"],
)
@pytest.mark.slow
def test_the_recorded_command_gives_the_same_weights(kabale, folder, small, flags):
    for name, seed in (("a", 3), ("c", 4)):
        kabale(f"train kabale {small} {flags} --steps 1024 --seed {seed} --out {name}")
    _, *recorded, _ = shlex.split(load_arrays(folder / "a/last.npz")[0]["command"])
    kabale("", *recorded, "b")
    assert same_weights(folder / "a/last.npz", folder / "b/last.npz")
    assert not same_weights(folder / "a/last.npz", folder / "c/last.npz")
    rules = flags if "passes" in flags else ""
    kabale(f"benchmark kabale {rules} --agent a --games 5 --jobs 1")


def test_a_run_is_never_overwritten_unasked(kabale, folder, small):
    line = f"train kabale {small} --steps 512 --out run"
    kabale(line)
    before = (folder / "run/last.npz").read_bytes()
    (folder / "run/notes.txt").write_text("mine")
    assert "--overwrite" in kabale(line, status=2).err
    assert "has draw = 3, not 1" in kabale(f"{line} --resume --draw 1", status=2).err
    kabale(f"{line} --overwrite --deals missing.txt", status=2)
    assert (folder / "run/last.npz").read_bytes() == before
    kabale(f"{line} --overwrite --seed 1")
    assert (folder / "run/last.npz").read_bytes() != before
    assert (folder / "run/notes.txt").exists()
    (folder / "run/checkpoint.npz").write_bytes(before[:100])
    assert "damaged" in kabale("train kabale --out run --resume", status=2).err


@pytest.mark.parametrize("policy", ["moves", "mlp", "cards"])
@pytest.mark.slow
def test_a_run_that_diverges_says_so_and_keeps_its_sound_weights(folder, policy):
    (folder / "wild.toml").write_text(SMALL + "learning_rate = 1e30\n")
    process = start(f"train kabale --policy {policy} --config wild.toml --steps 2048 --out run")
    errors = process.communicate()[1]
    assert process.returncode == 2
    assert "diverged" in errors.splitlines()[-1]
    assert "Traceback" not in errors
    for name in ("best", "last", "checkpoint"):
        arrays = load_arrays(folder / f"run/{name}.npz")[1]
        assert all(np.isfinite(array).all() for array in arrays.values())


def test_a_run_keeps_its_own_copy_of_the_deals(kabale, folder, small):
    (folder / "mine.txt").write_text(shuffled(0))
    kabale(f"train kabale {small} --steps 512 --deals mine.txt --out run")
    kabale(f"train kabale {small} --steps 512 --out other")
    assert not same_weights(folder / "run/last.npz", folder / "other/last.npz")
    (folder / "mine.txt").unlink()
    kabale("train kabale --out run --resume --steps 1024")
    assert load_arrays(folder / "run/last.npz")[0]["steps"] == 1024


@pytest.mark.parametrize("stop", stop_signals("SIGINT", "SIGKILL"))
@pytest.mark.slow
def test_a_stopped_run_goes_on(kabale, folder, stop):
    (folder / "long.toml").write_text(SMALL + "validations = 1000\n")
    process = start("train kabale --config long.toml --steps 1000000 --out run")
    wait_for(lambda: count_lines("run/progress.csv") > 2, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (KILLED if stop == KILL else 130)

    before = load_arrays(folder / "run/checkpoint.npz")[0]
    kabale(f"train kabale --out run --resume --steps {before['steps'] + 512}")
    after, arrays = load_arrays(folder / "run/checkpoint.npz")
    assert after["history"][: len(before["history"])] == before["history"]
    assert after["steps"] == before["steps"] + 512
    assert arrays["optimiser/0/step"] == after["steps"] // 128


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("policy", [MoveScoringPolicy, CardPolicy, "MlpPolicy"])
@pytest.mark.parametrize("is_native", [True, False])
def test_policies_work_in_a_users_own_script(tmp_path, game, policy, is_native):
    env = PatienceVecEnv(game, 4, illegal="raise") if is_native else make(game, illegal="raise")
    model = MaskablePPO(policy, env, n_steps=16, batch_size=16, n_epochs=2, seed=0).learn(64)
    model.save(tmp_path / "model")
    loaded, env = MaskablePPO.load(tmp_path / "model"), make(game, illegal="raise")
    observation, _ = env.reset(seed=0)
    for _ in range(10):
        masks = env.get_wrapper_attr("action_masks")()
        action, _ = model.predict(observation, action_masks=masks, deterministic=True)
        assert action == loaded.predict(observation, action_masks=masks, deterministic=True)[0]
        observation, *_ = env.step(action)


@pytest.mark.parametrize("activation", [torch.nn.ReLU, torch.nn.Tanh])
def test_a_rollout_samples_by_the_chances_that_the_update_sees(activation):
    env = PatienceVecEnv("klondike", 4000, stock="direct", draw=1)
    extras = {"activation_fn": activation, "env_options": {"stock": "direct", "draw": 1}}
    policy = MaskablePPO(MoveScoringPolicy, env, n_steps=2, policy_kwargs=extras, seed=0).policy
    policy.scorer[-1].weight.data *= 200
    observations, masks = torch.as_tensor(env.reset()), env.action_masks()
    observations[:3000], masks[:3000] = observations[-1], masks[-1]
    with torch.no_grad():
        actions, values, log_chances = policy(observations, action_masks=masks)
    assert masks[np.arange(4000), actions].all()

    updated = policy.evaluate_actions(observations, actions, torch.as_tensor(masks))
    torch.testing.assert_close(updated[:2], (values, log_chances), atol=1e-4, rtol=0)
    chances = policy.get_distribution(observations[:1], masks[:1]).distribution.probs[0].detach()
    assert (chances > 0.05).sum() > 2
    shares = actions[:3000].bincount(minlength=len(chances)) / 3000
    torch.testing.assert_close(shares, chances, atol=0.03, rtol=0)


def test_cached_features_are_the_computed_ones(monkeypatch):
    env = PatienceVecEnv("klondike", 50, stock="direct")
    maker = FeatureMaker(env.game)
    remembered, batches = FeatureCache(maker), []
    for _ in range(3):
        batches.append((env.game.as_records(env.reset()), env.action_masks()))
    observations, masks = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    for batch in batches[:2]:
        remembered.make(*batch)
    for known in (150, 100):
        some = np.random.default_rng(0).permutation(known)[:70]
        expected = maker.describe(observations[some], masks[some])
        if known == 100:
            monkeypatch.setattr(maker, "describe", None)
        np.testing.assert_equal(remembered.find(observations[some], masks[some]), expected)


SETTINGS = st.fixed_dictionaries(
    {"game": st.sampled_from(GAMES), "steps": st.integers(1, 10**12)},
    optional={
        "draw": st.sampled_from([1, 3]),
        "passes": st.integers(1, 127),
        "hidden": st.lists(st.integers(1, 512), min_size=1, max_size=3),
        "gamma": st.floats(0, 1),
        "learning_rate": st.floats(1e-9, 1),
    },
).map(Settings.checked)


@given(SETTINGS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]))
def test_settings_survive_editors(tmp_path_factory, settings, encoding, newline):
    path = tmp_path_factory.getbasetemp() / "typed.toml"
    text = "My first run\n\n# a comment\n" + as_toml(settings).replace("gae_lambda", "GAE-Lambda")
    path.write_text(text, encoding, newline=newline)
    assert Settings.checked(read_settings(path)) == settings


@given(SETTINGS, st.integers(0, 400), st.text('=[]"\n#.-x9 ', max_size=2))
def test_mutated_settings_are_read_as_written_or_refused(tmp_path_factory, settings, place, junk):
    path, text = tmp_path_factory.getbasetemp() / "mutated.toml", as_toml(settings)
    path.write_text(text[:place] + junk + text[place + 1 :])
    try:
        values = read_settings(path)
        checked_settings({"game": settings.game} | values, path)
    except ValueError as error:
        values = {}
        assert str(path) in str(error)  # noqa: PT017
    written = json.loads(settings.model_dump_json())
    assert sum(value != written[name] for name, value in values.items()) <= 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "unknown setting 'learning_rat'"),
        ("gamma = 2", "gamma should be less than or equal to 1"),
        ("steps: 5", "line 1"),
        ("hidden: [256, 256]\nseed = 1", "line 1"),
        ("learning rate: 0.01\nseed = 1", "line 1"),
        ("lerning_rate: 1e-2\nseed = 1", "line 1"),
        ("epochs = true", "epochs should be a valid integer"),
        ("options.reward = 'vegas'", "reward must be"),
        ("options = 3", "options must be a table"),
        ("deals = 3", "deals must be a file's name"),
        ("policy = 'crads'", "moves, cards, mlp, td or module:Class"),
        ("format = 2", "format 2"),
        ("", "no setting"),
    ],
)
def test_a_bad_setting_is_named(kabale, folder, text, cause):
    (folder / "bad.toml").write_text(text)
    assert cause in kabale("train kabale --out run --config bad.toml", status=2).err
    assert not (folder / "run").exists()


def test_settings_are_checked_once_the_flags_are_merged_in(kabale, folder):
    (folder / "part.toml").write_text("batch_size = 100\nvalidation_games = 5\nthreads = 1")
    line = "train kabale --config part.toml --steps 3200 --out run"
    assert "batch_size must divide" in kabale(line, status=2).err
    kabale(f"{line} --set envs=100")
    assert load_arrays(folder / "run/last.npz")[0]["steps"] == 3200


TINY = {"envs": 32, "rollout_steps": 16, "batch_size": 128, "validation_games": 20, "threads": 1}


def test_the_function_is_the_command(kabale, folder, small):
    err = kabale(
        f"train kabale {small} --steps 1000 --set hidden=[5,4] --option draw=1 --out a"
    ).err
    assert "training for 1,024 steps" in err
    run = train(
        "kabale", "b", steps=1000, hidden=[5, 4], options={"draw": 1}, validations=2, **TINY
    )
    assert same_weights(folder / "a/last.npz", run / "last.npz")
    kabale("benchmark kabale --draw 1 --group runs=[ab] --games 5 --jobs 1")


@pytest.fixture
def with_tf32():
    """Once this is set, torch raises for anyone who reads the older `allow_tf32`."""
    before = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    yield
    torch.backends.cuda.matmul.fp32_precision = before


def test_training_leaves_the_callers_torch_as_it_was(folder, with_tf32):
    before = torch.get_rng_state(), torch.get_num_threads()
    train("kabale", "run", policy="cards", steps=512, **TINY | {"threads": 3})
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


@pytest.mark.slow
def test_a_short_run_on_raw_cards_learns(folder):
    settings = TINY | {"envs": 64, "batch_size": 256, "validation_games": 200, "validations": 1}
    with (
        train("klondike", "run", policy="cards", steps=50_000, **settings) / "progress.csv"
    ).open() as file:
        before, after = csv.DictReader(file)
    assert float(after["mean_face_down"]) < float(before["mean_face_down"]) - 1


def test_a_run_with_no_memory_never_sees_the_hand_again(folder, monkeypatch):
    options = {"stock": "turn", "memory": False, "prune": False}
    run = train("kabale", "run", policy="cards", steps=512, options=options, **TINY)
    assert load_arrays(run / "best.npz")[0]["env_options"] == {
        "draw": 3,
        "memory": False,
        "reward": "win",
    }
    forgetful, remembering = (Position("kabale", shuffled(0), memory=m) for m in (False, True))
    agents = [load_agent(run, "kabale", p.options.as_dict()) for p in (forgetful, remembering)]
    assert agents[0].uses == agents[1].uses == ("raw cards",)
    for _ in range(8):
        for agent, position in zip(agents, (forgetful, remembering), strict=True):
            position.step(52)
            agent.act(position.observation, position.mask)
        assert agents[0].explain() == agents[1].explain()


def test_a_chosen_reward_is_learnt_and_picks_the_best_weights(folder):
    options = {"passes": 1, "reward": "vegas"}
    run = train("klondike", "run", steps=2048, validations=4, options=options, **TINY)
    with (run / "progress.csv").open() as file:
        history = list(csv.DictReader(file))
    best = max(reversed(history), key=lambda point: float(point["mean_return"]))
    about = load_arrays(run / "best.npz")[0]
    assert (about["steps"], about["env_options"]["reward"]) == (int(best["steps"]), "vegas")
    assert float(best["mean_return"]) == pytest.approx(5 * float(best["mean_foundation"]) - 52)


@pytest.mark.slow
def test_a_file_that_is_held_open_does_not_end_the_run(kabale, folder, small, monkeypatch):
    replace = pathlib.Path.replace

    def as_on_windows(draft, target):
        if target.name == "progress.csv":
            raise PermissionError
        return replace(draft, target)

    monkeypatch.setattr(pathlib.Path, "replace", as_on_windows)
    assert "open in another program" in kabale(f"train kabale {small} --steps 512 --out run").err
    assert load_arrays(folder / "run/last.npz")[0]["steps"] == 512


def test_a_settings_file_may_name_the_home_folder(folder, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder / "home"))
    (folder / "s.toml").write_text('deals = "~/deals.txt"')
    assert read_settings(folder / "s.toml")["deals"] == str(folder / "home/deals.txt")


@pytest.mark.parametrize("policy", [MoveScoringPolicy, CardPolicy])
@pytest.mark.parametrize("net_arch", [None, {"pi": [7], "vf": [7]}, [7]], ids=str)
def test_every_form_of_net_arch_works_on_float_observations(policy, net_arch):
    env = PatienceVecEnv("kabale", 4)
    model = MaskablePPO(policy, env, n_steps=16, policy_kwargs={"net_arch": net_arch}).learn(64)
    assert ((2, 7) in [weights.shape for weights in model.policy.parameters()]) == bool(net_arch)


def test_a_policy_is_not_fooled_by_spaces_of_the_right_size():
    lookalike = gym.spaces.Box(0, 1, (282,)), gym.spaces.Discrete(157)
    with pytest.raises(ValueError, match="unchanged spaces"):
        MoveScoringPolicy(*lookalike, lambda _: 0.1)


@pytest.mark.parametrize("policy", ["moves", "cards", "mlp", "td"])
def test_the_documented_defaults_are_the_real_ones(policy):
    page = (pathlib.Path(__file__).parents[2] / "docs/training-reference.md").read_text("utf-8")
    table = page[page.index("| setting | `moves`") :].partition("\n\n")[0]
    head, _, *rows = ([cell.strip(" `") for cell in row.split("|")] for row in table.splitlines())
    defaults = Settings.checked({"game": "kabale", "policy": policy}).given()
    for row in rows:
        name, cell = row[1], row[head.index(policy)]
        if not cell:
            with pytest.raises(ValueError, match=f"{name} is a setting of"):
                Settings.checked({"game": "kabale", "policy": policy, name: 1})
        elif cell != "by length":
            assert defaults[name] == parse_value(cell), name
