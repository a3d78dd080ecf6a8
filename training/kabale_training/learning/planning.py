"""From the flags to the runs that they ask for, each checked and given its folder."""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kabale_agents.cards.agent import checked_device
from kabale_agents.cards.own import OwnNetwork
from kabale_agents.loading.names import split_name
from kabale_agents.loading.trained import own_network
from kabale_agents.weights import Weights
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import deal_choices
from kabale_env.deals.writing import write_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.jit import Array
from kabale_env.jit.threads import available_cores
from kabale_env.support.checks import whole_number
from kabale_env.support.failures import users_code
from kabale_env.support.files import check_unread
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_training.learning.ppo.trial import try_out
from kabale_training.learning.run_folder import (
    RunFolder,
    checked_settings,
    overridden,
    refuse_test_deals,
)
from kabale_training.learning.settings import Settings
from kabale_training.learning.settings_file import read_settings
from kabale_training.learning.warm_start import warm_start
from kabale_training.results.folders import seed_folders
from kabale_training.workers.generators import generators_kept

_MOST_USEFUL_THREADS = 4


class PlannedRun(NamedTuple):
    """All that a process needs to train one run, whose folder is ready."""

    settings: Settings
    threads: int
    folder: RunFolder
    command: str
    network: Any  # a user's class, or its name; None for a built-in policy
    home: Path  # where that name is looked up

    def own_network(self) -> OwnNetwork | None:
        keys = split_name(self.settings.policy)[1]
        return None if self.network is None else own_network(self.network, keys, self.home)


@contextlib.contextmanager
def planned_runs(
    flags: dict[str, Any],
    out: Path,
    config: Path | None,
    resume: bool,
    overwrite: bool,
    seeds: Sequence[int] | None,
) -> Iterator[list[PlannedRun]]:
    """Nothing is written until every check has passed, and the folders are locked."""
    if resume and overwrite:
        raise ValueError("give --resume or --overwrite, not both")
    network = None
    if callable(flags.get("policy")):
        network, name = _class_and_name(flags["policy"])
        flags = flags | {"policy": name}
    if seeds is not None and "seed" in flags:
        raise ValueError("give --seed or --seeds, not both")
    with files_opened() as inputs:
        given, init = overridden(read_settings(config) if config else {}, flags), None
        if "init" in given and not resume:
            given, init = warm_start(given)

    plans = []
    for path, seed in _folders(out, seeds, resume, overwrite).items():
        folder, values = RunFolder(path), given | ({} if seed is None else {"seed": seed})
        settings = folder.resumed_settings(values) if resume else checked_settings(values, config)
        cores = min(available_cores(), _MOST_USEFUL_THREADS) if seed is None else 1
        threads = settings.threads or cores
        command = settings.model_copy(update={"threads": threads}).command(path)
        if settings.has_own_network:
            network = network or split_name(settings.policy)[0]
        plans.append(PlannedRun(settings, threads, folder, command, network, Path.cwd()))

    settings, record = plans[0].settings, _check_network(plans[0], init)
    deals = read_deals(settings.deals, settings.game) if settings.deals and not resume else None
    refuse_test_deals(cards := deal_choices(deals), settings.game)
    if not resume:
        outputs = [path for plan in plans for path in plan.folder.written_files()]
        check_unread(outputs, [*inputs, Path(settings.deals or "")])
    with contextlib.ExitStack() as locks:
        for path in dict.fromkeys([out, *(plan.folder.path for plan in plans)]):
            locks.enter_context(RunFolder(path).locked())
            if path == out:  # another run may have come and gone meanwhile
                _folders(out, seeds, resume, overwrite)
        for plan in () if resume else plans:
            _create_folder(plan, cards, init, record)
        _tell_of_unused_settings(settings)
        yield plans


def _create_folder(plan: PlannedRun, deals: Array, init: Weights | None, network: Any) -> None:
    """It gets its own copies of what the run starts from."""
    settings, folder = plan.settings, plan.folder
    about = {"game": settings.game, "command": settings.command(folder.path), "seed": settings.seed}
    about |= {"init_steps": init.about["init_steps"]} if init else {}
    folder.create(about | ({"network": network} if network else {}))
    folder.save_settings(settings)
    if len(deals):
        write_deals(folder.deals, map(deal_line, deals.tolist()))
    if init:
        init.save(folder.init)


def _class_and_name(policy: Any) -> tuple[Any, str]:
    """The name is what `--policy` would take."""
    keys: dict[str, Any] = {}
    if isinstance(policy, functools.partial) and not policy.args:
        policy, keys = policy.func, policy.keywords
    if not hasattr(policy, "__qualname__"):
        raise ValueError(
            "policy must be a name, a class, or a functools.partial of one with keyword arguments, "
            f"not a {type(policy).__name__} object"
        )
    try:
        words = ",".join(f"{key}={json.dumps(value)}" for key, value in keys.items())
    except TypeError as error:
        raise ValueError(f"a run records its network's arguments as JSON: {error}") from None
    return policy, f"{policy.__module__}:{policy.__qualname__}" + (f"@{words}" if words else "")


def _folders(
    out: Path, seeds: Sequence[int] | None, resume: bool, overwrite: bool
) -> dict[Path, int | None]:
    """Each run's folder, and its seed if it is one of a group."""
    found = seed_folders(out)
    folders: dict[Path, int | None] = dict(found) if resume and found else {out: None}
    if seeds is not None:
        numbers = [whole_number("a seed", seed, 0) for seed in seeds]
        folders = {out / f"seed-{number}": number for number in numbers}
        if not folders or len(folders) < len(numbers):
            raise ValueError(f"--seeds takes one or more different seeds, not {numbers}")
    if not resume:
        RunFolder(out).check_is_free(overwrite, "--resume to go on with its run, or --overwrite")
        earlier = [path for path in (out, *found) if RunFolder(path).settings.exists()]
        if others := [str(path) for path in earlier if path not in folders]:
            raise ValueError(
                f"--overwrite would leave an earlier run among the new ones: remove {others[0]}"
            )
    return folders


def _check_network(plan: PlannedRun, init: Weights | None) -> dict[str, Any] | None:
    """Returns the record of a user's own."""
    checked_device(plan.settings.device)
    if plan.network is None:
        return None
    with generators_kept(), users_code(f"train {split_name(plan.settings.policy)[0]}"):
        own = plan.own_network()
        assert own
        try_out(own, plan.settings, init)
        return own.record()


def _tell_of_unused_settings(settings: Settings) -> None:
    if settings.policy == "td":
        return
    per_update = settings.envs * settings.rollout_steps
    if settings.steps and (more := -settings.steps % per_update):
        notice(
            f"training for {settings.steps + more:,} steps, since an update takes {per_update:,}"
        )
    usual_lookahead = Settings.model_fields["lookahead"].default
    if settings.policy != "moves" and settings.lookahead != usual_lookahead:
        notice(f"lookahead changes nothing with the policy {settings.policy}")
