"""The trainer's compiled code, as a part for `kabale compile`."""

import importlib.util
from collections.abc import Iterable

from kabale_agents.loading.parts import CodePart

_LAST = 100  # it needs kernels of other parts, which by then are in the cache


class _TdTrainerPart(CodePart):
    def run(self) -> None:
        """Making the learner calls each of its kernels once."""
        from kabale_env.deals.streams import NO_CHOICES
        from kabale_training.learning.settings import TdSettings
        from kabale_training.learning.td import Td

        settings = TdSettings.checked({"game": self.game, "policy": "td", "envs": 1, "hidden": [1]})
        Td(settings, seed=0, deals=NO_CHOICES, threads=1)


def trainer_parts(games: Iterable[str]) -> list[CodePart]:
    """There are none without torch, since nothing can then be trained."""
    if importlib.util.find_spec("torch") is None:
        return []
    return [_TdTrainerPart(_LAST, "the trainer of td", game) for game in games]
