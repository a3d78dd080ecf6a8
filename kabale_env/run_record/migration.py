"""Records of runs as versions up to 0.4 stored them. No other code may parse a command."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from kabale_env.options import learnt_rules
from kabale_env.run_record.lengths import LENGTHS, with_length

# Flags that say nothing of a run's method.
_OF_ONE_RUN = ("seed", "threads", "device", "init")
_TEXT_FLAGS = ("policy", "deals", "config")


def with_method(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A result's `training`. An old one has only a command for its method."""
    if "policy" in stored:
        return stored
    record = dict(stored)
    if isinstance(command := stored.get("command"), str) and command:
        record["settings"] = settings_in(command)
        record["policy"] = record["settings"].pop("policy", "moves")
    if stored.get("init"):
        record["init_method"] = {"settings": {"name": stored["init"]}}
    return record


def record_in_weights(about: Mapping[str, Any]) -> dict[str, Any]:
    """From the keys of an old weights file. The whole planned length of its run counts."""
    command = about.get("command")
    planned = settings_in(command).get("steps", 0) if isinstance(command, str) else 0
    step = about.get("steps") or 0
    init_steps = about.get("init_steps", 0)
    record = {key: about[key] for key in ("seed", "command", "init", "uses") if key in about}
    record["resumes"] = int(str(command).endswith(" --resume"))
    record["init_steps"] = init_steps
    record["steps"] = max(step, planned) + init_steps
    record["scored_step"] = step + init_steps
    if "options" in about:
        record["rules"] = learnt_rules(about["env"], about["options"])
    return record


def record_in_folder(
    about: Mapping[str, Any], settings: Mapping[str, Any], validations: list[dict[str, float]]
) -> dict[str, Any]:
    """From an old run.json, its settings.toml if `kabale train` wrote one, and its progress.csv."""
    stored = {**about, **settings}
    last = validations[-1] if validations else {"steps": 0, "seconds": 0}
    if "minutes" in stored:
        finished = last["seconds"] >= 60 * stored["minutes"]
    else:
        finished = last["steps"] >= stored["steps"]

    kept = ("seed", "command", "settings", "init", "init_steps")
    record = dict(with_method({key: stored[key] for key in kept if key in stored}))
    record.setdefault("policy", None)
    if settings:
        length = {name: settings[name] for name in LENGTHS if name in settings}
        record["settings"] = with_length(record["settings"], length)
    record["steps"] = last["steps"] + stored.get("init_steps", 0)
    record["finished"] = finished
    record["curve"] = validations
    return record


def settings_in(command: str) -> dict[str, Any]:
    """Those of `kabale train GAME --flag value ... --out FOLDER` that make up its method."""
    words = shlex.split(command.partition(" --out ")[0])
    settings: dict[str, Any] = {"game": words[2]} if len(words) > 2 else {}
    for flag, text in zip(words[3::2], words[4::2], strict=False):
        name = flag.removeprefix("--")
        if name == "set":
            settings |= _pairs_in(text)
        elif name == "option":
            settings["options"] = _pairs_in(text)
        elif name in _TEXT_FLAGS:
            settings[name] = text
        elif name not in _OF_ONE_RUN:
            settings[name] = _value_of(text)
    return settings


def _pairs_in(text: str) -> dict[str, Any]:
    pairs = (pair.partition("=") for pair in re.split(r",(?=\w+=)", text))
    return {name: _value_of(value) for name, _, value in pairs}


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
