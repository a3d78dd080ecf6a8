import os
import signal
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from kabale_training.cli import run

# Each of pytest's workers has one core. Idle threads of torch would spin on the other's.
os.environ["OMP_NUM_THREADS"] = "1"

# A script's background job ignores SIGINT. Children inherit that, but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, with caches and data of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for variable in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "MINARI_DATASETS_PATH"):
        monkeypatch.setenv(variable, str(tmp_path / f".{variable.lower()}"))
    return tmp_path


@pytest.fixture
def kabale(folder, capsys):
    """Runs the command in this process. Arguments with spaces go after the line."""

    def command(line, *more, status=0):
        capsys.readouterr()
        found = run([*line.split(), *more])
        out, err = capsys.readouterr()
        err = "".join(line for line in err.splitlines(True) if "compiling" not in line)
        assert found == status, err
        if status == 2:
            assert len(err.strip().splitlines()) == 1, err
        return SimpleNamespace(out=out, err=err)

    return command
