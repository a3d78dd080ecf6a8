"""The agents that a benchmark is asked for, with their labels and groups."""

import fnmatch
import glob
import os
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from kabale_agents.loading import AgentSource, is_on_disk
from kabale_agents.loading.built_in import BUILT_IN
from kabale_agents.loading.names import split_name
from kabale_env.run_record.folder import ABOUT, PROGRESS, SETTINGS
from kabale_env.support.files import user_path
from kabale_training.commands import with_slashes
from kabale_training.results.folders import seed_folders
from kabale_training.results.model import checked_group

Groups = Mapping[str, str | Sequence[Any]]  # for each label, a pattern or a list of names
_DEFAULT_AGENTS = ("random", "greedy", "heuristic", "ppo")


class AgentList:
    """Agents by their labels, and each group's labels."""

    def __init__(self, game: str, agents: Any, groups: Groups) -> None:
        """`agents` is None, one agent, a list, or a mapping from labels to agents."""
        self._game = game
        self.sources: dict[str, AgentSource] = {}
        self.groups: dict[str, list[str]] = {}
        if isinstance(agents, Mapping):
            for label, agent in agents.items():
                self._add(agent, str(label))
        elif isinstance(agents, list | tuple):
            for agent in agents:
                self._add(agent)
        elif agents is not None:
            self._add(agents)
        named = list(self.sources)
        self.is_default = not (named or groups)
        if self.is_default:
            for name in _DEFAULT_AGENTS:
                self._add(name)
        for label, wanted in groups.items():
            self.groups[label] = checked_group(label, self._members(wanted, named), self.groups)

    def run_files(self) -> list[Path]:
        """Those that tell of the agents' training, which no output may replace."""
        runs = [source.weights.folder for source in self.sources.values() if source.weights]
        return [run / name for run in runs if run for name in (ABOUT, PROGRESS, SETTINGS)]

    def label_of(self, name: Any, is_path: bool = False) -> str:
        """That of a listed agent or group, or else of the agent that is added for the name."""
        is_path = is_path or isinstance(name, os.PathLike)
        for label in (str(name), with_slashes(str(name))):
            if label in self.groups:
                return label
            listed = self.sources.get(label)
            if listed and not (is_path and listed.kind == "built in"):
                return label
        return self._add(name, is_path=is_path)

    def _add(self, agent: Any, label: str | None = None, is_path: bool = False) -> str:
        """Returns its label, which gets a number if it is taken."""
        if runs := _runs_in(agent, is_path):
            return self._add_seeds(runs, label, with_slashes(agent))
        source = AgentSource.find(agent, self._game, is_path)
        is_named = isinstance(agent, str | os.PathLike)
        wanted = label or (with_slashes(str(agent)) if is_named else source.name)
        labels = chain([wanted], (f"{wanted} {number}" for number in count(2)))
        label = next(label for label in labels if label not in self.sources)
        self.sources[label] = source
        return label

    def _add_seeds(self, runs: list[Any], label: str | None, folder: str) -> str:
        """The runs in a folder of seeds become a group, if there are several."""
        members = [
            self._add(run, f"{label} {number}" if label else None, is_path=True)
            for number, run in enumerate(runs, 1)
        ]
        if len(members) == 1:
            return members[0]
        self.groups[label or folder] = members
        return label or folder

    def _members(self, wanted: str | Sequence[Any], named: list[str]) -> list[str]:
        """`wanted` is a list of names, or a pattern for the `named` labels or else for files."""
        if not isinstance(wanted, str):
            return [self.label_of(name) for name in wanted]
        if matches := fnmatch.filter(named, wanted):
            return matches
        prefix = "sb3:" if wanted.startswith("sb3:") else ""
        pattern, at, keys = wanted.removeprefix(prefix).partition("@")
        paths = sorted(glob.glob(str(user_path(pattern))))  # noqa: PTH207
        return [self.label_of(f"{prefix}{path}{at}{keys}", is_path=True) for path in paths]


def _runs_in(agent: Any, is_path: bool) -> list[Any]:
    """Those of a folder of several seeds, each named as `agent` is. Otherwise none."""
    if isinstance(agent, Path):
        return [agent / run.name for run in seed_folders(user_path(agent))]
    if not isinstance(agent, str):
        return []
    name = agent if is_on_disk(agent) else split_name(agent)[0]
    if not is_on_disk(name) or (name in BUILT_IN and not is_path):
        return []
    folder = with_slashes(name).rstrip("/")
    keys = agent.removeprefix(name)
    return [f"{folder}/{run.name}{keys}" for run in seed_folders(user_path(name))]
