"""What an agent declares about itself. Scoring, workers and reports know nothing else of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Self

# The kinds of help that an agent can have. Results list them, to compare like with like.
RAW_CARDS = "raw cards"  # a re-encoding of the observation and the mask, and nothing else
FIXED_RULE = "a fixed rule"
FEATURES = "hand-made features"
LOOKAHEAD = "lookahead"  # moves are tried out on the known cards
SEARCH = "search"  # moves are tried out on each card that may turn up
PRETRAINING = "pretraining"  # it began with weights whose training is not counted
DIRECT_MOVES = "direct moves"
PRUNING = "pruning"


class Code(Enum):
    """The parts of the compiled code, the slowest to compile first."""

    AFTERSTATES = "the values of afterstates"
    FEATURES = "the move features"
    BATCHES = "the engine for batches"
    ONE_GAME = "the engine for one game"
    SINGLE_GAMES = "the playing of single games"
    ADAPTER = "the adapter"
    SOLVER = "the solver"
    VECTOR_ENVS = "the vector envs"


@dataclass(frozen=True)
class Traits:
    uses: tuple[str, ...] = ()  # the help that it has
    code: tuple[Code, ...] = ()  # that it runs, besides the engine
    warnings: tuple[str, ...] = ()  # for its result
    about: Mapping[str, Any] = field(default_factory=dict)  # more keys of its result
    digest: str = ""  # of its weights or settings
    batch_size: int = 500  # games that it plays at once
    explains_batches: bool = True  # otherwise it gives notes only in a batch of one
    requests: int = 0  # if it waits for a server and not for a core: games at a time
    device: str = "cpu"  # that its network runs on
    adapter: Mapping[str, bool] = field(default_factory=dict)  # its settings, if it is behind that
    trusted: bool = True  # it is our own code, and needs no process of its own

    @property
    def direct(self) -> bool:
        return bool(self.adapter)

    def plus(self, **more: Any) -> Self:
        """Tuples and mappings are extended, and other traits replaced."""
        changes = dict(more)
        for name, value in more.items():
            present = getattr(self, name)
            if isinstance(value, tuple):
                changes[name] = tuple(dict.fromkeys(present + value))
            elif isinstance(value, Mapping):
                changes[name] = {**present, **value}
        return replace(self, **changes)
