"""What the workers tell of an agent's games, and what the journal keeps of them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from kabale_training.results.model import FailedGame
from kabale_training.workers.workload import Chunk

# The ending, the cards on the foundations, the face-down cards and the return. Release 0.1.0
# recorded no return, and no ending but "won".
Outcome = tuple[str, int, int, float | None]


class GamesReport(NamedTuple):
    """Of one game or one batch. It is sent at once, so that a crash costs no earlier game."""

    outcomes: list[Outcome]
    unplayed: int
    failures: list[FailedGame]
    episodes: dict[int, str]
    seconds: float = 0.0
    stopped: int = 0
    simulated_steps: int = 0


class AgentReport(NamedTuple):
    """The last that a worker tells of an agent."""

    usage: dict[str, int]
    sources: dict[str, str]
    batch_error: str = ""


class PlayChunk(Chunk):
    """One agent's games on consecutive deals. A count is None if an old release did not keep it."""

    outcomes: list[Outcome]
    unplayed: int  # games that it gave up before it moved a card
    failures: list[FailedGame]
    episodes: dict[int, str]  # those that are kept, as lines of JSON, by the number of the deal
    seconds: float
    stopped: int | None  # games that the adapter gave up for it
    simulated_steps: int | None
    usage: dict[str, int]  # such as a language model's requests and tokens
    batch_error: str  # why the games had to be played again one by one

    @classmethod
    def of(cls, games: Sequence[GamesReport], agent: AgentReport) -> Self:
        return cls(
            outcomes=[outcome for report in games for outcome in report.outcomes],
            unplayed=sum(report.unplayed for report in games),
            failures=[failure for report in games for failure in report.failures],
            episodes={number: line for report in games for number, line in report.episodes.items()},
            seconds=sum(report.seconds for report in games),
            stopped=sum(report.stopped for report in games),
            simulated_steps=sum(report.simulated_steps for report in games),
            usage=agent.usage,
            sources=agent.sources,
            batch_error=agent.batch_error,
        )
