"""What the agents need for a game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kabale_agents.core.agent import BatchAgent
from kabale_env.jit import dtype_of


@dataclass(frozen=True)
class Toolkit:
    puzzle: type
    node: type
    features: type
    value_features: type
    positions_to_list: int  # from which `td` lists the afterstates of one decision
    heuristic: Mapping[str, float]
    greedy: Callable[[str, Mapping[str, Any]], BatchAgent]

    @property
    def feature_count(self) -> int:
        return dtype_of(self.features).itemsize // 4

    @property
    def value_feature_count(self) -> int:
        return dtype_of(self.value_features).itemsize // 4
