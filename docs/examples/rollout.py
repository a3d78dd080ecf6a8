"""An agent that judges each move by random rollouts: python rollout.py [GAMES]."""

import sys

import numpy as np

from kabale_env import Positions
from kabale_training import benchmark


class Rollout:
    direct = True  # it plays behind the adapter, so `options` are those of the direct game
    uses = ("rollouts",)

    def __init__(self, game, options, samples=32, depth=40):
        self.game, self.options, self.samples, self.depth = game, options, samples, depth

    def reset(self, seed):
        self.random = np.random.default_rng(seed)

    def act(self, observation, mask):
        moves = np.flatnonzero(mask)
        if len(moves) == 1:
            return moves[0]
        seed = self.random.integers(2**63)
        guesses = Positions.sample(self.game, observation, self.samples, seed, **self.options)
        many = guesses[np.tile(np.arange(self.samples), len(moves))]  # each move on each guess
        actions, returns = moves.repeat(self.samples), np.zeros(len(many))
        for _ in range(self.depth):
            _, rewards, _, _, info = many.step(actions)
            returns += rewards
            masks = info["action_mask"]
            actions = (masks * (1 + self.random.random(masks.shape, np.float32))).argmax(axis=1)
        return moves[returns.reshape(len(moves), -1).mean(axis=1).argmax()]


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print(benchmark("klondike", {"greedy": "greedy", "rollout": Rollout}, games=games))
