"""The flags that several commands have."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from kabale_agents.loading.names import parse_pairs
from kabale_env.games import GAMES
from kabale_env.support.checks import parse_whole_number
from kabale_env.tasks import TASKS
from kabale_training.workers.items import DEFAULT_GAMES


def count_option(help: str) -> Any:
    """A flag for a number that may be large, and so may be typed as 1e6 or 1_000_000."""
    return Option(parser=_parse_count, metavar="N", help=help)


def _parse_count(text: str) -> int:
    try:
        return parse_whole_number(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


_GAMES = ", ".join(GAMES)
_TASKS = ", ".join(task.name for task in TASKS)
GameName = Annotated[
    str,
    Argument(
        metavar="GAME", help=f"A game ({_GAMES}), or a task, which fixes the rules ({_TASKS})."
    ),
]
Draw = Annotated[
    int | None,
    Option(
        help="How many cards are turned from the face-down pack (the hand) at a time: 1 or 3. "
        "[default: 3]"
    ),
]
Passes = Annotated[
    int | None,
    Option(help="How many times the player may go through the hand. [default: no limit]"),
]
EnvOptions = Annotated[
    list[str] | None,
    Option(
        "--option",
        metavar="KEY=VALUE",
        help="Set an option of the env, such as reward=win. May be repeated.",
    ),
]
Games = Annotated[int | None, count_option(f"How many deals. [default: {DEFAULT_GAMES}]")]
DealFile = Annotated[
    Path | None,
    Option("--deals", help="Use the deals in this file, instead of shuffling new ones."),
]
Seed = Annotated[
    str,
    Option(
        help="The seed of the deals: a number, 'validation' for deals to tune on, or 'random' "
        "for a fresh seed. Seed 0 gives the tasks' test deals."
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        min=0,
        metavar="N",
        help="How many worker processes to use. With 0, all work is done in this process. "
        "[default: one for each core]",
    ),
]
RayAddress = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at this address.")
]
Resume = Annotated[
    bool, Option("--resume", help="If this command was interrupted, go on from where it stopped.")
]
Restart = Annotated[
    bool,
    Option(
        "--restart", help="If this command was interrupted, discard its progress and start over."
    ),
]
JsonFile = Annotated[Path | None, Option("--json", help="Write the results to this JSON file.")]
Baseline = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Compare every other agent with the agent NAME. [default: compare all pairs]",
    ),
]
Baselines = Annotated[
    bool, Option("--baselines", help="Add the results that kabale ships for this task.")
]
Groups = Annotated[
    list[str] | None,
    Option(
        "--group",
        metavar="LABEL=GLOB",
        help="Treat the agents whose names match GLOB as seeds of one method, and give their mean "
        "under LABEL.",
    ),
]
Luck = Annotated[
    bool,
    Option(
        "--luck",
        help="Also give each score adjusted for lucky deals and cards. That usually narrows its "
        "interval.",
    ),
]
Report = Annotated[
    Path | None, Option(help="Write a web page with charts and sample games to this file.")
]
Table = Annotated[
    Path | None, Option(help="Write the table of scores to this .csv, .md or .tex file.")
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
    if "agent" in given:
        given["agents"] = given.pop("agent")
    return given


def _groups(given: list[str]) -> dict[str, str]:
    patterns: dict[str, str] = {}
    for text in given:
        label, _, pattern = text.partition("=")
        if not (label and pattern):
            raise ValueError(f"--group takes LABEL=GLOB, such as mine='runs/a*', not {text!r}")
        if label in patterns:
            raise ValueError(f"--group is given the label {label!r} twice")
        patterns[label] = pattern
    return patterns
