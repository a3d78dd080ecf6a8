"""`kabale dataset`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kabale_env.deals.reading import read_cards
from kabale_env.deals.streams import count_test_deals
from kabale_env.games import find_game
from kabale_env.options import rules_of, with_rules, with_task
from kabale_env.support.checks import checked_seconds
from kabale_env.support.files import check_outputs, write_lines
from kabale_env.support.locks import locked_beside
from kabale_env.support.notices import notice
from kabale_training.analysis.solving import SOLVER_NAME
from kabale_training.cli import flags
from kabale_training.datasets import chats
from kabale_training.datasets.recording import DatasetRequest, Recording, record
from kabale_training.workers.items import Deals, reset_deals
from kabale_training.workers.running import Workers


def dataset(
    game: flags.GameName,
    agent: Annotated[
        str,
        Option(
            help="Who plays: any agent that benchmark takes, or 'solver', which sees every card."
        ),
    ] = "heuristic",
    dataset_id: Annotated[
        str | None,
        Option("--id", help="The Minari dataset's id. [default: kabale/GAME-drawN-AGENT-v0]"),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder that holds Minari datasets. [default: Minari's own]")
    ] = None,
    chat: Annotated[
        Path | None,
        Option(
            help="In place of a Minari dataset, write each decision as a prompt and a reply to "
            "this .jsonl file, to fine-tune a language model on."
        ),
    ] = None,
    draw: flags.Draw = None,
    passes: flags.Passes = None,
    option: flags.EnvOptions = None,
    games: flags.Games = None,
    deals: flags.DealFile = None,
    seed: Annotated[
        str, Option(help="Play the deals of reset(seed=SEED), reset(seed=SEED+1) and so on.")
    ] = "0",
    seconds: Annotated[
        float | None,
        Option(help="With --agent solver: its time limit for each deal. [default: 1]"),
    ] = None,
    jobs: flags.Jobs = None,
    resume: flags.Resume = False,
    restart: flags.Restart = False,
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Replace the dataset, or the file of --chat, if it exists."),
    ] = False,
) -> int:
    """Record an agent's games, for offline learning.

    It writes a Minari dataset, or with --chat a file of prompts and replies for a language model.
    The games are on training deals: whatever --seed is, the tasks' test deals are not used.
    """
    given_options = with_rules(flags.pairs("--option", option), draw, passes)
    game_name, options = rules_of(find_game(game).name, None, None, with_task(game, given_options))
    solver_seconds = None
    if agent == SOLVER_NAME:
        solver_seconds = checked_seconds(1.0 if seconds is None else seconds)
    elif seconds is not None:
        notice("--seconds changes nothing without --agent solver")
    if chat and (dataset_id or out or agent == SOLVER_NAME):
        raise ValueError("--chat takes no --id or --out, and no solver, which sees hidden cards")
    request = DatasetRequest(game=game_name, options=options, agent=agent, seconds=solver_seconds)
    wanted = Deals(games, deals, seed, reset_deals)

    with Workers(jobs, resume=resume, restart=restart) as workers:
        if chat:
            recording = _write_chats(workers, request, wanted, chat, overwrite)
        else:
            recording = _write_minari(workers, request, wanted, dataset_id, out, overwrite)
    if not recording.errors:
        return 0
    notice(
        f"{agent} failed in {recording.errors:,} games, which are cut short; benchmark tells where"
    )
    return 1


def _write_chats(
    workers: Workers, request: DatasetRequest, deals: Deals, file: Path, overwrite: bool
) -> Recording:
    chats.check_rules(request.game, request.options)
    deal_file = deals.given if isinstance(deals.given, Path) else None
    check_outputs([file], deal_file)
    if deal_file and count_test_deals(read_cards(deal_file, request.game)):
        raise ValueError(f"{deal_file} holds test deals of the tasks, which --chat never records")
    with locked_beside(file):
        if not overwrite:
            chats.check_replaceable(file)
        recording = record(workers, request, file, deals)
        write_lines(file, chats.chat_lines(recording.episodes))
    print(f"wrote the decisions of {recording.deals.size:,} games to {file}")
    return recording


def _write_minari(
    workers: Workers,
    request: DatasetRequest,
    deals: Deals,
    dataset_id: str | None,
    root: Path | None,
    overwrite: bool,
) -> Recording:
    from kabale_training.datasets.minari_format import Target, write_dataset

    target = Target.named(dataset_id, root, request)
    with target.claimed(overwrite):
        recording = record(workers, request, target.path, deals)
        recording.deals.tell_test_deals(target.id)
        games, steps = write_dataset(target, request, recording.episodes)
    counts = f"{games:,} games of {recording.deals.size:,} deals, {steps:,} steps"
    print(f"{target.id}: {counts}, in {target.path}")
    return recording
