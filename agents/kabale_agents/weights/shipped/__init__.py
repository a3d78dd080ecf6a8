"""The weights in this folder, whose names say which rules they learnt."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from kabale_agents.weights import Weights, load_weights
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.options import Options, rules_in_words

SHIPPED = {"ppo": "moves", "cards": "cards", "td": "td"}  # each trained agent, and its policy
_RULES_IN_NAME = re.compile(r"-draw(\d)(?:-passes(\d+))?(?:-([a-z]+))?$")


class NoWeightsError(ValueError):
    """The package has no trained agent for these rules."""


class _Rules(NamedTuple):
    """The rules that decide which weights fit. Weights for a win serve every reward but money."""

    draw: int
    passes: int  # 0 for no limit
    stake: str  # the reward, if it pays by the card

    @classmethod
    def of(cls, game: Game, options: Options) -> Self:
        stake = options.reward if options.reward in game.stakes else ""
        return cls(options.draw, options.passes or 0, stake)

    @classmethod
    def in_name(cls, path: Path) -> Self:
        [(draw, passes, stake)] = _RULES_IN_NAME.findall(path.stem)
        return cls(int(draw), int(passes or 0), stake)

    def distance_to(self, other: Self) -> tuple[bool, bool, int]:
        return self.draw != other.draw, self.stake != other.stake, abs(self.passes - other.passes)


def shipped_weights(agent: str, game: Game, options: Options) -> Weights:
    """The weights of the nearest rules: by the draw count, then the reward, then the passes.

    Weights that learnt with no pass limit never turned the hand, so they cannot play under one.
    """
    wanted = _Rules.of(game, options)
    files = sorted(Path(__file__).parent.glob(f"{agent}-{game.name}-*.npz"))
    usable = [path for path in files if bool(_Rules.in_name(path).passes) == bool(wanted.passes)]
    if usable:
        nearest = min(usable, key=lambda path: _Rules.in_name(path).distance_to(wanted))
        return load_weights(nearest, game)

    rules = f"{game.name} --draw {wanted.draw}"
    if wanted.passes:
        rules += f" --passes {wanted.passes}"
    raise NoWeightsError(
        f"the agent {agent} has no weights for these rules. Train some with "
        f"`kabale train {rules} --policy {SHIPPED[agent]} --minutes 5 --out runs/mine`, "
        "and then use --agent runs/mine"
    )


def borrowed(weights: Weights, options: Options) -> tuple[str, ...]:
    """Words for an agent's `uses`, if its weights learnt other rules than it plays."""
    game = find_game(weights.env)
    learnt = Options.checked(game, weights.about.options)
    if _Rules.of(game, learnt) == _Rules.of(game, options):
        return ()
    return (f"the weights of ({rules_in_words(game.name, learnt.as_dict())})",)
