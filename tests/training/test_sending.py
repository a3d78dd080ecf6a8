"""An object is scored as it is now, whatever was trained in the user's modules since the import.

Each network here is a list. Untrained it is empty, and its agent gives up at once.
"""

import importlib
import sys
import threading
from pathlib import Path

import pytest

from helpers import python
from kabale_training import benchmark

FILES = {
    "nets.py": """
import functools
network = []
calls = 0
def count_call():
    global calls
    calls += 1
@functools.cache
def cached_network():
    return []
""",
    "space/nets.py": "network = []",
    "package/__init__.py": "",
    "package/nets.py": "network = []",
    "package/agent.py": """
def relative_import(observation, mask):
    from .nets import network
    return mask.argmax() if network else None
""",
    "model.py": """
import functools
import nets
import space.nets
from nets import cached_network, count_call, network as imported_network

network = []

def move(network, mask):
    return mask.argmax() if network else None

@functools.cache
def one():
    return 1

def function(observation, mask):
    return move(network * one(), mask)

def second_module(observation, mask):
    return move(nets.network, mask)

def imported_name(observation, mask):
    return move(imported_network, mask)

def namespace_package(observation, mask):
    return move(space.nets.network, mask)

def late_import(observation, mask):
    import package.nets
    return move(package.nets.network, mask)

def shares_a_variable(observation, mask):
    before = nets.calls
    count_call()
    return move(nets.calls > before, mask)

def through_a_cache(observation, mask):
    return move(cached_network(), mask)

class Player:
    direct = False
    uses = {"search", "lookahead", "pruning"}
    weights = []
    def act(self, observation, mask):
        return move(network and self.weights, mask)
""",
}


@pytest.fixture
def model(folder):
    """The module `model`, with every network trained."""
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    sys.path.insert(0, str(folder))
    names = ("model", "nets", "space.nets", "package.nets", "package.agent")
    model, *others, _ = map(importlib.import_module, names)
    for module in (model, *others):
        module.network.append(1)
    model.Player.weights = [1]
    yield model
    for name in (*names, "space", "package"):
        del sys.modules[name]


def cards_played(results):
    return {label: results[label].foundation.tolist() for label in results}


def expected(games):
    results = benchmark("kabale", lambda observation, mask: mask.argmax(), games=games, jobs=0)
    untrained = benchmark("kabale", lambda observation, mask: None, games=games, jobs=0)
    assert cards_played(results) != cards_played(untrained)
    return cards_played(results)["<lambda>"]


def test_each_way_to_reach_a_network_finds_it_trained(model):
    def all_ways(observation, mask):
        moves = [agent(observation, mask) for agent in ways]
        return None if None in moves else moves[0]

    ways = [
        model.function,
        model.second_module,
        model.imported_name,
        model.namespace_package,
        model.late_import,
        model.shares_a_variable,
        model.Player().act,
        sys.modules["package.agent"].relative_import,
    ]
    results = benchmark("kabale", all_ways, games=3, jobs=1)
    assert cards_played(results) == {"all_ways": expected(3)}


@pytest.mark.slow
def test_objects_are_trained_on_any_number_of_workers_and_a_name_is_imported_afresh(model):
    agents = {
        "function": model.function,
        "instance": model.Player(),
        "class": model.Player,
        "second module": model.second_module,
        "name": "model:second_module",
    }
    played = cards_played(benchmark("kabale", agents, games=110, jobs=2))
    assert played.pop("name") != expected(110)
    assert played == dict.fromkeys(played, expected(110))


def test_an_installed_package_goes_as_it_is_if_the_agent_is_its_own(model):
    Path("model-1.0.dist-info").mkdir()
    results = benchmark("kabale", model.function, games=3, jobs=1)
    assert cards_played(results) == {"function": expected(3)}


@pytest.mark.slow
def test_what_cannot_be_sent_plays_here_unless_workers_were_asked_for(model, caplog):
    model.cached_network().append(1)
    lock = threading.Lock()
    agents = {
        "cache": model.through_a_cache,
        "lock": lambda observation, mask: lock and mask.argmax(),
    }
    for label, agent in agents.items():
        assert cards_played(benchmark("kabale", {label: agent}, games=3)) == {label: expected(3)}
        assert f"playing in this process, as {label} cannot be sent" in caplog.text
        for asked in ({"jobs": 2}, {"timeout": 5}):
            with pytest.raises(ValueError, match=f"cannot send the agent {label} .* jobs=0"):
                benchmark("kabale", {label: agent}, games=3, **asked)


def test_a_run_is_not_resumed_with_a_network_that_was_trained_on(model, monkeypatch):
    monkeypatch.setattr("kabale_training.workers.journal.remove", lambda path: None)

    def resume():
        benchmark("kabale", model.second_module, games=2, jobs=0, json="r.json", resume=True)

    resume()
    resume()
    model.nets.network.append(2)
    with pytest.raises(ValueError, match="the state of second_module changed"):
        resume()
    model.nets.network.pop()
    Path("nets.py").write_text("# edited")
    with pytest.raises(ValueError, match=r"nets\.py changed"):
        resume()


@pytest.mark.slow
def test_another_process_resumes_with_the_same_state(model):
    script = """
import kabale_training.workers.journal as journal
import model
from kabale_training import benchmark
journal.remove = lambda path: None
model.network.append(1)
agents = [model.Player(), model.second_module]
benchmark("kabale", agents, games=2, jobs=0, json="r.json", resume=True)
"""
    for cache in Path().rglob("*.pyc"):
        cache.unlink()
    first, second = python(script), python(script)
    assert (first.returncode, second.returncode) == (0, 0), second.stderr
    assert "no interrupted run" not in second.stderr
