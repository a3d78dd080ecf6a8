"""Stable-Baselines3 policies that score each legal move with one shared network."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np

from kabale_agents.core.as_trained import view_under
from kabale_agents.core.traits import FEATURES, LOOKAHEAD, RAW_CARDS
from kabale_agents.features.lookahead import DEFAULT_LOOKAHEAD
from kabale_agents.games import toolkit_of
from kabale_agents.scorer.agents import SCORE, VALUE
from kabale_agents.scorer.describing import FeatureMaker
from kabale_agents.scorer.network import new_network, run_network
from kabale_agents.weights import Layer
from kabale_env.env import game_of
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.support.extras import needs_extra
from kabale_training.feature_cache import FeatureCache

with needs_extra("train"):
    import torch
    from sb3_contrib.common.maskable.distributions import MaskableDistribution
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
    from torch import Tensor, nn

    from kabale_agents.cards.network import NEVER, CardNetwork

__all__ = ["CardPolicy", "MoveScoringPolicy"]

Widths = Sequence[int] | Mapping[str, Sequence[int]] | None
Assessment = tuple[Tensor, Tensor, Tensor]  # actions, their log-probabilities, and values (n, 1)


class _MovePolicy(MaskableActorCriticPolicy):
    """All that Stable-Baselines3 asks of a policy, in terms of `_assess`."""

    _may_stop = False  # the masks of its games always offer the turn

    def _take_spaces(
        self, spaces: tuple[gym.Space[Any], gym.Space[Any]], env_options: Mapping[str, Any] | None
    ) -> None:
        self._game = game_of(*spaces)
        self._options = Options.checked(self._game, env_options or {})

    def _assess(self, obs: Tensor, masks: Any, in_rollout: bool) -> Assessment:
        """Actions may be padded with -1, and log-probabilities with NEVER."""
        raise NotImplementedError

    def _sample(self, chances: Tensor) -> Tensor:
        return torch.multinomial(chances, 1)

    def _assessed(self, obs: PyTorchObs, masks: Any, in_rollout: bool = False) -> Assessment:
        assert isinstance(obs, Tensor)
        if masks is None:
            records = self._game.as_records(obs.numpy(force=True))
            _, masks = view_under(self._game, self._options, records)
            masks[:, -1] |= self._may_stop
        return self._assess(obs, masks, in_rollout)

    def _build_optimizer(self, lr_schedule: Schedule) -> None:
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"env_options": self._options.as_dict()}

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_chances, values = self._assessed(obs, action_masks, in_rollout=True)
        if deterministic:
            chosen = log_chances.argmax(dim=1, keepdim=True)
        else:
            chosen = self._sample(log_chances.softmax(dim=1))
        return actions.gather(1, chosen)[:, 0], values, log_chances.gather(1, chosen)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, log_chances, values = self._assessed(obs, action_masks)
        taken = torch.where(legal == actions[:, None], log_chances, NEVER).amax(dim=1)
        return values, taken, -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)

    def get_distribution(
        self, obs: PyTorchObs, action_masks: Array | None = None
    ) -> MaskableDistribution:
        actions, log_chances, _ = self._assessed(obs, action_masks)
        # The padding's action, -1, lands in a spare column.
        logits = log_chances.new_full((len(actions), self._game.actions + 1), NEVER)
        return self.action_dist.proba_distribution(
            logits.scatter(1, actions + 1, log_chances)[:, 1:]
        )

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._assessed(obs, None)[2]


class CardPolicy(_MovePolicy):
    """`kabale_agents.cards.CardNetwork` as a policy: `MaskablePPO(CardPolicy, env)`.

    `width`, `layers` and `net_arch` shape the network. `env_options` are those of the env. They
    give the legal moves where SB3 passes no masks, and tell `sb3:` how the model plays.
    """

    uses = (RAW_CARDS,)

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        lr_schedule: Schedule,
        net_arch: Widths = None,
        env_options: Mapping[str, Any] | None = None,
        width: int = 8,
        layers: int = 1,
        **kwargs: Any,
    ) -> None:
        self._take_spaces((observation_space, action_space), env_options)
        if kwargs.setdefault("activation_fn", nn.ReLU) is not nn.ReLU:
            raise ValueError("CardPolicy takes no other activation_fn than ReLU")
        self._shape = width, layers, _shared_widths(net_arch, (64, 64))
        super().__init__(observation_space, action_space, lr_schedule, self._shape[2], **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "width": self._shape[0],
            "layers": self._shape[1],
        }

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CardNetwork(self._game.name, *self._shape)
        self._build_optimizer(lr_schedule)

    def _assess(self, obs: Tensor, masks: Any, in_rollout: bool) -> Assessment:
        masks = torch.as_tensor(masks, device=self.device).reshape(len(obs), -1)
        logits, values = self.network(obs, masks)
        actions = torch.arange(self._game.actions, device=self.device).expand_as(logits)
        return actions, logits.log_softmax(dim=1), values[:, None]


class MoveScoringPolicy(_MovePolicy):
    """Use it as `MaskablePPO(MoveScoringPolicy, env)`, on either game with any options.

    The network gives each move a logit and a value. A position's value is the mean of its moves'
    values under the policy, so the critic sees all that the actor sees.

    `net_arch` lists the hidden widths. The features look at `lookahead` positions after each move,
    on `threads` threads. `env_options` give the legal moves where SB3 passes no masks, which is
    for the last value of a rollout, and tell `sb3:` how the model plays.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        lr_schedule: Schedule,
        net_arch: Widths = None,
        env_options: Mapping[str, Any] | None = None,
        lookahead: int = DEFAULT_LOOKAHEAD,
        threads: int = 1,
        **kwargs: Any,
    ) -> None:
        self._take_spaces((observation_space, action_space), env_options)
        self.uses = (FEATURES, LOOKAHEAD) if lookahead > 1 else (FEATURES,)
        net_arch = _shared_widths(net_arch, (48, 24))
        self._widths = [toolkit_of(self._game).feature_count, *net_arch]
        self._features = FeatureCache(FeatureMaker(self._game, lookahead, threads))
        self._lookahead, self._threads = lookahead, threads
        self._uses_relu = kwargs.setdefault("activation_fn", nn.ReLU) is nn.ReLU
        super().__init__(observation_space, action_space, lr_schedule, net_arch, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"lookahead": self._lookahead}

    def _build(self, lr_schedule: Schedule) -> None:
        self.scorer = nn.Sequential()
        for inputs, outputs in pairwise(self._widths):
            activation = nn.ReLU(inplace=True) if self._uses_relu else self.activation_fn()
            self.scorer.extend([nn.Linear(inputs, outputs), activation])
        self.scorer.apply(lambda layer: self.init_weights(layer, gain=1))
        self.scorer.append(nn.Linear(self._widths[-1], 2))
        self.init_weights(self.scorer[-1], gain=0.01)
        self._build_optimizer(lr_schedule)

    def _score(self, features: Array) -> Tensor:
        if torch.is_grad_enabled() or self.device.type != "cpu" or not self._uses_relu:
            outputs: Tensor = self.scorer(torch.as_tensor(features, device=self.device))
            return outputs
        # The compiled network skips the zeros, and runs on the threads that made the features.
        network = new_network(layers_of(self.scorer))
        return torch.from_numpy(run_network(network, features, self._threads))

    def _sample(self, chances: Tensor) -> Tensor:
        """`torch.multinomial` would draw a random number for every cell."""
        sums = chances.cumsum(dim=1)
        totals = sums[:, -1:]
        return torch.searchsorted(sums, totals * (1 - torch.rand_like(totals)))

    def _assess(self, obs: Tensor, masks: Any, in_rollout: bool) -> Assessment:
        """Padded to the most moves that any observation has, not to all actions.

        On that padding `exp` is several times slower than `softmax`, which gives the same.
        """
        observations = self._game.as_records(obs.numpy(force=True))
        if isinstance(masks, Tensor):
            masks = masks.numpy(force=True)
        masks = np.asarray(masks, bool).reshape(len(observations), -1)
        moves = (
            self._features.make(observations, masks)
            if in_rollout
            else self._features.find(observations, masks)
        )

        is_move = np.arange(moves.counts.max()) < moves.counts[:, None]
        actions = np.full(is_move.shape, -1)
        actions[is_move] = moves.actions
        outputs = self._score(moves.features)
        padding = outputs.new_tensor([NEVER, 0]).expand(is_move.size, 2)
        slots = torch.as_tensor(np.flatnonzero(is_move), device=self.device)
        padded = padding.index_copy(0, slots, outputs).reshape(*is_move.shape, 2)
        log_chances = padded[..., SCORE].log_softmax(dim=1)
        values = (log_chances.detach().softmax(dim=1) * padded[..., VALUE]).sum(dim=1, keepdim=True)
        return torch.as_tensor(actions, device=self.device), log_chances, values


def layers_of(modules: Iterable[nn.Module]) -> list[Layer]:
    """Copies of the linear layers' parameters."""
    return [
        (module.weight.numpy(force=True).T.copy(), module.bias.numpy(force=True).copy())
        for module in modules
        if isinstance(module, nn.Linear)
    ]


def _shared_widths(net_arch: Widths, usual: Sequence[int]) -> list[int]:
    if not isinstance(net_arch, Mapping):
        return list(usual if net_arch is None else net_arch)
    widths = list(net_arch.get("pi", ()))
    if list(net_arch.get("vf", widths)) != widths:
        warnings.warn("actor and critic share one network here: vf is not used", stacklevel=2)
    return widths
