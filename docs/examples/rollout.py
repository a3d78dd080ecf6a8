"""An agent that judges each move by random rollouts: python rollout.py [GAMES]."""

import sys

import numpy as np

from kabale_env import Positions
from kabale_training import benchmark


class Rollout:
    direct = True  # it plays behind the adapter, so `options` are those of the direct game
    uses = "search"

    def __init__(self, game, options, samples=32, depth=40):
        self.game = game
        self.options = options | {"dtype": "int8"}  # the rollouts' observations are never read
        self.samples = samples
        self.depth = depth

    def reset(self, seed):
        self.random = np.random.default_rng(seed)

    def act(self, observation, mask):
        moves = np.flatnonzero(mask)
        if len(moves) == 1:
            return moves[0]
        seed = self.random.integers(2**63)
        guesses = Positions.sample(self.game, observation, self.samples, seed, **self.options)
        many = guesses[np.tile(np.arange(self.samples), len(moves))]  # each move on each guess
        actions = moves.repeat(self.samples)
        returns = np.zeros(len(many))
        for _ in range(self.depth):
            _, rewards, is_over, _, info = many.step(actions)
            returns += rewards
            if is_over.all():
                break
            actions = self.any_legal(info["action_mask"])
        return moves[returns.reshape(len(moves), -1).mean(axis=1).argmax()]

    def any_legal(self, masks):
        """One action of each mask, with equal chances."""
        rows, actions = np.divmod(np.flatnonzero(masks != 0), masks.shape[1])
        counts = np.bincount(rows)
        firsts = counts.cumsum() - counts
        return actions[firsts + (counts * self.random.random(len(counts))).astype(int)]


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print(benchmark("klondike", {"greedy": "greedy", "rollout": Rollout}, games=games))
