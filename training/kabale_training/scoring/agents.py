"""The agents of a run. Each is made once before any game, to find its faults and its traits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.traits import Traits
from kabale_agents.loading import AgentSource
from kabale_agents.loading.digests import digest_of_source, own_files
from kabale_env.support.failures import Failure, users_code
from kabale_env.support.files import digest_of
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_training.scoring.sending import Parcel, digest_of_numbers
from kabale_training.workers.generators import seed_generators
from kabale_training.workers.process import CrashError, KilledError, Worker
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Runner


@dataclass(frozen=True)
class CheckedAgent:
    label: str
    options: Mapping[str, Any]
    source: AgentSource | Parcel  # packed for a worker, so that only that runs the user's code
    owner: str  # of the user's modules that it puts into its process, if there are any
    traits: Traits = field(default_factory=Traits)
    digests: dict[str, str] = field(default_factory=dict)  # of all that a resumed run must share
    opened: frozenset[Path] = frozenset()  # the files that making it reads

    @classmethod
    def checked(
        cls, workers: Workers, label: str, source: AgentSource, options: Mapping[str, Any]
    ) -> Self:
        [runner] = workers.runners(1, isolated=not source.is_trusted)
        digests = _digests_of(label, source)
        agent = cls._for_runner(runner, label, source, options)
        has_device = source.kind not in ("import", "object") and "device" in source.keys
        if workers.is_on_cluster and has_device:
            # Only the cluster's nodes need that device, so it is tried here on the CPU.
            on_cpu = replace(source, keys=source.keys | {"device": "cpu"})
            tried = cls._for_runner(runner, label, on_cpu, options)._tried_on(runner)
            traits = tried.traits.plus(device=str(source.keys["device"]))
        else:
            tried = agent._tried_on(runner)
            traits = tried.traits
        digests |= tried.digests
        return replace(agent, traits=traits, digests=digests, opened=tried.opened)

    @classmethod
    def _for_runner(
        cls, runner: Runner, label: str, source: AgentSource, options: Mapping[str, Any]
    ) -> Self:
        if not isinstance(runner, Worker):
            return cls(label, options, source, source.module)
        try:
            parcel = _parcel_of(source)
        except Exception as error:
            raise ValueError(
                f"cannot send the agent {label} to a worker ({error}): play it in this process "
                "with jobs=0, or give it as 'module:name' for each worker to import afresh"
            ) from None
        owner = f"the agent {label}" if parcel.has_modules else source.module
        return cls(label, options, parcel, owner)

    def _tried_on(self, runner: Runner) -> Self:
        """With the traits, digests and files that making it shows."""
        self.claim(runner)
        try:
            traits, files, opened = runner.call(self._inspect)
        except CrashError as crash:
            raise crash.failure.refusal(f"load agent {self.label}") from None
        except KilledError:
            raise Failure("it was killed").refusal(f"load agent {self.label}") from None
        digests = files | {f"the weights or settings of {self.label}": traits.digest}
        return replace(self, traits=traits, digests=digests, opened=frozenset(opened))

    def _inspect(self) -> tuple[Traits, dict[str, str], set[Path]]:
        with files_opened() as opened:
            agent, source = self.make(0)
            return agent.traits, own_files(source), opened

    @property
    def digest(self) -> str:
        """Of its weights or settings, or else of its name, keys and code."""
        return self.traits.digest or digest_of("".join(sorted(self.digests.values())).encode())

    def claim(self, runner: Runner) -> None:
        """Two users' modules never meet, so neither can take the other's helper of one name."""
        if self.owner:
            runner.dedicate(self.owner)

    def make(self, seed: int) -> tuple[BatchAgent, AgentSource]:
        with users_code(f"load agent {self.label}"):
            source = self.source.opened() if isinstance(self.source, Parcel) else self.source
        if not source.is_trusted:
            seed_generators(seed)
        return source.make(self.options), source


def can_send(sources: Mapping[str, AgentSource]) -> bool:
    """Whether workers can play all these agents as they are now. If not, it says why."""
    for label, source in sources.items():
        if source.kind != "object":
            continue
        try:
            _parcel_of(source)
        except Exception as error:
            notice(f"playing in this process, as {label} cannot be sent to a worker ({error})")
            return False
    return True


def _parcel_of(source: AgentSource) -> Parcel:
    return Parcel.of(source, agent=source.content if source.kind == "object" else None)


def _digests_of(label: str, source: AgentSource) -> dict[str, str]:
    """An object comes with what it uses in the modules of this process, so those count too."""
    digests = {label: digest_of_source(source)}
    if source.kind == "object":
        digests[f"the state of {label}"] = digest_of_numbers(source.content)
        digests |= own_files(source)
    return digests
