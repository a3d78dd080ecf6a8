"""The table of policies: what `kabale train --policy` can train, and how its weights play.

An entry holds all that is particular to one policy, so no other code compares a policy's name.
Its `learner` names the algorithm, whose code and settings are in `kabale_training`. Torch is
imported only where a torch network is needed, since `moves`, `mlp` and `td` play without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.afterstates.td import TdAgent, behind_adapter
from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.as_trained import as_trained, learns_to_stop
from kabale_agents.core.choosing import ChoosingAgent
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import RAW_CARDS
from kabale_agents.loading.sampling import at_temperature
from kabale_agents.moves.agents import (
    MOVE_LAYERS,
    ON_FEATURES,
    MlpAgent,
    MovesAgent,
    help_of_features,
    move_layers,
)
from kabale_agents.weights import USER_PREFIX, Weights, arrays_of
from kabale_agents.weights.about import CardShape, NetworkRecord
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array

if TYPE_CHECKING:
    from torch import nn

    from kabale_agents.cards.mlp import Mlp
    from kabale_agents.cards.user_network import UserNetwork

Given = Mapping[str, Any]


@dataclass(frozen=True)
class Means:
    """What a network is built and run with, besides its shape and its weights."""

    threads: int = 1  # for the hand-made features
    device: str = "cpu"
    user_network: "UserNetwork | None" = None


class Policy(ABC):
    name: ClassVar[str]  # as a weights file has it
    learner: ClassVar[Literal["ppo", "td"]]
    shape_settings: ClassVar[tuple[str, ...]] = ()  # the settings that shape its network
    plays_in_torch: ClassVar[bool] = False  # and so on any device
    needs_users_class: ClassVar[bool] = False

    def defaults(self, has_pass_limit: bool) -> dict[str, Any]:
        """The settings in which it departs from its learner's defaults."""
        return {}

    @abstractmethod
    def shape_of(self, weights: Weights) -> dict[str, Any]:
        """The values of `shape_settings` that gave these weights."""

    @abstractmethod
    def check(self, weights: Weights, means: Means) -> None:
        """Refuse weights that do not fit the network of their own shape."""

    @abstractmethod
    def agent(
        self, game: str, options: Given, weights: Weights, means: Means, temperature: Any
    ) -> BatchAgent:
        """The agent of these weights, which sees the game as it did in training."""


class _Td(Policy):
    """Its network is part of its learner, since compiled code trains the first layer."""

    name = "td"
    learner = "td"
    shape_settings = ("hidden", "lookahead")

    def shape_of(self, weights: Weights) -> dict[str, Any]:
        return {"hidden": _hidden_widths(weights, "value"), "lookahead": weights.lookahead}

    def check(self, weights: Weights, means: Means) -> None:
        weights.checked_layers("value", value_tools_of(find_game(weights.env)).feature_count, 2)

    def agent(
        self, game: str, options: Given, weights: Weights, means: Means, temperature: Any
    ) -> BatchAgent:
        if temperature:
            raise ValueError("td always plays its best move, and takes no temperature")
        agent = TdAgent(game, options, weights, means.threads)
        agent.traits = agent.traits.plus(**weights.traits())
        return behind_adapter(agent)


