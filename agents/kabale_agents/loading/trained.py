"""The agents that play weights from `kabale train`: a user's run, or the shipped ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import PRETRAINING
from kabale_agents.loading.names import split_name
from kabale_agents.loading.policies import Given, Means, PpoPolicy, network_record, policy_of
from kabale_agents.loading.users import import_object
from kabale_agents.weights import Weights
from kabale_agents.weights.runs import load_run
from kabale_agents.weights.shipped import SHIPPED, borrowed, shipped_weights
from kabale_env.games import find_game
from kabale_env.options import Options, with_task
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import PathLike, user_path

if TYPE_CHECKING:
    from torch import nn

    from kabale_agents.cards.user_network import UserNetwork


class RunPath(type(Path())):  # type: ignore[misc]
    """What `train` returns: a path that also knows the user's class, which no file can hold."""

    policy: Any = None

    def __truediv__(self, name: Any) -> "RunPath":
        inner: RunPath = super().__truediv__(name)
        inner.policy = self.policy
        return inner


def find_user_network(policy: Any, keys: dict[str, Any], folder: Path) -> "UserNetwork":
    """`policy` is a user's class, or its `module:name` as seen from `folder`."""
    from kabale_agents.cards.user_network import UserNetwork

    if not isinstance(policy, str):
        return UserNetwork(f"{policy.__module__}:{policy.__qualname__}", policy, keys)
    name, given = split_name(policy)
    if ":" not in name or given not in ({}, keys):
        raise ValueError(f"policy must be module:Class, with the keys of the run, not {policy!r}")
    return UserNetwork(name, import_object(name, folder), keys)


def trained_agent(
    game: str, options: Given, weights: Weights, means: Means, temperature: float | None = None
) -> BatchAgent:
    """Without a `temperature`, the weights play as they did best in validation."""
    policy = policy_of(weights)
    if means.device != "cpu" and not policy.plays_in_torch:
        raise ValueError(f"the policy {policy.name} plays on the CPU alone, and takes no device")
    if temperature is None:
        temperature = weights.about.temperature
    return policy.agent(game, options, weights, means, temperature)


def run_agent(
    weights: Weights,
    game: str,
    options: Given,
    device: str = "cpu",
    temperature: float | None = None,
) -> BatchAgent:
    return trained_agent(game, options, weights, Means(device=device), temperature)


def user_network_agent(
    weights: Weights,
    game: str,
    options: Given,
    folder: Path,
    policy: Any,
    device: str = "cpu",
    temperature: float | None = None,
) -> BatchAgent:
    """The weights of a user's network, in the class that `policy` is or names."""
    record = network_record(weights)
    network = find_user_network(policy, record.keys, folder)
    means = Means(device=device, user_network=network)
    agent = trained_agent(game, options, weights, means, temperature)
    agent.traits = agent.traits.plus(warnings=network.changes_since(record))
    return agent


def shipped_agent(
    name: str, game: str, options: Given, device: str = "cpu", temperature: float | None = None
) -> BatchAgent:
    rules = Options.checked(find_game(game), options)
    weights = shipped_weights(name, find_game(game), rules)
    agent = run_agent(weights, game, options, device, temperature)
    agent.traits = agent.traits.plus(uses=borrowed(weights, rules))
    return agent


def find_weights(name: PathLike, game: str, options: Given) -> Weights:
    """Of a built-in agent, for the rules nearest to `options`, or of a run's folder or a `.npz`."""
    found = find_game(game)
    if name in SHIPPED:
        return shipped_weights(str(name), found, Options.checked(found, options))
    if not user_path(name).exists():
        known = ", ".join(SHIPPED)
        raise ValueError(f"no weights {str(name)!r}: give {known}, a run's folder or a .npz")
    return load_run(user_path(name), found)


def load_network(name: PathLike, game: str) -> "nn.Module":
    """The trained network of `ppo`, `cards`, a run's folder or a `.npz`, as a torch module.

    It maps observations and masks to logits and values. Its `uses` says that it was pretrained.
    The run of a network of your own is named as `RUN@policy=module:Class`.
    """
    with needs_extra("train"):
        import torch  # noqa: F401

    path, keys = split_name(name) if isinstance(name, str) else (name, {})
    weights = find_weights(path, game, with_task(game, {}, is_scored=True))
    policy = policy_of(weights)
    if not isinstance(policy, PpoPolicy):
        raise ValueError(
            f"{policy.name} values afterstates, and has no such network: use kabale train --init"
        )
    means = Means()
    if policy.needs_users_class:
        record = network_record(weights)
        users_class = keys.get("policy", getattr(name, "policy", None))
        if not users_class:
            raise ValueError(f"name its class too: {path}@policy={record.name}")
        means = Means(user_network=find_user_network(users_class, record.keys, Path.cwd()))
    network = policy.trained_network(weights, means)
    uses = (*policy.uses(weights), *weights.about.run.uses, *uses_of(network), PRETRAINING)
    vars(network)["uses"] = uses  # past the module's own way of setting attributes
    return network
