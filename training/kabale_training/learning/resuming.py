"""`--resume`: the settings with which a run of `kabale train` goes on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kabale_agents.loading.names import split_name
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import deal_choices
from kabale_env.jit import Array
from kabale_env.run_record.lengths import LENGTHS
from kabale_training.learning.run_folder import RunFolder
from kabale_training.learning.settings import Settings
from kabale_training.learning.settings_file import checked_settings, overridden, read_settings

_MAY_CHANGE = (*LENGTHS, "device", "threads")


def resumed_settings(folder: RunFolder, given: Mapping[str, Any], deals: Array) -> Settings:
    """The run's settings, with a new length or new hardware if they are given.

    Any other setting that is given must be as it was, and so must any `deals`.
    """
    if folder.settings not in folder.files_of_run() or not folder.settings.exists():
        raise ValueError(f"{folder.path} holds no run of kabale train to resume")
    saved = _saved_settings(folder)
    before = checked_settings({"game": given["game"]} | saved, folder.settings)
    if len(deals) and not _has_deals(before, deals):
        raise ValueError(f"the run in {folder.path} has other deals than these")

    changes = dict(given)
    if before.policy_entry.needs_users_class:
        changes["policy"] = _same_network(folder, before.policy, given.get("policy"))
    if "policy" in changes and str(changes["policy"]).strip().lower() != before.policy.lower():
        raise _refusal(folder, "policy", before.policy, changes["policy"])
    after = checked_settings(overridden(saved, changes), None)
    values_before = before.given()
    for name, value in after.given().items():
        if name not in _MAY_CHANGE and value != values_before.get(name):
            raise _refusal(folder, name, values_before.get(name), value)
    return after


def _saved_settings(folder: RunFolder) -> dict[str, Any]:
    saved = read_settings(folder.settings)
    if "value_lambda" not in saved:  # a run of version 0.2, which also had no other optimizer
        saved = {"optimizer": "adam", "value_lambda": saved.get("gae_lambda")} | saved
    return saved


def _has_deals(settings: Settings, deals: Array) -> bool:
    if not settings.deals:
        return False
    return np.array_equal(deal_choices(read_deals(settings.deals, settings.game)), deals)


def _same_network(folder: RunFolder, recorded: str, given: Any) -> Any:
    """A folder never chooses what is imported, so the user names the class.

    The keys after the `@` may be left out, since the run has recorded them.
    """
    name, keys = split_name(recorded)
    if not isinstance(given, str):
        raise ValueError(f"the run in {folder.path} has a network of its own: add --policy {name}")
    return recorded if split_name(given) in ((name, keys), (name, {})) else given


def _refusal(folder: RunFolder, name: str, before: Any, given: Any) -> ValueError:
    return ValueError(f"the run in {folder.path} has {name} = {before}, not {given}")
