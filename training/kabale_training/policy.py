"""Stable-Baselines3 policies that score each legal move with one shared network."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from kabale_agents.core.as_trained import view_under
from kabale_agents.core.traits import RAW_CARDS
from kabale_agents.moves.agents import help_of_features
from kabale_agents.moves.lookahead import DEFAULT_LOOKAHEAD
from kabale_env.env import game_of
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.support.extras import needs_extra

with needs_extra("train"):
    import torch
    from sb3_contrib.common.maskable.distributions import MaskableDistribution
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
    from torch import Tensor, nn

    from kabale_agents.cards.network import CardNetwork
    from kabale_agents.moves.network import MoveNetwork

__all__ = ["CardPolicy", "MoveScoringPolicy"]

Widths = Sequence[int] | Mapping[str, Sequence[int]] | None


class _MovePolicy(MaskableActorCriticPolicy):
    """All that Stable-Baselines3 asks of a policy, from a network's logits and values."""

    _network_name: str  # the attribute that holds the network, as saved models name it

    def _take_spaces(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        env_options: Mapping[str, Any] | None,
    ) -> None:
        self._game = game_of(observation_space, action_space)
        self._options = Options.checked(self._game, env_options or {})

    def _assess(self, obs: PyTorchObs, masks: Any) -> tuple[Tensor, Tensor]:
        """Log-probabilities `(n, actions)`, and values `(n, 1)`."""
        assert isinstance(obs, Tensor)
        if masks is None:
            records = self._game.as_records(obs.numpy(force=True))
            _, masks = view_under(self._game, self._options, records)
        masks = torch.as_tensor(masks, device=self.device).reshape(len(obs), -1) != 0
        logits, values = getattr(self, self._network_name)(obs, masks)
        return logits.log_softmax(dim=1), values[:, None]

    def _build_optimizer(self, lr_schedule: Schedule) -> None:
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"env_options": self._options.as_dict()}

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        if deterministic:
            actions = log_chances.argmax(dim=1, keepdim=True)
        else:  # `torch.multinomial` would draw a random number for every action
            sums = log_chances.softmax(dim=1).cumsum(dim=1)
            totals = sums[:, -1:]
            actions = torch.searchsorted(sums, totals * (1 - torch.rand_like(totals)))
        return actions[:, 0], values, log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        taken = log_chances.gather(1, actions.long()[:, None])[:, 0]
        entropy = -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)
        return values, taken, entropy

    def get_distribution(
        self, obs: PyTorchObs, action_masks: Array | None = None
    ) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._assess(obs, None)[1]


class CardPolicy(_MovePolicy):
    """`kabale_agents.cards.CardNetwork` as a policy: `MaskablePPO(CardPolicy, env)`.

    `width`, `layers` and `net_arch` shape the network. `env_options` are those of the env. They
    give the legal moves where SB3 passes no masks, and tell `sb3:` how the model plays.
    """

    uses = (RAW_CARDS,)
    _network_name = "network"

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
        self._take_spaces(observation_space, action_space, env_options)
        if kwargs.setdefault("activation_fn", nn.ReLU) is not nn.ReLU:
            raise ValueError("CardPolicy takes no other activation_fn than ReLU")
        self._width = width
        self._layers = layers
        self._hidden = _shared_widths(net_arch, (64, 64))
        super().__init__(observation_space, action_space, lr_schedule, self._hidden, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "width": self._width,
            "layers": self._layers,
        }

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CardNetwork(self._game.name, self._width, self._layers, self._hidden)
        self._build_optimizer(lr_schedule)


class MoveScoringPolicy(_MovePolicy):
    """Use it as `MaskablePPO(MoveScoringPolicy, env)`, on either game with any options.

    The network gives each move a logit and a value. A position's value is the mean of its moves'
    values under the policy, so the critic sees all that the actor sees.

    `net_arch` lists the hidden widths. The features look at `lookahead` positions after each move,
    on `threads` threads. `env_options` give the legal moves where SB3 passes no masks, which is
    for the last value of a rollout, and tell `sb3:` how the model plays.
    """

    _network_name = "scorer"  # saved models have it by this name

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
        self._take_spaces(observation_space, action_space, env_options)
        self.uses = help_of_features(lookahead)
        self._hidden = _shared_widths(net_arch, (48, 24))
        self._lookahead = lookahead
        self._threads = threads
        kwargs.setdefault("activation_fn", nn.ReLU)
        super().__init__(observation_space, action_space, lr_schedule, self._hidden, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"lookahead": self._lookahead}

    def _build(self, lr_schedule: Schedule) -> None:
        self.scorer = MoveNetwork(
            self._game, self._hidden, self._lookahead, self._threads, self.activation_fn
        )
        self._build_optimizer(lr_schedule)


def _shared_widths(net_arch: Widths, usual: Sequence[int]) -> list[int]:
    if not isinstance(net_arch, Mapping):
        return list(usual if net_arch is None else net_arch)
    widths = list(net_arch.get("pi", ()))
    if list(net_arch.get("vf", widths)) != widths:
        warnings.warn("actor and critic share one network here: vf is not used", stacklevel=2)
    return widths
