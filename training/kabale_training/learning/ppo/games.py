"""The games that PPO learns from."""

import numpy as np

from kabale_agents.core.as_trained import learns_to_stop
from kabale_env.batch import Batch
from kabale_env.engine.state import PLAYING, WON
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options


class TrainingGames:
    """A batch of games, each of which is dealt anew as soon as it ends.

    The reward is about 1 for a win, plus `turn_up_reward` spread over the face-down cards.
    `idle_cost` is taken for each card move that makes no progress. A move that can be undone
    loses nothing else, so without that cost the likeliest move is often one to and fro.
    """

    turn_up_reward = 0.0
    idle_cost = 0.0

    def __init__(self, game: Game, options: Options, count: int, seed: int, deals: Array) -> None:
        self._game = game
        self._may_stop = learns_to_stop(game, options)
        self._unit = game.reward_spans.get(options.reward, 1)
        # To the engine, the turn that stops a game is a masked action.
        self._batch = Batch(game, options.changed(game, {"illegal": "ignore"}), count, deals)
        self._batch.seed(np.arange(count), range(seed, seed + count))
        self._now = self._batch.begin(np.arange(count))
        self._face_down_at_start = self._now.face_down[0]

    def view(self) -> tuple[Array, Array]:
        """The int8 observations and the bool masks. A later step does not overwrite them."""
        masks = self._now.masks.view(bool)
        masks[:, -1] |= self._may_stop
        return self._now.observations, masks

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """The rewards, which games ended, and which were won."""
        before = self._now
        now = self._batch.step(actions)
        turned_up = (before.face_down - now.face_down) / self._face_down_at_start
        rewards = now.rewards / self._unit + self.turn_up_reward * turned_up
        stall = self._game.as_records(now.observations)["stall"]
        is_idle = (stall > 0) & (actions != self._game.turn)
        rewards[is_idle] -= self.idle_cost
        ended = (now.end != PLAYING) | now.illegal
        won = now.end == WON
        self._now = self._batch.begin(np.flatnonzero(ended), outcome=now)
        return rewards, ended, won
