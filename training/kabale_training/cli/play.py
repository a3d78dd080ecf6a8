"""`kabale play`."""

import sys
from itertools import count
from typing import Annotated

from typer import Option

from kabale_env.engine.card_names import deal_line
from kabale_env.options import rules_of
from kabale_env.support.extras import needs_extra
from kabale_env.tasks import find_task
from kabale_training.cli import flags
from kabale_training.workers.items import MOST_GAMES, Deals, reset_deals


def play(
    game: flags.GameName,
    draw: Annotated[
        int | None,
        Option(help="How many cards are turned at a time: 1 or 3. [default: as last time]"),
    ] = None,
    passes: flags.Passes = None,
    deals: flags.DealFile = None,
    seed: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Start on the deal that env.reset(seed=N) gives. It is never a test deal.",
        ),
    ] = None,
    agent: Annotated[
        str | None, Option(help="The agent that gives hints, and plays while you watch.")
    ] = None,
) -> None:
    """Play in the terminal.

    Your last game continues, unless you ask for other deals or rules.
    """
    with needs_extra("play"):
        from platformdirs import user_data_path

        from kabale_agents.human.app import PlayApp
    from kabale_agents.human.storage import Storage
    from kabale_agents.loading import load_agent

    task = find_task(game)
    game, options = rules_of(game, draw, passes)
    if task:
        draw = options["draw"]
        passes = options.get("passes")
    if agent:
        load_agent(agent, game, options)  # so that a mistake shows before the app starts
    dealt_from = seed or ("0" if deals else "random")
    source = Deals(None if deals else MOST_GAMES, deals, dealt_from, reset_deals).items(game)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ValueError("kabale play needs a terminal")
    numbers = (number % source.size for number in count())
    lines = (deal_line(source.take(range(number, number + 1))[0]) for number in numbers)

    app = PlayApp(game, Storage(user_data_path("kabale", appauthor=False)), lines, passes)
    saved = app.position.options
    names_other_passes = (task or passes) and saved.passes != passes
    names_other_draw = task and saved.draw != draw
    if app.is_resumed and (deals or seed or names_other_passes or names_other_draw):
        app.deal_again()
    if draw:
        app.set_draw(draw)
    app.prefer_for_now(scoring=options.get("reward"), agent=agent)
    app.run()
