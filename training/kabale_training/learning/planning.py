"""From the flags to the runs that they ask for, each checked and given its folder."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kabale_agents.cards.agent import checked_device, named_device
from kabale_agents.cards.user_network import UserNetwork
from kabale_agents.loading.names import split_name
from kabale_agents.loading.policies import Means
from kabale_agents.loading.trained import find_user_network
from kabale_agents.weights import Weights
from kabale_agents.weights.about import NetworkRecord
from kabale_env.deals.streams import NO_CHOICES, deal_choices
from kabale_env.deals.writing import write_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.jit import Array
from kabale_env.jit.threads import available_cores
from kabale_env.options import learnt_rules
from kabale_env.run_record import RunRecord
from kabale_env.run_record.folder import (
    DEALS,
    INIT,
    OF_EVERY_RUN,
    OF_THE_TRAINER,
    StoredRun,
    read_stored_run,
)
from kabale_env.run_record.lengths import with_length
from kabale_env.support.checks import whole_number
from kabale_env.support.failures import users_code
from kabale_env.support.files import check_unread, user_path
from kabale_env.support.notices import notice
from kabale_env.support.opened import files_opened
from kabale_training.commands import with_slashes
from kabale_training.learning.deals import (
    deal_lines,
    deals_in_words,
    numbers_of_test_deals,
    refuse_test_deals,
)
from kabale_training.learning.ppo.trial import try_out
from kabale_training.learning.recorder import Recorder, Schedule, new_stored_run
from kabale_training.learning.resuming import resumed_settings
from kabale_training.learning.run_folder import RunFolder
from kabale_training.learning.settings import PpoSettings, Settings
from kabale_training.learning.settings_file import (
    checked_settings,
    overridden,
    read_settings,
    write_settings,
)
from kabale_training.learning.warm_start import warm_start
from kabale_training.results.folders import seed_folders
from kabale_training.workers.generators import generators_borrowed

_MOST_USEFUL_THREADS = 4
_REMEDY = "--resume to go on with its run, or --overwrite"


class Order(NamedTuple):
    """What `train` was asked for."""

    flags: dict[str, Any]  # the settings that were given directly
    out: Path
    config: Path | None
    resume: bool
    overwrite: bool
    seeds: Sequence[int] | None
    is_for_cluster: bool


@dataclass(frozen=True)
class PlannedRun:
    """All that a process needs to train one run, whose folder is ready."""

    settings: Settings
    threads: int
    recorder: Recorder
    users_class: Any  # the class of a user's network, or its name; None for a built-in policy
    home: Path  # where that name is looked up

    def user_network(self) -> UserNetwork | None:
        if self.users_class is None:
            return None
        keys = split_name(self.settings.policy)[1]
        return find_user_network(self.users_class, keys, self.home)


@dataclass(frozen=True)
class _Inputs:
    """What the runs of an order start from."""

    values: dict[str, Any]  # the settings, from the file and the flags, but for the deals
    users_class: Any  # if it was given as an object
    deals: Array
    deals_file: str | None
    init: Weights | None


@contextlib.contextmanager
def planned_runs(order: Order) -> Iterator[list[PlannedRun]]:
    """Nothing is written until every check has passed, and the folders are locked."""
    if order.resume and order.overwrite:
        raise ValueError("give --resume or --overwrite, not both")
    if order.seeds is not None and "seed" in order.flags:
        raise ValueError("give --seed or --seeds, not both")
    with files_opened() as files_read:
        inputs = _read_inputs(order)
    folders = _folders(order)
    plans = [_plan(order, inputs, RunFolder(path), seed) for path, seed in folders.items()]
    network = _check_network(plans[0], inputs.init, order.is_for_cluster)
    if not order.resume:
        refuse_test_deals(inputs.deals, plans[0].settings.game)
        for plan in plans:
            check_unread(plan.recorder.folder.files_of_run(), files_read)
            plan.recorder.folder.check_may_write(plan.recorder.stored.files)

    with contextlib.ExitStack() as locks:
        if order.out not in folders:
            locks.enter_context(RunFolder(order.out).locked())
        for plan in plans:
            plan.recorder.lock()
            locks.callback(plan.recorder.unlock)
        if not (order.resume or order.overwrite):
            for plan in plans:  # another run may have come and gone meanwhile
                plan.recorder.folder.check_is_empty(_REMEDY)
        if not order.resume:
            for plan in plans:
                _fill_folder(plan, inputs, network)
        if len(plans) == 1:
            plans[0].recorder.tell_of_other_methods()
        for remark in plans[0].settings.remarks():
            notice(remark)
        yield plans


def _read_inputs(order: Order) -> _Inputs:
    flags = dict(order.flags)
    users_class = None
    if callable(flags.get("policy")):
        users_class, flags["policy"] = _class_and_name(flags["policy"])
    values = overridden(read_settings(order.config) if order.config else {}, flags)

    deals = NO_CHOICES
    deals_file = None
    if (given := values.pop("deals", None)) is not None:
        deals = deal_choices(deal_lines(given, values["game"]))
        if isinstance(given, str | os.PathLike):
            deals_file = with_slashes(user_path(given))
    init = None
    if "init" in values and not order.resume:
        values, init = warm_start(values)
    return _Inputs(values, users_class, deals, deals_file, init)


def _class_and_name(policy: Any) -> tuple[Any, str]:
    """The name is what `--policy` would take."""
    keys: dict[str, Any] = {}
    if isinstance(policy, functools.partial) and not policy.args:
        keys = policy.keywords
        policy = policy.func
    if not hasattr(policy, "__qualname__"):
        raise ValueError(
            "policy must be a name, a class, or a functools.partial of one with keyword arguments, "
            f"not a {type(policy).__name__} object"
        )
    try:
        pairs = ",".join(f"{key}={json.dumps(value)}" for key, value in keys.items())
    except TypeError as error:
        raise ValueError(f"a run records its network's arguments as JSON: {error}") from None
    name = f"{policy.__module__}:{policy.__qualname__}"
    return policy, f"{name}@{pairs}" if pairs else name


def _folders(order: Order) -> dict[Path, int | None]:
    """Each run's folder, and its seed if it is one of a group."""
    out = RunFolder(order.out)
    out.check_is_folder()
    found = seed_folders(out.path)
    folders: dict[Path, int | None]
    if order.seeds is not None:
        seeds = [whole_number("a seed", seed, 0) for seed in order.seeds]
        folders = {out.path / f"seed-{seed}": seed for seed in seeds}
        if not folders or len(folders) < len(seeds):
            raise ValueError(f"--seeds takes one or more different seeds, not {seeds}")
    elif order.resume and found:
        folders = dict(found)
    else:
        folders = {out.path: None}
    if order.resume:
        return folders

    if not order.overwrite:
        out.check_is_empty(_REMEDY)
    for path in (out.path, *found):
        if path not in folders and RunFolder(path).files_of_run():
            raise ValueError(
                "--overwrite would leave an earlier run among the new ones: "
                f"remove {with_slashes(path)}"
            )
    return folders