class PpoPolicy(Policy):
    """A torch network that maps observations and masks to logits and values."""

    learner = "ppo"
    computes_features: ClassVar[bool] = False  # in compiled code, on all of the run's threads
    _adapter_settings: ClassVar[Given] = {}

    def uses(self, weights: Weights) -> tuple[str, ...]:
        return (RAW_CARDS,)

    @abstractmethod
    def new_network(self, game: Game, shape: Given, means: Means) -> "nn.Module":
        """With random weights, on the CPU."""

    @abstractmethod
    def arrays_of(self, network: "nn.Module") -> dict[str, Array]: ...

    @abstractmethod
    def load_into(self, network: "nn.Module", weights: Weights) -> None: ...

    @abstractmethod
    def _player(self, game: str, options: Given, weights: Weights, means: Means) -> ChoosingAgent:
        """The agent, before any adapter."""

    def stored_shape(self, shape: Given) -> CardShape | None:
        """What a weights file must say of the network, where its arrays do not show it."""
        return None

    def check(self, weights: Weights, means: Means) -> None:
        self.trained_network(weights, means)

    def trained_network(self, weights: Weights, means: Means) -> "nn.Module":
        import torch

        with torch.random.fork_rng(devices=[]):  # building one draws its first weights
            network = self.new_network(find_game(weights.env), self.shape_of(weights), means)
        self.load_into(network, weights)
        return network

    def agent(
        self, game: str, options: Given, weights: Weights, means: Means, temperature: Any
    ) -> BatchAgent:
        player = self._player(game, options, weights, means)
        player.traits = player.traits.plus(**weights.traits())
        trained = weights.trained_options()
        may_stop = learns_to_stop(player.game, trained)
        player = at_temperature(player, temperature)
        return as_trained(player, trained, may_stop=may_stop, **self._adapter_settings)


class _Moves(PpoPolicy):
    name = "moves"
    shape_settings = ("hidden", "lookahead")
    computes_features = True
    _adapter_settings = ON_FEATURES

    def defaults(self, has_pass_limit: bool) -> dict[str, Any]:
        defaults: dict[str, Any] = {"hidden": (48, 24)}
        if has_pass_limit:
            # With the hand unseen the critic is poor, so the rewards that followed count for more.
            defaults |= {"gae_lambda": 0.99, "entropy_weight": 0.02, "turn_up_reward": 0.5}
        return defaults

    def uses(self, weights: Weights) -> tuple[str, ...]:
        return help_of_features(weights.lookahead)

    def shape_of(self, weights: Weights) -> dict[str, Any]:
        return {"hidden": _hidden_widths(weights, MOVE_LAYERS), "lookahead": weights.lookahead}

    def new_network(self, game: Game, shape: Given, means: Means) -> "nn.Module":
        from kabale_agents.moves.network import MoveNetwork

        return MoveNetwork(game, shape["hidden"], shape["lookahead"], means.threads)

    def arrays_of(self, network: "nn.Module") -> dict[str, Array]:
        from kabale_agents.core.torch_layers import layers_of

        return arrays_of(MOVE_LAYERS, layers_of(network.children()))

    def load_into(self, network: "nn.Module", weights: Weights) -> None:
        from kabale_agents.core.torch_layers import load_layers

        load_layers(network.children(), move_layers(find_game(weights.env), weights))

    def _player(self, game: str, options: Given, weights: Weights, means: Means) -> ChoosingAgent:
        return MovesAgent(game, options, weights, means.threads)


_FOR_RAW_CARDS = {
    "optimizer": "soap",
    "envs": 512,
    "rollout_steps": 8,
    "batch_size": 256,
    "gae_lambda": 0.5,
    "value_lambda": 0.85,
    "value_weight": 10.0,
    "entropy_weight": 0.1,
}


class _Mlp(PpoPolicy):
    name = "mlp"
    shape_settings = ("hidden",)

    def defaults(self, has_pass_limit: bool) -> dict[str, Any]:
        # It needs SOAP: its inputs are far from centred, and under Adam its tanh units saturate.
        return _FOR_RAW_CARDS | {
            "hidden": (64, 64),
            "envs": 256,
            "batch_size": 512,
            "gamma": 0.95,
            "learning_rate": 3e-3,
            "value_weight": 3.0,
            "entropy_weight": 0.01,
        }

    def shape_of(self, weights: Weights) -> dict[str, Any]:
        return {"hidden": _hidden_widths(weights, "actor")}

    def new_network(self, game: Game, shape: Given, means: Means) -> "nn.Module":
        from kabale_agents.cards.mlp import Mlp

        return Mlp(game, shape["hidden"])

    def arrays_of(self, network: "nn.Module") -> dict[str, Array]:
        return cast("Mlp", network).arrays()

    def load_into(self, network: "nn.Module", weights: Weights) -> None:
        cast("Mlp", network).load(weights)

    def _player(self, game: str, options: Given, weights: Weights, means: Means) -> ChoosingAgent:
        return MlpAgent(game, options, weights)


