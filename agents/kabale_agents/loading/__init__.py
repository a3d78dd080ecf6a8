"""From a name or an object to the one kind of agent: built in, trained, or the user's own."""

import functools
import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, cast

from kabale_agents.core.agent import Agent, BatchAgent
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.own import OwnAgent
from kabale_agents.core.traits import PRUNING, Traits
from kabale_agents.loading.built_in import BUILT_IN
from kabale_agents.loading.names import split_name
from kabale_agents.loading.policies import Given, network_record, policy_of
from kabale_agents.loading.trained import run_agent, user_network_agent
from kabale_agents.loading.users import import_object, users_agent
from kabale_agents.weights import Weights
from kabale_agents.weights.runs import load_run
from kabale_env.games import find_game
from kabale_env.options import Options, with_task
from kabale_env.run_record import RunRecord
from kabale_env.support.failures import users_code
from kabale_env.support.files import user_path
from kabale_env.tasks import find_task

_SB3 = "sb3:"


def load_agent(name: Any, game: str, options: Mapping[str, Any] | None = None) -> Agent:
    """The agent that `--agent NAME` would give, for an env with these options.

    In place of a name it takes the class, factory, instance or function itself.
    """
    source = AgentSource.find(name, game)
    agent = source.make({"draw": 3, **with_task(game, options or {})})
    if isinstance(agent, OwnAgent) and agent.is_whole:
        # An object that needs no adapting is handed back, so that its attributes stay in reach.
        return cast(Agent, agent.own)
    return agent