def _plan(order: Order, inputs: _Inputs, folder: RunFolder, seed: int | None) -> PlannedRun:
    """`seed` is that of a run in a group."""
    values = dict(inputs.values)
    if seed is not None:
        values["seed"] = seed
    if order.resume:
        settings = resumed_settings(folder, values, inputs.deals)
    else:
        if len(inputs.deals):
            values["deals"] = inputs.deals_file or with_slashes(folder.deals)
        settings = checked_settings(values, order.config)
    usual_threads = min(available_cores(), _MOST_USEFUL_THREADS) if seed is None else 1
    threads = settings.threads or usual_threads

    if order.resume:
        stored = read_stored_run(folder.path)
        stored.record.settings = with_length(stored.record.settings, settings.length)
        stored.record.resumes += 1
    else:
        command = settings.model_copy(update={"threads": threads}).command(folder.path)
        stored = _new_run(settings, command, inputs)
    schedule = Schedule(
        steps=settings.steps,
        minutes=settings.minutes,
        validations=settings.validation_count(),
        validation_games=settings.validation_games,
    )
    users_class = None
    if settings.policy_entry.needs_users_class:
        users_class = inputs.users_class or split_name(settings.policy)[0]
    recorder = Recorder(folder, stored, schedule)
    return PlannedRun(settings, threads, recorder, users_class, home=Path.cwd())


def _new_run(settings: Settings, command: str, inputs: _Inputs) -> StoredRun:
    options = settings.scored_options().as_dict()
    record = RunRecord(
        policy=settings.policy,
        settings=settings.of_the_method(),
        seed=settings.seed,
        command=command,
        rules=learnt_rules(settings.game, options),
        finished=False,
    )
    files = [*OF_EVERY_RUN, *OF_THE_TRAINER]
    test_deals: set[int] = set()
    if len(inputs.deals):
        record.settings["deals"] = deals_in_words(inputs.deals)
        test_deals = numbers_of_test_deals(inputs.deals)
        record.scored_deals_seen = len(test_deals)
        files.append(DEALS)
    if inputs.init:
        source = inputs.init.about.run
        record.init = settings.init
        record.init_method = source.method
        record.init_steps = source.steps or 0
        record.simulated_steps = source.simulated_steps
        files.append(INIT)
    record.steps = record.init_steps
    stored = new_stored_run(settings.game, options, record, files)
    stored.test_deals_met = sorted(test_deals)
    return stored


def _check_network(
    plan: PlannedRun, init: Weights | None, is_for_cluster: bool
) -> NetworkRecord | None:
    """Refuse a device, class or weights that would fail later. Returns the class's record."""
    settings = plan.settings
    if is_for_cluster:  # its nodes may have a GPU where this machine has none
        named_device(settings.device_name)
        settings = settings.model_copy(update={"device": "cpu"})
    checked_device(settings.device_name)
    if plan.users_class is None:
        if init:
            with generators_borrowed():
                settings.policy_entry.check(init, Means())
        return None
    assert isinstance(settings, PpoSettings)
    with generators_borrowed(), users_code(f"train {split_name(settings.policy)[0]}"):
        network = plan.user_network()
        assert network
        try_out(network, settings, init)
        return network.record()


def _fill_folder(plan: PlannedRun, inputs: _Inputs, network: NetworkRecord | None) -> None:
    """A run gets its own copies of what it starts from."""
    recorder = plan.recorder
    recorder.stored.network = network.model_dump() if network else None
    recorder.start()
    write_settings(recorder.folder, plan.settings)
    if len(inputs.deals):
        write_deals(recorder.folder.deals, map(deal_line, inputs.deals.tolist()))
    if inputs.init:
        inputs.init.save(recorder.folder.init)
