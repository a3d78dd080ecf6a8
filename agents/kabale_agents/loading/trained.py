"""The agents that play weights from `kabale train`: a user's run, or the shipped ones."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.as_trained import as_trained, learns_to_stop
from kabale_agents.loading.names import split_name
from kabale_agents.loading.users import import_object
from kabale_agents.scorer.agents import ON_FEATURES, MlpAgent, MoveScorer
from kabale_agents.td.agent import TdAgent, behind_adapter
from kabale_agents.weights import Weights
from kabale_agents.weights.shipped import borrowed, shipped_weights
from kabale_env.games import find_game
from kabale_env.options import Options, rules_in_words
from kabale_env.tasks import FREE_IN_SCORING

if TYPE_CHECKING:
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
    agent.traits = agent.traits.plus(
        digest=weights.digest(), about={"training": weights.training()}
    )
    return (
        behind_adapter(agent) if weights.policy == "td" else as_trained(agent, trained, **adapter)
    )


def run_agent(weights: Weights, game: str, options: Given, device: str = "cpu") -> BatchAgent:
    if device != "cpu" and weights.policy in ("moves", "mlp", "td"):
        raise ValueError(f"the policy {weights.policy} plays on the CPU alone, and takes no device")
    agent = trained_agent(game, options, weights, device=device)
    agent.traits = agent.traits.plus(warnings=other_rules(agent, weights.about.get("options")))
    return agent


def own_run_agent(
    weights: Weights, game: str, options: Given, folder: Path, policy: Any, device: str = "cpu"
) -> BatchAgent:
    """The weights of a user's network, in the class that `policy` is or names."""
    record = weights.about["network"]
    own = own_network(policy, record["keys"], folder)
    agent = trained_agent(game, options, weights, device=device, own=own)
    warnings = (*own.changes_since(record), *other_rules(agent, weights.about.get("options")))
    agent.traits = agent.traits.plus(warnings=warnings)
    return agent


def other_rules(agent: BatchAgent, trained: Given | None) -> tuple[str, ...]:
    """A warning, if the agent was trained with other options than it plays with."""
    if not isinstance(trained, Mapping):
        return ()
    interface = {name: getattr(agent.options, name) for name in FREE_IN_SCORING}
    if Options.checked(agent.game, {**trained, **interface}) == agent.options:
        return ()
    return (f"it was trained on other rules: {rules_in_words(agent.game.name, trained)}",)


def shipped_agent(name: str, game: str, options: Given, device: str = "cpu") -> BatchAgent:
    rules = Options.checked(find_game(game), options)
    weights = shipped_weights(name, find_game(game), rules)
    agent = trained_agent(game, options, weights, device=device)
    agent.traits = agent.traits.plus(uses=borrowed(weights, rules))
    return agent
