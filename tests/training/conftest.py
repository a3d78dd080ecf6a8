import shutil
from pathlib import Path

import pytest

from kabale_training.workers.journal import Journal


@pytest.fixture
def user_agents(folder, monkeypatch):
    """The current folder, with `user_agents.py` in it."""
    shutil.copy(Path(__file__).with_name("user_agents.py"), folder)
    monkeypatch.setenv("TROUBLE", str(folder))
    return folder


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` has the next run stop, as by Ctrl-C, once it has finished `n` chunks."""

    def after(chunks):
        add = Journal.add
        left = [chunks]

        def add_and_count(*arguments):
            add(*arguments)
            left[0] -= 1
            if left[0] == 0:
                raise KeyboardInterrupt

        monkeypatch.setattr(Journal, "add", add_and_count)

    return after
