"""The weights in this folder, whose names say which rules they learnt."""

import re
from pathlib import Path

from kabale_agents.weights import Weights, load_weights
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.options import Options, rules_in_words

_RULES_IN_NAME = re.compile(r"-draw(\d)(?:-passes(\d+))?(?:-([a-z]+))?$")


class NoWeightsError(ValueError):
    """The package has no trained agent for these rules."""


def _what_counts(game: Game, options: Options) -> tuple[int, int | None, str | None]:
    """Weights for a win serve every reward but one that pays by the card."""
    return options.draw, options.passes, options.reward if options.reward in game.stakes else None


def shipped_weights(agent: str, game: Game, options: Options) -> Weights:
    """Those of the nearest rules: by the draw count, then the reward, then the passes.

    Weights that learnt with no pass limit never turned the hand, so they cannot play under one.
    """
    draw, passes, reward = _what_counts(game, options)
    distances = {}
    for path in Path(__file__).parent.glob(f"{agent}-{game.name}-*.npz"):
        [(its_draw, its_passes, its_reward)] = _RULES_IN_NAME.findall(path.stem)
        if bool(its_passes) == bool(passes):
            passes_apart = abs(int(its_passes or 0) - (passes or 0))
            distances[path] = int(its_draw) != draw, its_reward != (reward or ""), passes_apart
    if distances:
        return load_weights(min(sorted(distances), key=distances.__getitem__), game)
    rules = f"{game.name} --draw {draw}" + (f" --passes {passes}" if passes else "")
    policy = "" if agent == "ppo" else f" --policy {agent}"
    raise NoWeightsError(
        f"no {agent} weights are shipped for {rules}; train some, and give the folder to --agent: "
        f"kabale train {rules}{policy} --minutes 5 --out runs/mine"
    )


def borrowed(weights: Weights, options: Options) -> tuple[str, ...]:
    """Words for an agent's `uses`, if its weights learnt other rules than it plays."""
    game = find_game(weights.env)
    learnt = Options.checked(game, weights.about["options"])
    if _what_counts(game, learnt) == _what_counts(game, options):
        return ()
    return (f"the weights of ({rules_in_words(game.name, learnt.as_dict())})",)
