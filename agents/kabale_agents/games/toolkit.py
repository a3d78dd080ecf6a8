"""What the agents need for a game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kabale_agents.core.agent import BatchAgent
from kabale_env.jit import dtype_of


@dataclass(frozen=True)
class Toolkit:
    puzzle: type
    node: type
    features: type
    heuristic: Mapping[str, float]
    greedy: Callable[[str, Mapping[str, Any]], BatchAgent]
    undecided_credit: float  # what the search player counts for a sample that it cannot decide
    reward_units: Mapping[str, float] = field(default_factory=dict)  # what training counts as 1

    @property
    def feature_count(self) -> int:
        return dtype_of(self.features).itemsize // 4
