"""A trained agent sees the game as it did in training, whatever options it is scored with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.agent import BAD_OBSERVATION, BatchAgent, Notes, as_numbers
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.traits import PRUNING
from kabale_env.engine.flow import write_mask
from kabale_env.engine.observation import BYTE_MAX, observe, recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.games.game import Game
from kabale_env.jit import Array, kernel
from kabale_env.options import Options


def as_trained(agent: BatchAgent, trained: Options, **adapter_settings: Any) -> BatchAgent:
    """`agent`, behind whichever adapter gives it the view of a game with the `trained` options."""
    options = agent.options
    if needs_adapter(trained):
        return DirectMoves(agent, options.as_dict(), trained.prune, **adapter_settings)
    if (trained.prune and not options.prune) or (options.memory and not trained.memory):
        return _NarrowerView(agent, trained)
    return agent


def needs_adapter(trained: Options) -> bool:
    """Whether a game with these options is one that the adapter for direct moves shows."""
    return trained.stock == "direct" or bool(trained.passes and trained.prune and trained.memory)


def learns_to_stop(game: Game, trained: Options) -> bool:
    """Whether `kabale train` lets the agent give up, by turning where there is nothing to turn.

    Where each card pays, stopping can be better than the moves that are left.
    """
    return trained.reward in game.stakes and needs_adapter(trained)


def view_under(game: Game, options: Options, observations: Array) -> tuple[Array, Array]:
    """The observation records and int8 masks that an env with these options would give instead."""
    views = np.empty_like(observations)
    masks = np.zeros((len(observations), game.actions), np.int8)
    if not _write_views(options.new_states(game), observations, views, masks):
        raise ValueError(BAD_OBSERVATION)
    return views, masks


@kernel
def _write_views(states: Array, observations: Array, views: Array, masks: Array) -> bool:
    for game in range(len(observations)):
        if not recall(states[0], observations[game], seeded(SAMPLING, 0, 0)):
            return False
        observe(states[0], views[game])
        write_mask(states[0], masks[game])
    return True


class _NarrowerView(BatchAgent):
    """Prunes the moves, or forgets the hand."""

    def __init__(self, agent: BatchAgent, trained: Options) -> None:
        super().__init__(agent.game.name, agent.options.as_dict())
        self.agent, self.traits = agent, agent.traits.plus(uses=(PRUNING,) * trained.prune)
        self._view = replace(
            self.options, prune=trained.prune, memory=trained.memory, stall_limit=BYTE_MAX
        )

    def _prepare(self, seeds: Sequence[int]) -> None:
        self.agent.reset_batch(seeds)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        views, narrower = view_under(self.game, self._view, observations)
        narrower &= masks
        masks = np.where(narrower.any(axis=1, keepdims=True), narrower, masks)
        return self.agent.act_batch(as_numbers(views), masks, games)

    def notes(self) -> Notes:
        return self.agent.notes()
