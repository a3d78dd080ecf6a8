"""How far the details that the paper leaves open move the greedy player's win rate, at draw 3."""

import numpy as np

from kabale_agents.core.choosing import MoveScores
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.playing import play_batch
from kabale_agents.games.klondike.greedy import KlondikeGreedy
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.shuffle import BENCHMARK
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_training.results.intervals import wilson_interval

GAMES = 20_000
_random = np.random.default_rng(0)


class RandomTies(KlondikeGreedy):
    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        scores = super()._decide(observations, masks, games).scores
        return MoveScores(scores + _random.random(scores.shape) / 4)


def main() -> None:
    deals = seeded_deals(BENCHMARK, 0, 0, GAMES)
    for title, (player, options) in {
        "as shipped": (KlondikeGreedy, Options()),
        "direct moves": (KlondikeGreedy, Options(stock="direct")),
        "ties at random": (RandomTies, Options()),
    }.items():
        agent = DirectMoves(player("klondike"), options.as_dict(), prune=False)
        games = play_batch(agent, agent.game, options, deals, range(GAMES))
        won = sum(game.won for game in games)
        low, high = wilson_interval(won, GAMES)
        unfinished = np.mean([not game.won and game.face_down == 0 for game in games])
        print(
            f"{title}: {won / GAMES:.1%} ({low:.1%} to {high:.1%}), "
            f"and {unfinished:.1%} lost with nothing face down"
        )


if __name__ == "__main__":
    main()
