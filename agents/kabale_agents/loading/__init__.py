"""From a name or an object to the one kind of agent: built in, trained, or the user's own."""

import functools
import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, cast

from kabale_agents.core.agent import Agent, BatchAgent
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.own import OwnAgent
from kabale_agents.core.traits import PRUNING, Traits
from kabale_agents.loading.built_in import BUILT_IN
from kabale_agents.loading.names import split_name
from kabale_agents.loading.trained import Given, own_run_agent, run_agent
from kabale_agents.loading.users import import_object, own_agent
from kabale_agents.weights import OWN, Weights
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
    # An object that needs no adapting is handed back, so that its other attributes stay in reach.
    return cast(Agent, agent.own) if isinstance(agent, OwnAgent) and agent.is_whole else agent


@dataclass(frozen=True)
class AgentSource:
    """What another process needs to make an agent. Finding it runs none of the user's code."""

    game: str  # or a task
    name: str  # without its keys
    kind: Literal["built in", "weights", "own weights", "sb3", "import", "object"]
    keys: dict[str, Any] = field(default_factory=dict)
    content: Any = None  # the weights, the saved model or the object, which travel with it
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def find(cls, agent: Any, game: str, is_path: bool = False) -> Self:
        """A path always means files, also where they are named like a built-in agent."""
        if not isinstance(agent, str | os.PathLike):
            return cls(game, getattr(agent, "__name__", type(agent).__name__), "object", {}, agent)
        name, keys = split_name(str(agent))
        is_path = is_path or not isinstance(agent, str)
        if name in BUILT_IN and not is_path:
            run = keys.get("weights")
            content = None if run is None else load_run(user_path(str(run)), find_game(game))
            return cls(game, name, "built in", keys, content)
        if name.startswith(_SB3):
            return cls(game, name, "sb3", keys, _saved_model(name.removeprefix(_SB3)))
        if name.endswith(".py"):
            raise ValueError(f"add the name of the class or function, as in {name}:Player")
        if name.endswith(".zip"):
            raise ValueError(
                f"name a saved Stable-Baselines3 model as {_SB3}{name}; loading it runs its code"
            )
        if is_on_disk(str(agent)):
            name, keys = str(agent), {}
        if is_on_disk(name):
            return cls._of_run(game, name, keys, getattr(agent, "policy", None))
        if "@" in name.rpartition(":")[2]:
            raise ValueError(
                f"{str(agent)!r}: keys read NAME@key=value, as in search@budget=100000"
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
    def _of_run(cls, game: str, name: str, keys: dict[str, Any], policy: Any) -> Self:
        """A run names its user's network, but only the user's own word gets that imported."""
        weights = load_run(user_path(name), find_game(game))
        if weights.policy != OWN:
            return cls(game, name, "weights", keys, weights)
        if policy is None and "policy" not in keys:
            hint = f"{name}@policy={weights.about['network']['name']}"
            raise ValueError(f"{name} holds the weights of a user's network: play it as {hint}")
        return cls(game, name, "own weights", {"policy": policy} | keys, weights)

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
        """Where its own code is imported from, if it has any."""
        if self.kind == "sb3":
            return str((self.folder / user_path(self.name.removeprefix(_SB3))).parent)
        name = {"import": self.name, "own weights": self.keys.get("policy")}.get(self.kind)
        return name.rpartition(":")[0] if isinstance(name, str) else ""

    def run_record(self, traits: Traits, deals: Iterable[Iterable[int]]) -> RunRecord | None:
        """The record of the agent's training, for its result on these deals.

        `traits` are those of the agent that `make` gave, and each deal is 52 card numbers.
        """
        if "training" not in traits.about:
            return None
        record = RunRecord.checked(traits.about["training"])
        if self.weights:
            record.scored_deals_seen = self.weights.count_trained_on(deals)
        return record

    def make(self, options: Mapping[str, Any]) -> BatchAgent:
        """Under a task it gets the task's help, unless it is a run, which plays as it learnt."""
        game, task, keys = find_game(self.game), find_task(self.game), dict(self.keys)
        Options.checked(game, options)
        direct = keys.pop("direct", None)
        if direct is not None and not isinstance(direct, bool):
            raise ValueError(f"{self.name}: direct must be true or false, not {direct!r}")
        is_helped = bool(task and task.help) and self.kind not in ("weights", "own weights")
        if self.is_trusted:
            agent = self._make_ours(game.name, options, keys)
        else:
            with users_code(f"load agent {self.name}"):
                agent = self._make_users(game.name, options, keys, direct, is_helped)
            agent.traits = agent.traits.plus(trusted=False)
        if direct is False and agent.traits.direct:
            raise ValueError(f"{self.name} always makes direct moves")
        if (is_helped if direct is None else direct) and not agent.traits.direct:
            agent = DirectMoves(agent, options)
        if task and not task.help and (agent.traits.direct or PRUNING in agent.traits.uses):
            raise ValueError(
                f"{task.name} allows no help, but {self.name} plays behind the adapter, "
                "with direct moves or pruning"
            )
        return agent

    def _make_ours(self, game: str, options: Given, keys: dict[str, Any]) -> BatchAgent:
        is_run = self.kind == "weights"
        factory = functools.partial(run_agent, self.content) if is_run else BUILT_IN[self.name]
        try:
            inspect.signature(factory).bind(game, options, **keys)
        except TypeError:
            known = [*list(inspect.signature(factory).parameters)[2:], "direct"]
            raise ValueError(f"{self.name} takes {' and '.join(known)}, not {keys}") from None
        keys |= {"weights": self.content} if "weights" in keys else {}
        return factory(game, options, **keys)

    def _make_users(
        self, game: str, options: Given, keys: dict[str, Any], direct: bool | None, is_helped: bool
    ) -> BatchAgent:
        if self.kind == "sb3":
            from kabale_agents.loading.sb3 import saved_model

            homes = self.folder, Path(self.module)
            return saved_model(game, options, self.content, homes, direct, **keys)
        if self.kind == "own weights":
            return own_run_agent(self.content, game, options, self.folder, **keys)
        found = self.content if self.kind == "object" else import_object(self.name, self.folder)
        direct = True if is_helped and direct is None else direct
        return own_agent(found, game, options, keys, direct)


def is_on_disk(name: str) -> bool:
    return bool(name) and os.path.exists(user_path(name))  # noqa: PTH110  # False for a long name


def _saved_model(name: str) -> bytes:
    path = user_path(name if is_on_disk(name) else f"{name.removesuffix('.zip')}.zip")
    try:
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
