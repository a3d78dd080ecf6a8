"""A saved MaskablePPO model as an agent. Loading one runs its pickled code."""

import io
import pickle
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from kabale_agents.core.agent import BatchAgent, as_numbers
from kabale_agents.core.as_trained import as_trained
from kabale_agents.core.choosing import CHANCE, ChoosingAgent, MoveScores
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import RAW_CARDS, Traits
from kabale_agents.loading.sampling import at_temperature
from kabale_agents.loading.users import import_from
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options, learnt_rules
from kabale_env.position import rules_shown
from kabale_env.run_record import RunRecord
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import user_path

with needs_extra("train"):
    import torch
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.save_util import load_from_zip_file

_SETTINGS = (
    "policy_class",
    "policy_kwargs",
    "learning_rate",
    "n_envs",
    "n_steps",
    "batch_size",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "ent_coef",
    "vf_coef",
    "clip_range",
)


def saved_model(
    game: str,
    options: Mapping[str, Any],
    content: bytes,
    homes: Iterable[Path],
    direct: bool | None,
    normalize: str | None = None,
    temperature: float = 0.0,
) -> BatchAgent:
    """`homes` are the folders of its own modules. `normalize` is a saved `VecNormalize`."""
    for folder in homes:
        import_from(folder)
    saved = load_from_zip_file(io.BytesIO(content), device="cpu")[0] or {}
    if not issubclass(saved.get("policy_class", object), MaskableActorCriticPolicy):
        raise ValueError(
            "sb3: plays models of sb3_contrib.MaskablePPO, since others choose masked actions; "
            "score this one through a function (observation, mask) of your own"
        )
    model: Any = MaskablePPO.load(io.BytesIO(content), device="cpu", n_envs=1, seed=None)
    scaler = _scaler_in(normalize) if normalize else None
    player = _SavedModel(game, options, model, scaler)
    _check_scaling(model, player.game, scaler, normalize)

    last_observations = model._last_original_obs if scaler else model._last_obs
    record = RunRecord(
        policy=None,
        seed=model.seed,
        steps=int(max(model.num_timesteps, model._total_timesteps)),
        scored_step=model.num_timesteps,
        settings={name: _setting(saved.get(name)) for name in _SETTINGS},
        rules=None if last_observations is None else _rules_in(last_observations, player),
    )
    player.traits = player.traits.plus(about={"training": record.model_dump()})
    agent = at_temperature(player, temperature)
    if direct is not None:
        return agent
    trained = Options.checked(agent.game, model.policy_kwargs.get("env_options") or {})
    return as_trained(agent, trained)


def _check_scaling(model: Any, game: Game, scaler: Any, scaler_file: str | None) -> None:
    """A model must see observations on the scale that it learnt from."""
    space = model.observation_space
    if not np.array_equal((space.low, space.high), game.observation_bounds):
        raise ValueError(
            "it was trained behind a wrapper that changes the observations' bounds, such as "
            "RescaleObservation: score it through a function that scales them likewise"
        )
    # Our observations are whole numbers. A model that has taken no step has none to show.
    last = model._last_obs
    is_scaled = bool(scaler) if last is None else bool((last % 1).any())
    if is_scaled and space.dtype == np.int8:
        raise ValueError(
            "its scaled observations were cut to int8 in training, which made most of them 0: "
            'train it again in an env without dtype="int8"'
        )
    if is_scaled and not scaler:
        raise ValueError(
            "it was trained on scaled observations: save its VecNormalize too and add "
            "@normalize=FILE.pkl, or score it through a function that scales them likewise"
        )
    if scaler and not is_scaled:
        raise ValueError(f"it was trained on observations that {scaler_file} did not scale")


def _scaler_in(path: str) -> Any:
    """A saved `VecNormalize`, or None if it leaves the observations as they are."""
    scaler = pickle.loads(user_path(path).read_bytes())
    if scaler.norm_obs and scaler.ret_rms.count < 1:  # a reset alone feeds only `obs_rms`
        raise ValueError(
            f"the statistics in {path} have seen no step: save the VecNormalize that the model "
            "trained in, after the training"
        )
    return scaler if scaler.norm_obs else None


def _setting(value: Any) -> Any:
    """A schedule by its first value, and other objects by their words without an address."""
    if callable(value) and not isinstance(value, type):
        value = value(1.0)
    if isinstance(value, int | float):
        return value
    return re.sub(r" at 0x\w+", "", str(value))


def _rules_in(observations: Array, agent: BatchAgent) -> str:
    """In words: the agent's rules, corrected by what its last training step showed."""
    seen = agent.game.as_records(observations)
    hidden = seen["pile_size"].sum(axis=1) - (seen["pile"] > 0).sum(axis=1)
    is_open = bool(((hidden == 0) & (seen["pile_face_down"].sum(axis=1) > 1)).any())
    options = replace(agent.options, open_cards=is_open, **rules_shown(agent.game, seen))
    return learnt_rules(agent.game.name, options.as_dict())


class _SavedModel(ChoosingAgent):
    kind_of_score = CHANCE

    def __init__(self, game: str, options: Mapping[str, Any], model: Any, scaler: Any) -> None:
        super().__init__(game, options)
        self._policy = model.policy
        self._scaler = scaler
        self._policy.set_training_mode(False)
        is_stock = type(self._policy.features_extractor).__name__ == "FlattenExtractor"
        usual = (RAW_CARDS,) if is_stock else ()
        self.traits = Traits(uses=uses_of(self._policy) or usual)
        fits_observations = model.observation_space.shape == (self.game.observation_size,)
        fits_actions = model.action_space == gym.spaces.Discrete(self.game.actions)
        if not (fits_observations and fits_actions):
            raise ValueError(f"it was trained on other spaces than those of {self.game.env_id}")
        self._dtype = model.observation_space.dtype

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        numbers = as_numbers(observations).astype(self._dtype)
        if self._scaler is not None:
            numbers = self._scaler.normalize_obs(numbers)
        with torch.no_grad():
            found = self._policy.get_distribution(torch.as_tensor(numbers), masks.astype(bool))
        return MoveScores(np.where(masks, found.distribution.probs.numpy(), -np.inf))
