"""Scoring a saved Stable-Baselines3 model."""

import pytest
import torch
from gymnasium.wrappers import RescaleObservation, TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from helpers import make, python
from kabale_env.sb3 import PatienceVecEnv
from kabale_training import benchmark

DIRECT = {"stock": "direct", "prune": True}


@pytest.mark.parametrize("game", ["kabale", "klondike"])
@pytest.mark.slow
def test_a_saved_model_scores_no_worse_than_in_its_own_direct_game(folder, game):
    model = MaskablePPO("MlpPolicy", PatienceVecEnv(game, 2, **DIRECT), n_steps=32, seed=0)
    with torch.no_grad():
        model.policy.action_net.weight *= 100
    model.save("model")
    own, official = (
        benchmark(game, {"m": name}, games=300, options=options, jobs=0, episodes=True)
        for name, options in (("sb3:model.zip", DIRECT), ("sb3:model.zip@direct=true", {}))
    )
    assert official["m"].won.sum() >= own["m"].won.sum() > 0
    # The adapter bars the way back, so the moves are the same until the model turns round.
    for direct, adapted in zip(own.episodes(), official.episodes(), strict=True):
        start, *positions = direct.replay()
        visited, turn = {(start.table().piles, start.table().foundations)}, start.game.turn
        moves = (action for action in adapted.actions if action != turn)
        for position, action in zip(positions, direct.actions, strict=True):
            table = position.table()
            if (cards := (table.piles, table.foundations)) in visited or action == turn:
                break
            visited.add(cards)
            assert next(moves) == action


def test_a_model_under_vec_normalize_needs_its_statistics(folder):
    env = VecNormalize(PatienceVecEnv("kabale", 4))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, seed=0).learn(64)
    model.save("model")
    env.save("norm.pkl")
    with pytest.raises(ValueError, match="normalize=FILE"):
        benchmark("kabale", "sb3:model.zip", jobs=0)
    results = benchmark(
        "kabale", "sb3:model.zip@normalize=norm.pkl", games=1, jobs=0, episodes=True
    )
    [episode] = results.episodes()
    for position, action in zip(episode.replay(), episode.actions, strict=False):
        scaled = env.normalize_obs(position.observation)
        assert action == model.predict(scaled, action_masks=position.mask, deterministic=True)[0]


def tiny_model(env, algorithm=MaskablePPO, **arguments):
    return algorithm("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, **arguments).learn(16)


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda env: RescaleObservation(env, 0, 1), "such as RescaleObservation"),
        (lambda env: TransformObservation(env, lambda o: o / 52, None), "scaled observations"),
    ],
)
def test_a_model_that_learnt_from_scaled_observations_is_refused(kabale, wrap, cause):
    tiny_model(wrap(make("kabale"))).save("model")
    assert cause in kabale("benchmark kabale --agent sb3:model.zip --jobs 0", status=2).err


def test_statistics_that_did_not_scale_a_models_training_are_refused(kabale):
    def refusal(model, statistics):
        agent = f"sb3:{model}.zip@normalize={statistics}.pkl"
        return kabale(f"benchmark kabale --agent {agent} --jobs 0", status=2).err

    for dtype in ("float32", "int8"):
        tiny_model(env := VecNormalize(PatienceVecEnv("kabale", 2, dtype=dtype))).save(dtype)
        env.save(f"{dtype}.pkl")
    tiny_model(PatienceVecEnv("kabale", 2)).save("plain")
    (fresh := VecNormalize(PatienceVecEnv("kabale", 2))).reset()
    fresh.save("fresh.pkl")
    assert "have seen no step" in refusal("float32", "fresh")
    assert "were cut to int8" in refusal("int8", "int8")
    assert "did not scale" in refusal("plain", "float32")


def test_a_plain_ppo_model_is_refused_in_one_line(kabale):
    tiny_model(make("kabale"), PPO).save("model")
    assert "MaskablePPO" in kabale("benchmark kabale --agent sb3:model.zip --jobs 0", status=2).err


def test_a_model_with_only_its_rewards_normalised_is_scored_and_other_rules_are_named(folder):
    tiny_model(VecNormalize(PatienceVecEnv("kabale", 2, draw=1), norm_obs=False)).save("model")
    for draw in (1, 3):
        results = benchmark("kabale", "sb3:model.zip", games=2, draw=draw, jobs=0).as_dict()
        warnings = results["results"][0]["warnings"]
        assert ("it was trained on other rules: Kabale, draw 1" in warnings) == (draw == 3)


@pytest.mark.slow
def test_a_models_own_modules_are_found_beside_it(kabale, folder):
    (folder / "models").mkdir()
    (folder / "models/eyes.py").write_text(
        "from stable_baselines3.common.torch_layers import FlattenExtractor\n"
        "class Eyes(FlattenExtractor): pass\n"
    )
    script = (
        "import eyes, gymnasium, sb3_contrib; env = gymnasium.make('kabale_env:Kabale-v0');"
        "own = {'features_extractor_class': eyes.Eyes};"
        "sb3_contrib.MaskablePPO('MlpPolicy', env, policy_kwargs=own).save('model')"
    )
    assert python(script, cwd="models").returncode == 0
    kabale("benchmark kabale --agent sb3:models/model.zip --games 2 --jobs 1")
