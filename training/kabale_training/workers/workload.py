"""What work is, and who does it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field

from kabale_env.support.schema import Schema

Item = TypeVar("Item")


class Request(Schema):
    """All that a run's results depend on, besides its items. Only an equal request resumes it."""

    command: ClassVar[str]
    sources: dict[str, str] = Field(default_factory=dict)  # digests of agents, by name or by path

    def naming_keys(self) -> dict[str, Any]:
        """What names the journal of a run that has no output file.

        Journals of earlier releases are found by it, so a new field needs a default.
        """
        return self.model_dump(exclude={"sources"}, exclude_defaults=True)


class GameRequest(Request):
    """One for work on the deals of a game."""

    game: str
    options: dict[str, Any]


class Chunk(Schema):
    """What a workload made of some consecutive items. The journal stores it as JSON."""

    sources: dict[str, str] = Field(default_factory=dict)  # digests of the user's files, by path


ChunkT = TypeVar("ChunkT", bound=Chunk)


class Runner:
    """Runs functions in this process. A `Worker` runs them in one of its own."""

    def stream(self, function: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
        return function(*arguments)

    def call(self, function: Callable[..., Item], *arguments: Any) -> Item:
        answers: list[Item] = list(self.stream(_once, function, *arguments))
        return answers[0]

    def dedicate(self, owner: str) -> None:
        """Forget the modules of any other owner, as far as that can be done."""


def _once(function: Callable[..., Item], *arguments: Any) -> Iterator[Item]:
    yield function(*arguments)


class Workload(Generic[ChunkT]):
    """Work on a list of items, such as deals, that is done chunk by chunk."""

    chunk_type: type[ChunkT]
    name = "work"  # under which the journal files its chunks, so no two of a run share one
    needs_isolation = False  # it runs code that could hang, exit or crash
    requests = 0  # if it waits for a server and not for a core: how many chunks at a time
    cores = 1  # that one chunk keeps busy
    device = "cpu"

    def parts(self) -> Sequence[Any]:
        """The compiled code that it will run. Each part has a `name`, and `run()` compiles it."""
        return ()

    def chunk_size(self, count: int) -> int:
        """Depends on the run alone, so that no result depends on the number of workers."""
        return 1

    def work(self, items: Any) -> ChunkT:
        raise NotImplementedError

    def run(self, runner: Runner, first: int, items: Any) -> ChunkT:
        """`first` is the number of the first of `items` in the whole list."""
        return runner.call(self.work, items)
