"""A user's class, factory, instance or function as an agent."""

import functools
import importlib.util
import inspect
import sys
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.direct import DirectMoves, shown_options
from kabale_agents.core.own import as_agent, attribute_of, uses_of
from kabale_env.games import find_game
from kabale_env.options import Options


def import_from(folder: Path) -> None:
    """Let this folder's modules be imported."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def import_object(name: str, folder: Path) -> Any:
    """`module:name` or `path/to/file.py:name`, as seen from `folder`."""
    where, _, attribute = name.rpartition(":")
    path = folder / Path(where).expanduser()
    is_file = where.endswith(".py") and path.is_file()
    if not is_file and {"/", "\\"} & set(where):
        raise FileNotFoundError(f"there is no Python file {where}")
    import_from(path.parent if is_file else folder)
    module = _run_file(path) if is_file else importlib.import_module(where.removesuffix(".py"))
    return functools.reduce(getattr, attribute.split("."), module)


def _run_file(path: Path) -> ModuleType:
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def users_agent(
    found: Any, game: str, options: Mapping[str, Any], keys: Mapping[str, Any], direct: bool | None
) -> BatchAgent:
    """The keys go to a factory, or else to each call for an action.

    A factory gets the options of the game that its agent is shown. So if only the agent that it
    returns says that it is direct, the factory is called again.
    """
    is_direct = attribute_of(found, "direct") is True if direct is None else direct
    player = found
    if _is_factory(found, keys):
        shown = shown_options(Options.checked(find_game(game), options)).as_dict()
        offers = {"game": game, "options": shown if is_direct else dict(options)}
        player = _call_factory(found, offers, keys)
        if direct is None and not is_direct and attribute_of(player, "direct") is True:
            return users_agent(found, game, options, keys, direct=True)
        keys = {}
    agent = as_agent(player, game, options, **keys)
    agent.traits = agent.traits.plus(uses=uses_of(found))
    is_adapted = agent.traits.direct and player is found
    if is_direct and not is_adapted:
        return DirectMoves(agent, options)
    return agent


def _open_parameters(found: Any, keys: Mapping[str, Any]) -> set[str]:
    """The parameters that neither a key nor a `functools.partial` has filled in."""
    filled = set(keys)
    if isinstance(found, functools.partial):
        filled |= set(found.keywords)
    return set(inspect.signature(found).parameters) - filled


def _is_factory(found: Any, keys: Mapping[str, Any]) -> bool:
    """A class, or a function with a parameter `game`."""
    inner = found.func if isinstance(found, functools.partial) else found
    if inspect.isroutine(inner):
        return "game" in _open_parameters(found, keys)
    return isinstance(inner, type)


def _call_factory(factory: Any, offers: dict[str, Any], keys: Mapping[str, Any]) -> Any:
    """It gets those of the `offers` that it has parameters for, positional ones too."""
    wanted = _open_parameters(factory, keys)
    asked = OrderedDict((name, value) for name, value in offers.items() if name in wanted)
    bound = inspect.BoundArguments(inspect.signature(factory), asked)
    return factory(*bound.args, **bound.kwargs, **keys)
