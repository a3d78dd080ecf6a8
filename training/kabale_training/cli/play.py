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
from kabale_training.workers.items import Deals, reset_deals

_ENDLESS = 10**9


def play(
    game: flags.GameName,
    draw: Annotated[int | None, Option(help="Turn 1 or 3 cards. [default: as last time]")] = None,
    passes: flags.Passes = None,
    deals: flags.DealFile = None,
    seed: Annotated[str | None, Option(help="Start on the deal of reset(seed=SEED).")] = None,
    agent: Annotated[str | None, Option(help="The agent for hints and watching.")] = None,
) -> None:
    """Play in the terminal. The saved game goes on, unless you name other deals or rules."""
    with needs_extra("play"):
        from platformdirs import user_data_path

        from kabale_agents.human.app import PlayApp
    from kabale_agents.human.storage import Storage
    from kabale_agents.loading import load_agent

    task, (game, options) = find_task(game), rules_of(game, draw, passes)
    if task:
        draw, passes = options["draw"], options.get("passes")
    if agent:
        load_agent(agent, game, options)
    dealt_from = seed or ("0" if deals else "random")
    source = Deals(None if deals else _ENDLESS, deals, dealt_from, reset_deals).items(game)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ValueError("kabale play needs a terminal")
    numbers = (number % source.size for number in count())
    lines = (deal_line(source.take(range(number, number + 1))[0]) for number in numbers)

    app = PlayApp(game, Storage(user_data_path("kabale", appauthor=False)), lines, passes)
    saved = app.position.options
    is_other_game = (task or passes) and (saved.passes != passes or (task and saved.draw != draw))
    if app.is_resumed and (deals or seed or is_other_game):
        app.deal_again()
    if draw:
        app.set_draw(draw)
    app.prefer_for_now(scoring=options.get("reward"), agent=agent)
    app.run()