@dataclass(frozen=True)
class AgentSource:
    """What another process needs to make an agent. Finding it runs none of the user's code."""

    game: str  # or a task
    name: str  # without its keys
    kind: Literal["built in", "weights", "user's network", "sb3", "import", "object"]
    keys: dict[str, Any] = field(default_factory=dict)
    content: Any = None  # the weights, the saved model or the object, which travel with it
    folder: Path = field(default_factory=Path.cwd)
    run: RunRecord | None = None  # of the `TrainingRun` that trained it

    @classmethod
    def find(cls, agent: Any, game: str, is_path: bool = False) -> Self:
        """A path always means files, also where they are named like a built-in agent."""
        if isinstance(agent, cls):
            return agent
        if not isinstance(agent, str | os.PathLike):
            name = getattr(agent, "__name__", type(agent).__name__)
            return cls(game, name, "object", content=agent)

        name, keys = split_name(str(agent))
        is_path = is_path or not isinstance(agent, str)
        if name in BUILT_IN and not is_path:
            run = keys.get("weights")
            weights = None if run is None else load_run(user_path(str(run)), find_game(game))
            return cls(game, name, "built in", keys, weights)
        if name.startswith(_SB3):
            return cls(game, name, "sb3", keys, _saved_model(name.removeprefix(_SB3)))
        _refuse_bare_file(name)

        users_class = getattr(agent, "policy", None)  # a `RunPath` knows it
        if is_on_disk(str(agent)):  # its @ is part of a file's name
            return cls._of_run(game, str(agent), {}, users_class)
        if is_on_disk(name):
            return cls._of_run(game, name, keys, users_class)
        if "@" in name.rpartition(":")[2]:
            raise ValueError(
                f"{str(agent)!r}: write a setting as NAME@key=value, as in search@budget=100000"
            )
        if ":" in name:
            return cls(game, name, "import", keys)
        if is_path:
            raise ValueError(f"there is no run's folder or weights file {name}")
        raise ValueError(
            f"unknown agent {name!r}: give {', '.join(BUILT_IN)}, a run's folder, module:name, "
            "file.py:name or sb3:FILE.zip"
        )

    @classmethod
    def _of_run(cls, game: str, name: str, keys: dict[str, Any], users_class: Any) -> Self:
        """A run names its user's network, but only the user's own word gets that imported."""
        weights = load_run(user_path(name), find_game(game))
        if not policy_of(weights).needs_users_class:
            return cls(game, name, "weights", keys, weights)
        if users_class is None and "policy" not in keys:
            hint = f"{name}@policy={network_record(weights).name}"
            raise ValueError(f"{name} holds the weights of a user's network: play it as {hint}")
        return cls(game, name, "user's network", {"policy": users_class} | keys, weights)

    @property
    def is_trusted(self) -> bool:
        """Whether making the agent runs only our own code."""
        return self.kind in ("built in", "weights")

    @property
    def weights_digest(self) -> str | None:
        return self.content.digest() if self.kind == "weights" else None

    @property
    def weights(self) -> Weights | None:
        return self.content if isinstance(self.content, Weights) else None

    @property
    def module(self) -> str:
        """Where its user's code is imported from, if it has any."""
        if self.kind == "sb3":
            model_file = self.folder / user_path(self.name.removeprefix(_SB3))
            return str(model_file.parent)
        if self.kind == "import":
            return self.name.rpartition(":")[0]
        if self.kind == "user's network" and isinstance(policy := self.keys["policy"], str):
            return policy.rpartition(":")[0]
        return ""

    def run_record(self, traits: Traits, deals: Iterable[Iterable[int]]) -> RunRecord | None:
        """The record of the agent's training, for its result on these deals.

        `traits` are those of the agent that `make` gave, and each deal is 52 card numbers.
        """
        if "training" not in traits.about:
            return self.run
        of_weights = RunRecord.checked(traits.about["training"]).model_copy()
        if self.weights:
            of_weights.scored_deals_seen = self.weights.count_trained_on(deals)
        return _joined(self.run, of_weights) if self.run else of_weights

    def make(self, options: Mapping[str, Any]) -> BatchAgent:
        """Under a task it gets the task's help, unless it is a run, which plays as it learnt."""
        game = find_game(self.game)
        task = find_task(self.game)
        Options.checked(game, options)
        keys = dict(self.keys)
        direct = keys.pop("direct", None)
        if direct is not None and not isinstance(direct, bool):
            raise ValueError(f"{self.name}: direct must be true or false, not {direct!r}")
        is_run = self.kind in ("weights", "user's network")
        is_helped = bool(task and task.help) and not is_run

        if self.is_trusted:
            agent = self._make_ours(game.name, options, keys)
        else:
            with users_code(f"load agent {self.name}"):
                agent = self._make_users(game.name, options, keys, direct, is_helped)
            agent.traits = agent.traits.plus(trusted=False)

        if direct is False and agent.traits.direct:
            raise ValueError(f"{self.name} always makes direct moves")
        wants_adapter = is_helped if direct is None else direct
        if wants_adapter and not agent.traits.direct:
            agent = DirectMoves(agent, options)
        if task and not task.help and (agent.traits.direct or PRUNING in agent.traits.uses):
            raise ValueError(
                f"{self.name} needs the adapter, which {task.name} does not allow: "
                "choose another agent or another task"
            )
        if self.run:
            uses = tuple(dict.fromkeys([*self.run.uses, *agent.traits.uses]))
            agent.traits = replace(agent.traits, uses=uses)
        return agent

    def _make_ours(self, game: str, options: Given, keys: dict[str, Any]) -> BatchAgent:
        is_run = self.kind == "weights"
        factory = functools.partial(run_agent, self.content) if is_run else BUILT_IN[self.name]
        signature = inspect.signature(factory)
        try:
            signature.bind(game, options, **keys)
        except TypeError:
            known = ["direct", *list(signature.parameters)[2:]]
            unknown = ", ".join(key for key in keys if key not in known)
            raise ValueError(
                f"{self.name} has no key {unknown}; its keys are {', '.join(known)}"
            ) from None
        if "weights" in keys:
            keys["weights"] = self.content  # in place of their path
        return factory(game, options, **keys)

    def _make_users(
        self, game: str, options: Given, keys: dict[str, Any], direct: bool | None, is_helped: bool
    ) -> BatchAgent:
        if self.kind == "sb3":
            from kabale_agents.loading.sb3 import saved_model

            homes = [self.folder, Path(self.module)]
            return saved_model(game, options, self.content, homes, direct, **keys)
        if self.kind == "user's network":
            return user_network_agent(self.content, game, options, self.folder, **keys)
        found = self.content if self.kind == "object" else import_object(self.name, self.folder)
        if is_helped and direct is None:
            direct = True
        return users_agent(found, game, options, keys, direct)


def _joined(run: RunRecord, of_weights: RunRecord) -> RunRecord:
    """The record of a `TrainingRun` whose agent brought stored weights, which may know more."""
    record = run.model_copy()
    # A saved model's `steps` are those that were planned, which the run may not have reached.
    brought = of_weights.steps if of_weights.policy else of_weights.scored_step
    record.steps = max(run.steps or 0, brought or 0)
    record.scored_step = record.steps
    record.scored_deals_seen = max(run.scored_deals_seen, of_weights.scored_deals_seen)
    record.simulated_steps = max(run.simulated_steps, of_weights.simulated_steps)
    if of_weights.rules:
        record.add_rules(of_weights.rules)
    return record


def _refuse_bare_file(name: str) -> None:
    if name.endswith(".py"):
        raise ValueError(f"add the name of the class or function, as in {name}:Player")
    if name.endswith(".zip"):
        raise ValueError(
            f"name a saved Stable-Baselines3 model as {_SB3}{name}; loading it runs its code"
        )


def is_on_disk(name: str) -> bool:
    return bool(name) and os.path.exists(user_path(name))  # noqa: PTH110  # False for a long name


def _saved_model(name: str) -> bytes:
    path = user_path(name if is_on_disk(name) else f"{name.removesuffix('.zip')}.zip")
    try:
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
