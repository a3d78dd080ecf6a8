"""The flags that several commands have."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kabale_agents.loading.names import parse_pairs
from kabale_env.games import GAMES
from kabale_env.tasks import TASKS
from kabale_training.workers.items import DEFAULT_GAMES

_TASKS = ", ".join(task.name for task in TASKS)
GameName = Annotated[
    str, Argument(metavar="GAME", help=f"{', '.join(GAMES)}, or a task: {_TASKS}.")
]
Draw = Annotated[int | None, Option(help="Cards turned at a time: 1 or 3. [default: 3]")]
Passes = Annotated[int | None, Option(help="Limit on passes through the hand. [default: none]")]
Games = Annotated[int | None, Option(min=1, help=f"Number of deals. [default: {DEFAULT_GAMES}]")]
DealFile = Annotated[Path | None, Option("--deals", help="Take the deals from this file.")]
Seed = Annotated[str, Option(help="Seed of the deals, or validation, or random.")]
Jobs = Annotated[
    int | None, Option(min=0, help="Worker processes; 0 for none. [default: all cores]")
]
RayAddress = Annotated[str | None, Option("--ray", help="Address of a Ray cluster to run on.")]
Resume = Annotated[bool, Option("--resume", help="Go on with an interrupted run.")]
Restart = Annotated[
    bool, Option("--restart", help="Drop the finished games of an interrupted run.")
]
JsonFile = Annotated[Path | None, Option("--json", help="Write the results as JSON.")]
Baseline = Annotated[str | None, Option(help="Compare everybody with this agent or group only.")]
Baselines = Annotated[bool, Option("--baselines", help="Add the task's shipped results.")]
Groups = Annotated[
    list[str] | None,
    Option("--group", metavar="LABEL=GLOB", help="Take these runs as seeds of one method."),
]
Report = Annotated[Path | None, Option(help="Write a page with charts and sample games.")]
Table = Annotated[Path | None, Option(help="Write the scores as .csv, .md or .tex.")]
EnvOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="KEY=VALUE", help="Any env option, such as memory=false."),
]


def pairs(flag: str, given: list[str] | None) -> dict[str, Any]:
    """The values of a flag that takes KEY=VALUE, and may be repeated."""
    for text in given or ():
        if not re.match(r"[A-Za-z_]\w*=", text):
            raise ValueError(f"{flag} takes KEY=VALUE, not {text!r}")
    return parse_pairs(",".join(given or ()))


def as_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """A command's flags, as the function of its name takes them."""
    given = {name: value for name, value in flags.items() if value is not None}
    if "option" in given:
        given["options"] = pairs("--option", given.pop("option"))
    if "group" in given:
        given["group"] = _groups(given["group"])
    return {"agents" if name == "agent" else name: value for name, value in given.items()}


def _groups(given: list[str] | None) -> dict[str, str]:
    patterns: dict[str, str] = {}
    for text in given or ():
        label, _, pattern = text.partition("=")
        if not (label and pattern) or label in patterns:
            raise ValueError(f"--group takes LABEL=GLOB, with a label of its own, not {text!r}")
        patterns[label] = pattern
    return patterns
