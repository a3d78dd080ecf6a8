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
    out: Annotated[Path, Option(help="The run's folder.")],
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    minutes: Annotated[
        float | None, Option(help="How long. [default: 5; for a task its budget]")
    ] = None,
    steps: Annotated[
        int | None, flags.count_option("How many steps, as in 1e6; repeats exactly.")
    ] = None,
    seed: Annotated[int | None, Option(help="Seed of the weights and deals. [default: 0]")] = None,
    seeds: Annotated[
        str | None, Option(metavar="0,1,2", help="Train a run for each seed, side by side.")
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="moves, cards, mlp, td, or your own module:Class@key=value. [default: moves]"),
    ] = None,
    lookahead: Annotated[
        int | None,
        Option(help="Positions examined after each move. [default: 16; for td 48]"),
    ] = None,
    deals: flags.DealFile = None,
    init: Annotated[
        str | None, Option(help="Start from the weights of ppo, cards, td, a run or a .npz.")
    ] = None,
    device: Annotated[str | None, Option(help="A torch device. [default: cpu]")] = None,
    threads: Annotated[int | None, Option(help="Threads. [default: all cores, up to 4]")] = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of settings; flags override it.")
    ] = None,
    more: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting of that file.")
    ] = None,
    ray: flags.RayAddress = None,
    resume: flags.Resume = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the run in the folder.")
    ] = False,
) -> None:
    """Train an agent, by PPO or with --policy td by TD learning."""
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
