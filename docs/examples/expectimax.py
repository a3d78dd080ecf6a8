"""A planner that looks one card further than `td`: python expectimax.py [GAMES]."""

import sys

import numpy as np

from kabale_agents import best_lines
from kabale_env import Positions
from kabale_training import benchmark


class Expectimax:
    direct = True  # it plays behind the adapter, so `options` are those of the direct game
    uses = "search"

    def __init__(self, game, options, lines=4, margin=0.06):
        self.game = game
        self.options = options
        self.lines = lines
        self.margin = margin  # a line that trails the best by more is not searched

    def reset_batch(self, seeds):
        self.plans = [[] for _ in seeds]  # the actions that are left of each game's line

    def act_batch(self, observations, masks, games):
        plans = [self.plans[game] for game in games]
        rows = [row for row, plan in enumerate(plans) if not (plan and masks[row, plan[0]])]
        for row, line in zip(rows, self.choose(observations[rows], masks[rows]), strict=True):
            plans[row][:] = line[line >= 0]
        return np.array([plan.pop(0) if plan else -1 for plan in plans])

    def choose(self, observations, masks):
        lines = best_lines(self.game, observations, self.lines, **self.options)
        # The adapter masks a move that repeats a position, which best_lines cannot know.
        first = lines.actions[:, :, 0]
        is_offered = (first >= 0) & np.take_along_axis(masks, first, axis=1)
        values = np.where(is_offered, lines.values, -np.inf)
        is_close = values > values.max(axis=1, keepdims=True) - self.margin
        values[~is_close] = -np.inf  # so that only values of one depth are compared
        rows, numbers = np.nonzero(is_close & (is_close.sum(axis=1, keepdims=True) > 1))
        if len(rows):
            actions = lines.actions[rows, numbers]
            values[rows, numbers] = self.deeper(observations[rows], actions, values[rows, numbers])
        best = lines.actions[np.arange(len(values)), values.argmax(axis=1)]
        return np.where(is_offered.any(axis=1, keepdims=True), best, -1)

    def deeper(self, observations, actions, values):
        """Each line's mean, over the cards that it may show, of the best line after that card."""
        many = Positions.sample(self.game, observations, seed=0, **self.options)
        ends = np.arange(len(actions)), (actions >= 0).sum(axis=1) - 1
        last = actions[ends]
        actions[ends] = -1
        for step in actions.T:
            many.step(step)
        chances = many.chances(last)
        rows, cards = chances.nonzero()
        outcomes, *_ = many[rows].step(last[rows], shows=cards)
        replies = np.zeros_like(chances)
        replies[rows, cards] = best_lines(self.game, outcomes, **self.options).values[:, 0]
        return np.where(chances.any(axis=1), (chances * replies).sum(axis=1), values)


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print(benchmark("KlondikeDraw3", {"td": "td", "expectimax": Expectimax}, games=games))
