"""The luck of scored games, which `--luck` takes out of their results."""

from collections.abc import Iterable

import numpy as np

from kabale_agents.afterstates.luck import LuckMeter
from kabale_agents.core.traits import Code
from kabale_env.episodes import Episode
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options

LUCK_CODE = (Code.ONE_GAME, Code.AFTERSTATES)  # the compiled code that `luck_of` runs


def check_luck(deals: str | None) -> None:
    """`deals` names the file or the list that the deals came from, unless they are of a seed."""
    if deals is not None:
        raise ValueError(
            f"--luck needs the shuffled deals of a seed: those from {deals} may have been picked, "
            "and then their luck does not average zero"
        )


def luck_of(episodes: Iterable[Episode]) -> Array:
    """Each game's luck, as a chance of winning or in money. It depends on that game alone."""
    luck = []
    for episode in episodes:
        game = find_game(episode.env)
        options = Options.checked(game, episode.options)
        _check_fair_draws(episode, options)
        luck.append(LuckMeter(game.name, options).game_luck(episode))
    return np.array(luck, float)


def _check_fair_draws(episode: Episode, options: Options) -> None:
    """Under `open_cards` every card is part of the deal, so no later card counts as luck."""
    knew_hidden_cards = episode.knows == "all" or "undo" in episode.marks
    if knew_hidden_cards and not options.open_cards:
        raise ValueError(
            f"--luck cannot be measured for {episode.agent}, which saw hidden cards: "
            "it could steer towards the good ones"
        )
