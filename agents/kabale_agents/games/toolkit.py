"""What every family of players needs for a game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kabale_agents.core.agent import BatchAgent


@dataclass(frozen=True)
class Toolkit:
    puzzle: type
    node: type
    greedy: Callable[[str, Mapping[str, Any]], BatchAgent]
