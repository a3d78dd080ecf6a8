import shutil
from pathlib import Path

import pytest


@pytest.fixture
def user_agents(folder, monkeypatch):
    """The current folder, with `user_agents.py` in it."""
    shutil.copy(Path(__file__).with_name("user_agents.py"), folder)
    monkeypatch.setenv("TROUBLE", str(folder))
    return folder
