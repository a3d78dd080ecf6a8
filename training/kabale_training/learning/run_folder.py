"""A training run's folder. A run reads and replaces only the files that a run wrote."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from kabale_env.run_record import folder as names
from kabale_env.support.locks import locked

_EVENT_FILES = "events.out.tfevents.*"  # TensorBoard's


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.about = path / names.ABOUT
        self.progress = path / names.PROGRESS
        self.curve = path / names.CURVE
        self.results = path / names.RESULTS
        self.settings = path / names.SETTINGS
        self.checkpoint = path / names.CHECKPOINT
        self.best = path / names.BEST
        self.last = path / names.LAST
        self.tensorboard = path / names.TENSORBOARD
        self.deals = path / names.DEALS
        self.init = path / names.INIT

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.path / ".lock.tmp", self.path)

    def files_of_run(self) -> list[Path]:
        """Those of the run that is here, if there is one."""
        return [self.path / name for name in names.files_of_run(self.path)]

    def check_is_folder(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, not a folder")

    def check_is_empty(self, remedy: str) -> None:
        if any(not path.name.endswith(".tmp") for path in self.path.glob("*")):
            raise ValueError(f"{self.path} is not empty: add {remedy}")

    def check_may_write(self, wanted: Iterable[str]) -> None:
        """None of the names that a new run will write may be taken by a file of the user's."""
        replaceable = self.files_of_run()
        for name in wanted:
            path = self.path / name
            if path.exists() and path not in replaceable:
                raise ValueError(
                    f"{path} belongs to no run, but this run writes its own {name}: "
                    "move it, or choose another folder"
                )

    def remove_run(self) -> None:
        """run.json goes last, so that after a crash it still names what is left."""
        for path in reversed(self.files_of_run()):
            if path == self.tensorboard:
                self._remove_events()
            else:
                path.unlink(missing_ok=True)

    def _remove_events(self) -> None:
        for path in self.tensorboard.glob(_EVENT_FILES):
            path.unlink()
        with contextlib.suppress(OSError):  # it is missing, or holds files of the user's
            self.tensorboard.rmdir()
