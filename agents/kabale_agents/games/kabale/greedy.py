"""Kabale as most people play it: whatever fits, as it comes up."""

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.traits import FIXED_RULE, Traits
from kabale_env.jit import Array


class KabaleGreedy(BatchAgent):
    traits = Traits(uses=(FIXED_RULE,))

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        actions: Array = masks.argmax(axis=1)  # turning is the last action
        return actions
