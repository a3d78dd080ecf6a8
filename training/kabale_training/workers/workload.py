"""What work is, and who does it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Result = dict[str, Any]  # JSON values
Item = TypeVar("Item")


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


class Workload:
    """Work on a list of items, such as deals, that is done chunk by chunk."""

    needs_isolation = False  # it runs code that could hang, exit or crash
    requests = 0  # if it waits for a server and not for a core: how many chunks at a time
    cores, device = 1, "cpu"  # what a chunk runs on

    def parts(self) -> Sequence[Any]:
        """The compiled code that it will run. Each part has a `name`, and `run()` compiles it."""
        return ()

    def chunk_size(self, count: int) -> int:
        """Depends on the run alone, so that no result depends on the number of workers."""
        return 1

    def work(self, items: Any) -> Result:
        raise NotImplementedError

    def run(self, runner: Runner, first: int, items: Any) -> Result:
        return runner.call(self.work, items)
