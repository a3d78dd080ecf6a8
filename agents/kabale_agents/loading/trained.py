"""The agents that play weights from `kabale train`: a user's run, or the shipped ones."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kabale_agents.afterstates.td import TdAgent, behind_adapter
from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.as_trained import as_trained, learns_to_stop
from kabale_agents.core.own import uses_of
from kabale_agents.core.traits import FEATURES, LOOKAHEAD, PRETRAINING, RAW_CARDS
from kabale_agents.loading.names import split_name
from kabale_agents.loading.users import import_object
from kabale_agents.moves.agents import ON_FEATURES, MlpAgent, MoveScorer
from kabale_agents.weights import OWN, Weights
from kabale_agents.weights.runs import load_run
from kabale_agents.weights.shipped import borrowed, shipped_weights
from kabale_env.games import find_game
from kabale_env.options import Options, with_task
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import PathLike, user_path

if TYPE_CHECKING:
    from torch import nn

    from kabale_agents.cards.own import OwnNetwork

Given = Mapping[str, Any]


class RunPath(type(Path())):  # type: ignore[misc]
    """What `train` returns: a path that also knows the user's class, which no file can hold."""

    policy: Any = None

    def __truediv__(self, name: Any) -> "RunPath":
        inner: RunPath = super().__truediv__(name)
        inner.policy = self.policy
        return inner


def own_network(policy: Any, keys: dict[str, Any], folder: Path) -> "OwnNetwork":
    """`policy` is a user's class, or its `module:name` as seen from `folder`."""
    from kabale_agents.cards.own import OwnNetwork

    if not isinstance(policy, str):
        return OwnNetwork(f"{policy.__module__}:{policy.__qualname__}", policy, keys)
    name, given = split_name(policy)
    if ":" not in name or given not in ({}, keys):
        raise ValueError(f"policy must be module:Class, with the keys of the run, not {policy!r}")
    return OwnNetwork(name, import_object(name, folder), keys)


def trained_agent(
    game: str,
    options: Given,
    weights: Weights,
    threads: int = 1,
    device: str = "cpu",
    own: "OwnNetwork | None" = None,
) -> BatchAgent:
    """`threads` serve the features, and `device` a torch network, which may be a user's `own`."""
    trained = weights.trained_options()
    adapter: dict[str, Any] = {"may_stop": learns_to_stop(find_game(game), trained)}
    agent: BatchAgent
    if weights.policy == "td":
        agent = TdAgent(game, options, weights, threads)
    elif weights.policy == "moves":
        agent, adapter = MoveScorer(game, options, weights, threads), adapter | ON_FEATURES
    elif weights.policy == "mlp":
        agent = MlpAgent(game, options, weights)
    else:
        from kabale_agents.cards.agent import NetworkAgent

        agent = NetworkAgent(game, options, weights, device, own)
    agent.traits = agent.traits.plus(**weights.traits())
    return (
        behind_adapter(agent) if weights.policy == "td" else as_trained(agent, trained, **adapter)
    )


def run_agent(weights: Weights, game: str, options: Given, device: str = "cpu") -> BatchAgent:
    if device != "cpu" and weights.policy in ("moves", "mlp", "td"):
        raise ValueError(f"the policy {weights.policy} plays on the CPU alone, and takes no device")
    return trained_agent(game, options, weights, device=device)


def own_run_agent(
    weights: Weights, game: str, options: Given, folder: Path, policy: Any, device: str = "cpu"
) -> BatchAgent:
    """The weights of a user's network, in the class that `policy` is or names."""
    record = weights.about["network"]
    own = own_network(policy, record["keys"], folder)
    agent = trained_agent(game, options, weights, device=device, own=own)
    agent.traits = agent.traits.plus(warnings=own.changes_since(record))
    return agent


def shipped_agent(name: str, game: str, options: Given, device: str = "cpu") -> BatchAgent:
    rules = Options.checked(find_game(game), options)
    weights = shipped_weights(name, find_game(game), rules)
    agent = trained_agent(game, options, weights, device=device)
    agent.traits = agent.traits.plus(uses=borrowed(weights, rules))
    return agent


def find_weights(name: PathLike, game: str, options: Given) -> Weights:
    """Of a built-in agent, for the rules nearest to `options`, or of a run's folder or a `.npz`."""
    found = find_game(game)
    if name in ("ppo", "cards", "td"):
        return shipped_weights(str(name), found, Options.checked(found, options))
    if not user_path(name).exists():
        raise ValueError(f"no weights {str(name)!r}: give ppo, cards, td, a run's folder or a .npz")
    return load_run(user_path(name), found)


def load_network(name: PathLike, game: str) -> "nn.Module":
    """The trained network of `ppo`, `cards`, a run's folder or a `.npz`, as a torch module.

    It maps observations and masks to logits and values. Its `uses` says that it was pretrained.
    The run of a network of your own is named as `RUN@policy=module:Class`.
    """
    with needs_extra("train"):
        from kabale_agents.loading.networks import load_into, new_network_of

    path, keys = split_name(name) if isinstance(name, str) else (name, {})
    weights = find_weights(path, game, with_task(game, {}, is_scored=True))
    if weights.policy == "td":
        raise ValueError("td values afterstates, and has no such network: use kabale train --init")
    if weights.policy != OWN:
        network = new_network_of(weights.policy, find_game(game), weights.shape(), 1)
    elif policy := keys.get("policy", getattr(name, "policy", None)):
        own = own_network(policy, weights.about["network"]["keys"], Path.cwd())
        network = own.build(find_game(game))
    else:
        raise ValueError(f"name its class too: {path}@policy={weights.about['network']['name']}")
    load_into(network, weights)
    helps = (FEATURES, LOOKAHEAD) if weights.policy == "moves" else (RAW_CARDS,)
    vars(network)["uses"] = (*helps, *weights.traits()["uses"], *uses_of(network), PRETRAINING)
    return network
