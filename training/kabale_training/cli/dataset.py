"""`kabale dataset`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_env.deals.reading import read_cards
from kabale_env.deals.streams import count_test_deals
from kabale_env.games import find_game
from kabale_env.options import rules_of, with_rules, with_task
from kabale_env.support.files import check_outputs, write_lines
from kabale_env.support.notices import notice
from kabale_training import datasets
from kabale_training.analysis.solving import SOLVER_NAME
from kabale_training.cli import flags
from kabale_training.workers.items import Deals, reset_deals
from kabale_training.workers.running import Workers


def dataset(
    game: flags.GameName,
    agent: Annotated[str, Option(help="Any agent that benchmark takes, or solver.")] = "heuristic",
    dataset_id: Annotated[
        str | None, Option("--id", help="The dataset's id. [default: kabale/GAME-drawN-AGENT-v0]")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder of datasets. [default: Minari's]")] = None,
    chat: Annotated[
        Path | None, Option(help="Write chats for a language model to this .jsonl instead.")
    ] = None,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    games: flags.Games = None,
    deals: flags.DealFile = None,
    seed: flags.Seed = "0",
    seconds: Annotated[
        float | None, Option(help="The solver's time limit for each deal. [default: 1]")
    ] = None,
    jobs: flags.Jobs = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a dataset of that id.")] = False,
) -> int:
    """Record games as a Minari dataset, or as chats. Seeded deals are never the benchmark's."""
    in_its_env = with_task(game, with_rules(flags.pairs("--option", option), draw, passes))
    game, options = rules_of(find_game(game).name, None, None, in_its_env)
    if seconds is not None and agent != SOLVER_NAME:
        notice("--seconds changes nothing without --agent solver")
    wanted, limit = Deals(games, deals, seed, reset_deals), 1.0 if seconds is None else seconds
    if not chat:
        from kabale_training.datasets.minari_format import Target, write_dataset

        target = Target.free(dataset_id, out, overwrite, game, options, agent)
    elif dataset_id or out or agent == SOLVER_NAME:
        raise ValueError("--chat takes no --id or --out, and no solver, which sees hidden cards")
    check_outputs([chat], deals)
    if deals and chat and count_test_deals(read_cards(deals, game)):
        raise ValueError(f"{deals} holds test deals of the tasks, which --chat never records")
    with Workers(jobs, resume=resume, restart=restart) as workers:
        episodes = datasets.play(workers, chat or target.path, game, options, agent, limit, wanted)
        if chat:
            write_lines(chat, datasets.chat_lines(episodes))
            print(f"wrote the decisions of {workers.items.size:,} games to {chat}")
        else:
            workers.items.tell_test_deals(target.id)
            recorded, steps = write_dataset(target, game, options, agent, episodes)
            counts = f"{recorded:,} games of {workers.items.size:,} deals, {steps:,} steps"
            print(f"{target.id}: {counts}, in {target.path}")
        errors = sum(1 for _ in workers.journal.entries(0, "failures"))
    if errors:
        notice(f"{agent} failed in {errors:,} games, which are cut short; benchmark tells where")
    return 1 if errors else 0
