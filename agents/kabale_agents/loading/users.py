"""A user's class, factory, instance or function as an agent."""

import functools
import importlib.util
import inspect
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.direct import DirectMoves, thinking_options
from kabale_agents.core.own import as_agent, attribute_of, uses_of
from kabale_env.games import find_game
from kabale_env.options import Options

_ASKS_FOR = {"game": r"_*game(_name|_id)?", "options": r"(\w*_)?opt(ion)?s"}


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
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def own_agent(
    found: Any, game: str, options: Mapping[str, Any], keys: Mapping[str, Any], direct: bool | None
) -> BatchAgent:
    """The keys go to a factory, or else to each call for an action.

    A factory gets the options of the game that its agent is shown. So if only the agent that it
    returns says that it is direct, the factory is called again.
    """
    is_direct = attribute_of(found, "direct") is True if direct is None else direct
    own = found
    if _is_factory(found):
        shown = thinking_options(Options.checked(find_game(game), options)).as_dict()
        offers = {"game": game, "options": shown if is_direct else dict(options)}
        own = _call_factory(found, offers, keys)
        if direct is None and not is_direct and attribute_of(own, "direct") is True:
            return own_agent(found, game, options, keys, direct=True)
        keys = {}
    agent = as_agent(own, game, options, **keys)
    agent.traits = agent.traits.plus(uses=uses_of(found))
    if is_direct and not (agent.traits.direct and own is found):
        return DirectMoves(agent, options)
    return agent


def _is_factory(found: Any) -> bool:
    """A class, or a function that asks for the game, or for nothing that has no default."""
    inner = found
    while isinstance(inner, functools.partial):
        inner = inner.func
    if not inspect.isroutine(inner):
        return isinstance(inner, type)
    positional = _positional(found)
    names = [parameter.name.strip("_") for parameter in positional]
    needs_nothing = all(parameter.default is not parameter.empty for parameter in positional)
    return (needs_nothing and "mask" not in names) or names[0] == "game" or "options" in names[:2]


def _call_factory(factory: Any, offers: dict[str, Any], keys: Mapping[str, Any]) -> Any:
    """A parameter gets the game or the options if its name asks for them.

    If the first two parameters have no default and no key, they get both whatever their names.
    """
    parameters = inspect.signature(factory).parameters.values()
    asked = {
        parameter.name: offer
        for parameter in parameters
        for offer, pattern in _ASKS_FOR.items()
        if re.fullmatch(pattern, parameter.name) and parameter.name not in keys
    }
    in_order = 0
    for parameter, offer in zip(_positional(factory), offers, strict=False):
        is_open = parameter.default is parameter.empty and parameter.name not in keys
        if is_open and asked.get(parameter.name, offer) == offer:
            in_order += 2 if parameter.kind == parameter.VAR_POSITIONAL else 1
    if in_order >= 2:
        return factory(*offers.values(), **keys)
    return factory(**{name: offers[offer] for name, offer in asked.items()}, **keys)


def _positional(function: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