class _TorchPolicy(PpoPolicy):
    """Its weights are its network's `state_dict`, and the network itself plays."""

    plays_in_torch = True
    _array_prefix: ClassVar[str] = ""

    def arrays_of(self, network: "nn.Module") -> dict[str, Array]:
        from kabale_agents.cards.user_network import state_of

        return state_of(network, self._array_prefix)

    def load_into(self, network: "nn.Module", weights: Weights) -> None:
        from kabale_agents.cards.user_network import load_state

        load_state(network, weights)


class _Cards(_TorchPolicy):
    name = "cards"
    shape_settings = ("hidden", "width", "layers")

    def defaults(self, has_pass_limit: bool) -> dict[str, Any]:
        return _FOR_RAW_CARDS | {"hidden": (64, 64), "width": 8, "layers": 1}

    def shape_of(self, weights: Weights) -> dict[str, Any]:
        if weights.about.shape is None:
            raise weights.damaged("it does not give its network's shape")
        return weights.about.shape.model_dump()

    def stored_shape(self, shape: Given) -> CardShape:
        return CardShape.checked(shape)

    def new_network(self, game: Game, shape: Given, means: Means) -> "nn.Module":
        from kabale_agents.cards import CardNetwork

        return CardNetwork(game.name, shape["width"], shape["layers"], shape["hidden"])

    def _player(self, game: str, options: Given, weights: Weights, means: Means) -> ChoosingAgent:
        from kabale_agents.cards.agent import NetworkAgent

        network = self.trained_network(weights, means)
        return NetworkAgent(game, options, network, means.device, in_doubles=True)


class _Users(_TorchPolicy):
    """A user's class, given as `module:Class`. It is `Means.user_network`."""

    name = "own"
    needs_users_class = True
    _array_prefix = USER_PREFIX

    def defaults(self, has_pass_limit: bool) -> dict[str, Any]:
        return dict(_FOR_RAW_CARDS)

    def shape_of(self, weights: Weights) -> dict[str, Any]:
        return {}

    def new_network(self, game: Game, shape: Given, means: Means) -> "nn.Module":
        assert means.user_network
        return means.user_network.build(game)

    def _player(self, game: str, options: Given, weights: Weights, means: Means) -> ChoosingAgent:
        from kabale_agents.cards.agent import NetworkAgent

        assert means.user_network
        network = self.trained_network(weights, means)
        player = NetworkAgent(game, options, network, means.device, in_doubles=False)
        player.traits = player.traits.plus(uses=uses_of(means.user_network.factory))
        return player


BUILT_IN_POLICIES = {policy.name: policy for policy in (_Moves(), _Cards(), _Mlp(), _Td())}
_USERS = _Users()


def policy_named(text: str) -> Policy:
    """The policy of `--policy TEXT`."""
    if ":" in text:
        return _USERS
    if policy := BUILT_IN_POLICIES.get(text.strip().lower()):
        return policy
    raise ValueError(f"policy must be {', '.join(BUILT_IN_POLICIES)} or module:Class, not {text!r}")


def policy_of(weights: Weights) -> Policy:
    for policy in (*BUILT_IN_POLICIES.values(), _USERS):
        if policy.name == weights.policy:
            return policy
    raise ValueError(f"{weights.file} needs a newer kabale: its policy is {weights.policy!r}")


def network_record(weights: Weights) -> NetworkRecord:
    """Which class of the user's the weights were trained in."""
    if weights.about.network is None:
        raise weights.damaged("it does not name its network")
    return weights.about.network


def _hidden_widths(weights: Weights, network: str) -> list[int]:
    return [biases.size for _, biases in weights.layers(network)[:-1]]
