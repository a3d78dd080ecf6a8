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
from kabale_agents.loading import AgentSource, seeds_of
from kabale_env.support.failures import Failure, users_code
from kabale_env.support.files import user_path
from kabale_env.support.opened import files_opened
from kabale_training.chunks.generators import seed_generators
from kabale_training.chunks.running import Run
from kabale_training.chunks.workers import CrashError, KilledError, Worker
from kabale_training.chunks.workload import Runner
from kabale_training.scoring.fingerprints import digest_of, digest_of_source, own_files


class LineUp:
    """Agents by their labels, and each group's labels."""

    def __init__(self, game: str) -> None:
        self._game = game
        self.sources: dict[str, AgentSource] = {}
        self.groups: dict[str, list[str]] = {}

    def add(self, agent: Any, label: str | None = None, is_path: bool = False) -> str:
        """Returns its label, which gets a number if it is taken. Several seeds become a group."""
        if runs := seeds_of(agent, is_path):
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

    def add_group(self, label: str, wanted: str | Sequence[Any], listed: list[str]) -> None:
        """`wanted` is a list of names, or a pattern for `listed` labels or else for files."""
        if not isinstance(wanted, str):
            members = [self.label_of(name) for name in wanted]
        elif not (members := fnmatch.filter(listed, wanted)):
            prefix = "sb3:" if wanted.startswith("sb3:") else ""
            pattern, at, keys = wanted.removeprefix(prefix).partition("@")
            paths = sorted(glob.glob(str(user_path(pattern))))  # noqa: PTH207
            members = [self.label_of(f"{prefix}{path}{at}{keys}", is_path=True) for path in paths]
        self.groups[label] = checked_group(label, members, self.groups)


def checked_group(label: str, members: list[str], groups: Mapping[str, list[str]]) -> list[str]:
    """A member that is one of `groups` stands for its runs."""
    runs = list(dict.fromkeys(run for member in members for run in groups.get(member, [member])))
    if len(runs) < 2:
        raise ValueError(f"the group {label} needs two or more runs, and has {len(runs)}")
    return runs


@dataclass(frozen=True)
class Entrant:
    label: str
    options: Mapping[str, Any]
    source: AgentSource | bytes  # pickled for a worker, so that only it runs the user's code
    module: str
    traits: Traits = field(default_factory=Traits)
    digests: dict[str, str] = field(default_factory=dict)  # of all that a resumed run must share
    opened: frozenset[Path] = frozenset()  # the files that making it reads

    @classmethod
    def checked(cls, run: Run, label: str, source: AgentSource, options: Mapping[str, Any]) -> Self:
        [runner] = run.runners(1, isolated=not source.is_trusted)
        packed = _pickled(label, source) if isinstance(runner, Worker) else source
        entrant = cls(label, options, packed, source.module)
        digests = {label: digest_of_source(source)}
        entrant.claim(runner)
        try:
            traits, files, opened = runner.call(entrant._inspect)
        except (CrashError, KilledError) as death:
            failure = death.failure if isinstance(death, CrashError) else Failure("it was killed")
            raise failure.refusal(f"load agent {label}") from None
        digests |= files | {f"the weights or settings of {label}": traits.digest}
        return replace(entrant, traits=traits, digests=digests, opened=frozenset(opened))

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
