"""How much work a decision of the search player may take, counted in solver moves."""

from kabale_env.games.game import Game
from kabale_env.options import Options

BASE_BUDGET = 1_000_000


def default_budget(game: Game, options: Options) -> int:
    """More at draw 3, where the order of the moves also decides which hand cards come up."""
    plays_for_wins = options.reward not in game.stakes
    is_hard = (game.name, options.draw, options.passes) == ("klondike", 3, None) and plays_for_wins
    return 3 * BASE_BUDGET if is_hard else BASE_BUDGET


def scaled(count: int, budget: int) -> int:
    """A number of plans or samples that suits the base budget, for a larger one."""
    return count * max(budget, BASE_BUDGET) // BASE_BUDGET
