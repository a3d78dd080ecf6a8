"""`kabale train`."""

import inspect
from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_env.support.checks import parse_whole_number
from kabale_training import learning
from kabale_training.cli import flags


def train(
    game: flags.GameName,
    out: Annotated[
        Path, Option(help="The folder for the weights, the logs and the learning curve.")
    ],
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    minutes: Annotated[
        float | None,
        Option(
            help="Train for this many minutes. [default: 5 for a game; a task trains for its "
            "budget of steps]"
        ),
    ] = None,
    steps: Annotated[
        int | None,
        flags.count_option(
            "Train for this many steps, such as 1e6. Unlike --minutes, this gives the same "
            "weights each time."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        Option(help="The seed of the first weights and of the training deals. [default: 0]"),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(
            metavar="0,1,2", help="Train one run for each of these seeds, in OUT/seed-0 and so on."
        ),
    ] = None,
    policy: Annotated[
        str | None,
        Option(
            help="What to train. PPO trains 'moves' (the network of the agent ppo, on hand-made "
            "features), 'cards' (a graph network on the raw cards), 'mlp' (a plain network), or "
            "your own as module:Class@key=value. TD learning trains 'td' (a value of positions). "
            "[default: moves]"
        ),
    ] = None,
    lookahead: Annotated[
        int | None,
        Option(
            help="For --policy moves or td, whose features come from a small search after each "
            "move: the most positions that this search may visit. [default: 16, or 48 for td]"
        ),
    ] = None,
    deals: flags.DealFile = None,
    init: Annotated[
        str | None,
        Option(
            help="Start from trained weights: a built-in agent (ppo, cards or td), a run's folder "
            "or a .npz file."
        ),
    ] = None,
    device: Annotated[
        str | None, Option(help="The torch device to train on, such as cuda. [default: cpu]")
    ] = None,
    threads: Annotated[
        int | None, Option(help="How many CPU threads to use. [default: all cores, up to 4]")
    ] = None,
    config: Annotated[
        Path | None, Option(help="Read settings from this TOML file. Flags override it.")
    ] = None,
    more: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Give a setting that has no flag, such as learning_rate=0.001.",
        ),
    ] = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the run that is already in the folder.")
    ] = False,
) -> None:
    """Train an agent by PPO or by TD learning."""
    given = flags.as_keywords(locals())
    for name, value in flags.pairs("--set", given.pop("more", None)).items():
        if name in given or name in inspect.signature(learning.train).parameters:
            raise ValueError(f"--set {name}: that is given by its own flag")
        given[name] = value
    if seeds is not None:
        given["seeds"] = _seeds_in(seeds)
    learning.train(**given)


def _seeds_in(text: str) -> list[int]:
    try:
        return [parse_whole_number(seed) for seed in text.split(",")]
    except ValueError:
        raise ValueError(
            f"--seeds takes whole numbers with commas, such as 0,1,2, not {text!r}"
        ) from None
