"""A trained agent sees the game as it did in training, whatever options it is scored with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.agent import BatchAgent, Notes, as_numbers
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.traits import PRUNING
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import sampled_states
from kabale_env.positions import Positions


def as_trained(agent: BatchAgent, trained: Options, **adapter_settings: Any) -> BatchAgent:
    """`agent`, behind whichever adapter gives it the view of a game with the `trained` options."""
    options = agent.options
    if needs_adapter(trained):
        return DirectMoves(agent, options.as_dict(), trained.prune, **adapter_settings)
    must_prune = trained.prune and not options.prune
    must_forget = options.memory and not trained.memory
    if must_prune or must_forget:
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
    states = sampled_states(game, options, observations, 1, 0, keyed=False)
    positions = Positions.from_states(game.name, replace(options, dtype="int8"), states)
    return game.as_records(positions.observations), positions.masks.view(np.int8)


class _NarrowerView(BatchAgent):
    """Prunes the moves, or forgets the hand."""

    def __init__(self, agent: BatchAgent, trained: Options) -> None:
        super().__init__(agent.game.name, agent.options.as_dict())
        self.agent = agent
        self.traits = agent.traits.plus(uses=(PRUNING,)) if trained.prune else agent.traits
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
