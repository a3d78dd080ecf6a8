"""The agents of a benchmark. Each is made once before any game, to find its faults and traits."""

import fnmatch
import glob
import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import cloudpickle

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.traits import Traits
from kabale_agents.loading import AgentSource, is_on_disk
from kabale_agents.loading.built_in import BUILT_IN
from kabale_agents.loading.digests import digest_of_source, own_files
from kabale_agents.loading.names import split_name
from kabale_env.support.failures import Failure, users_code
from kabale_env.support.files import digest_of, user_path
from kabale_env.support.opened import files_opened
from kabale_training.results.folders import ABOUT, PROGRESS, SETTINGS, seed_folders
from kabale_training.results.model import checked_group
from kabale_training.workers.generators import seed_generators
from kabale_training.workers.process import CrashError, KilledError, Worker
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Runner

_QUICK_AGENTS = ("random", "greedy", "heuristic", "ppo")


class AgentList:
    """Agents by their labels, and each group's labels."""

    def __init__(self, game: str) -> None:
        self._game = game
        self.sources: dict[str, AgentSource] = {}
        self.groups: dict[str, list[str]] = {}

    def add_all(self, agents: Any, groups: Mapping[str, str | Sequence[Any]]) -> bool:
        """Returns whether none were named, so that the quick built-in ones play."""
        if isinstance(agents, Mapping):
            for label, agent in agents.items():
                self.add(agent, str(label))
        elif agents is not None:
            for agent in agents if isinstance(agents, list | tuple) else [agents]:
                self.add(agent)
        is_default, listed = not (self.sources or groups), list(self.sources)
        for name in _QUICK_AGENTS * is_default:
            self.add(name)
        for label, wanted in groups.items():
            self._add_group(label, wanted, listed)
        return is_default

    def run_files(self) -> list[Path]:
        """Those that are read once the games are over."""
        folders = (source.weights and source.weights.folder for source in self.sources.values())
        return [run / name for run in folders if run for name in (ABOUT, PROGRESS, SETTINGS)]

    def add(self, agent: Any, label: str | None = None, is_path: bool = False) -> str:
        """Returns its label, which gets a number if it is taken. Several seeds become a group."""
        if runs := _runs_in(agent, is_path):
            names = (label and f"{label} {number}" for number in count(1))
            members = [self.add(run, name, True) for run, name in zip(runs, names, strict=False)]
            if len(members) == 1:
                return members[0]
            self.groups[label or str(agent)] = members
            return label or str(agent)
        source = AgentSource.find(agent, self._game, is_path)
        wanted = label or (source.name if source.kind == "object" else str(agent))
        labels = chain([wanted], (f"{wanted} {number}" for number in count(2)))
        label = next(label for label in labels if label not in self.sources)
        self.sources[label] = source
        return label

    def label_of(self, name: Any, is_path: bool = False) -> str:
        """That of a listed agent, or else of the one that is added for the name."""
        listed = self.sources.get(str(name))
        is_path = is_path or isinstance(name, os.PathLike)
        if str(name) in self.groups or (listed and not (is_path and listed.kind == "built in")):
            return str(name)
        return self.add(name, is_path=is_path)

    def _add_group(self, label: str, wanted: str | Sequence[Any], listed: list[str]) -> None:
        """`wanted` is a list of names, or a pattern for `listed` labels or else for files."""
        if not isinstance(wanted, str):
            members = [self.label_of(name) for name in wanted]
        elif not (members := fnmatch.filter(listed, wanted)):
            prefix = "sb3:" if wanted.startswith("sb3:") else ""
            pattern, at, keys = wanted.removeprefix(prefix).partition("@")
            paths = sorted(glob.glob(str(user_path(pattern))))  # noqa: PTH207
            members = [self.label_of(f"{prefix}{path}{at}{keys}", is_path=True) for path in paths]
        self.groups[label] = checked_group(label, members, self.groups)


def _runs_in(agent: Any, is_path: bool) -> list[Any]:
    """Those of a folder of several seeds, each named as `agent` is. Otherwise none."""
    if isinstance(agent, Path):
        return [agent / run.name for run in seed_folders(user_path(agent))]
    if not isinstance(agent, str):
        return []
    name = agent if is_on_disk(agent) else split_name(agent)[0]
    if not is_on_disk(name) or (name in BUILT_IN and not is_path):
        return []
    runs = seed_folders(user_path(name))
    return [f"{name.rstrip('/')}/{run.name}{agent.removeprefix(name)}" for run in runs]


@dataclass(frozen=True)
class CheckedAgent:
    label: str
    options: Mapping[str, Any]
    source: AgentSource | bytes  # pickled for a worker, so that only it runs the user's code
    module: str
    traits: Traits = field(default_factory=Traits)
    digests: dict[str, str] = field(default_factory=dict)  # of all that a resumed run must share
    opened: frozenset[Path] = frozenset()  # the files that making it reads

    @classmethod
    def checked(
        cls, workers: Workers, label: str, source: AgentSource, options: Mapping[str, Any]
    ) -> Self:
        [runner] = workers.runners(1, isolated=not source.is_trusted)
        packed = _pickled(label, source) if isinstance(runner, Worker) else source
        agent = cls(label, options, packed, source.module)
        digests = {label: digest_of_source(source)}
        agent.claim(runner)
        try:
            traits, files, opened = runner.call(agent._inspect)
        except (CrashError, KilledError) as death:
            failure = death.failure if isinstance(death, CrashError) else Failure("it was killed")
            raise failure.refusal(f"load agent {label}") from None
        digests |= files | {f"the weights or settings of {label}": traits.digest}
        return replace(agent, traits=traits, digests=digests, opened=frozenset(opened))

    @property
    def digest(self) -> str:
        """Of its weights or settings, or else of its name, keys and code."""
        return self.traits.digest or digest_of("".join(sorted(self.digests.values())).encode())

    def claim(self, runner: Runner) -> None:
        """Two users' modules never meet, so neither can take the other's helper of one name."""
        if self.module:
            runner.dedicate(self.module)

    def make(self, seed: int) -> tuple[BatchAgent, AgentSource]:
        with users_code(f"load agent {self.label}"):
            source = pickle.loads(self.source) if isinstance(self.source, bytes) else self.source
        if not source.is_trusted:
            seed_generators(seed)
        return source.make(self.options), source

    def _inspect(self) -> tuple[Traits, dict[str, str], set[Path]]:
        with files_opened() as opened:
            agent, source = self.make(0)
            return agent.traits, own_files(source), opened


def _pickled(label: str, source: AgentSource) -> bytes:
    try:
        return bytes(cloudpickle.dumps(source))
    except Exception as error:
        raise ValueError(
            f"cannot send the agent {label} to a worker ({error}): give its class or a factory, "
            "or play it in this process with jobs=0"
        ) from None
