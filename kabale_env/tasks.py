"""Tasks: a name fixes the rules, the help, the deals and the budget that a score depends on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

SCORED_DEALS = 10_000  # the first of seed 0
BUDGET = 1_966_080  # a learner's steps, on each of three seeds

# These change how an env is called, and in training also what it pays and when it stops.
FREE_IN_SCORING = ("dtype", "illegal")
FREE_IN_AN_ENV = (*FREE_IN_SCORING, "reward", "stall_limit")


class Task(NamedTuple):
    name: str
    game: str
    rules: Mapping[str, Any]  # the options of the game that is scored
    help: Mapping[str, Any]  # those that are added in the game that an agent is shown

    @property
    def env_id(self) -> str:
        return f"{self.name}-v0"


_DIRECT = {"stock": "direct", "prune": True}
_PRUNED = {"prune": True}
TASKS = (
    Task("KlondikeDraw3", "klondike", {"draw": 3}, _DIRECT),
    Task("KlondikeDraw1", "klondike", {"draw": 1}, _DIRECT),
    Task("KabaleDraw3", "kabale", {"draw": 3}, _DIRECT),
    Task("VegasDraw3", "klondike", {"draw": 3, "passes": 3, "reward": "vegas"}, _PRUNED),
    Task("VegasDraw1", "klondike", {"draw": 1, "passes": 1, "reward": "vegas"}, _PRUNED),
    Task("KlondikePlain", "klondike", {"draw": 3}, {}),
)
_BY_NAME = {name.lower(): task for task in TASKS for name in (task.name, task.env_id)}


def find_task(name: str) -> Task | None:
    """By its name or its env id. None for any other name, such as a game's."""
    return _BY_NAME.get(str(name).lower().removeprefix("kabale_env:"))
