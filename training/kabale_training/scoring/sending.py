"""Sending a user's object to a worker as it is now.

Pickle names a function, a class or a module, and the worker imports that afresh: a network that
was trained after the import would play untrained. So the user's own code goes by value instead,
with the variables that it uses. Libraries still go by name.
"""

import contextlib
import dis
import functools
import hashlib
import io
import pickle
import sys
import sysconfig
import threading
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from kabale_env.support.failures import is_ours

_REGISTRY_LOCK = threading.RLock()  # cloudpickle has one list of modules that go by value
_CACHED_FUNCTION = type(functools.cache(print))
_ABOUT_A_MODULE = ("__package__", "__file__", "__path__")
_OF_THE_IMPORT = ("__builtins__", "__loader__", "__spec__", *_ABOUT_A_MODULE)


class Parcel(NamedTuple):
    """A pickled value."""

    content: bytes
    has_modules: bool  # opening it replaces the user's modules of those names in that process

    @classmethod
    def of(cls, value: Any, agent: Any) -> "Parcel":
        """`agent` is the user's object within `value`, or None if there is none."""
        file = io.BytesIO()
        with _by_value(agent) as packages:
            sender = _Sender(file, packages)
            sender.send(value)
        return cls(file.getvalue(), sender.has_sent_modules)

    def opened(self) -> Any:
        file = io.BytesIO(self.content)
        unpickler = pickle.Unpickler(file)
        value = unpickler.load()
        while file.tell() < len(self.content):
            unpickler.load()  # a module, which puts itself into sys.modules
        return value


def digest_of_numbers(agent: Any) -> str:
    """Of the numbers and arrays that a worker would get with it, which is what training changes.

    The pickle itself would not do: it holds random ids, which differ in each process.
    """
    with _by_value(agent) as packages:
        reader = _NumberReader(packages)
        with contextlib.suppress(Exception):  # in this process it need not pickle
            reader.send(agent)
    return reader.digest.hexdigest()[:16]


@contextlib.contextmanager
def _by_value(agent: Any) -> Iterator[set[str]]:
    """Within the block, cloudpickle takes the user's packages by value. Gives their names."""
    packages = set() if agent is None else _users_packages(agent)
    with _REGISTRY_LOCK, contextlib.ExitStack() as stack:
        for name in packages - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield packages


def _users_packages(agent: Any) -> set[str]:
    """The imported top-level packages and modules that are not installed, and the agent's own."""
    while isinstance(agent, functools.partial):
        agent = agent.func
    home = _package_of(getattr(agent, "__module__", None))
    is_library_folder = functools.cache(_is_library_folder)
    packages = set()
    for name, module in list(sys.modules.items()):
        place = "" if "." in name else _place_of(name, module)
        if not place or is_ours(place) or name in sys.stdlib_module_names:
            continue
        if not is_library_folder(Path(place).parent) or (name == home and _is_pure_python(name)):
            packages.add(name)
    return packages


def _package_of(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


def _place_of(name: str, module: Any) -> str:
    """The folder of a package, or the file of a module. Empty if it has no Python source."""
    spec = vars(module).get("__spec__") if type(module) is ModuleType else None
    if spec is None or spec.name != name or module.__name__ != name:
        return ""
    if spec.submodule_search_locations is not None:
        return str(next(iter(spec.submodule_search_locations), ""))
    return str(spec.origin) if str(spec.origin).endswith(".py") else ""


def _is_library_folder(folder: Path) -> bool:
    """Whether an installer has put packages there, as it does in site-packages."""
    return folder == Path(sysconfig.get_path("stdlib")) or any(folder.glob("*.dist-info"))


def _modules_of(package: str) -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if _package_of(name) == package]


def _is_pure_python(package: str) -> bool:
    """Unlike torch, say, which may have wrapped the user's network in a class of its own."""
    files = (
        str(getattr(module, "__dict__", {}).get("__file__")) for module in _modules_of(package)
    )
    return not any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)


class _Call:
    """Unpickles as `function(*arguments)`, which is called once however often it is referred to."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> Any:
        return self._call


class _Sender(cloudpickle.Pickler):  # type: ignore[misc]
    """Gives each of the user's modules one stand-in, which its functions have as their globals.

    cloudpickle alone would give a module and its functions separate copies of its variables.
    """

    def __init__(self, file: io.BytesIO, packages: set[str]) -> None:
        super().__init__(file)
        self._packages = packages
        self._stand_ins: dict[str, _Call] = {}
        self._imported_packages: set[str] = set()
        self._imported_later: list[ModuleType] = []  # by the functions so far, when they run
        self.has_sent_modules = False
        for package in packages:
            for module in _modules_of(package):
                self._add_stand_in(module)

    def send(self, value: Any) -> None:
        self.dump(value)
        while self._imported_later:
            self.dump(self._imported_later.pop())

    def _add_stand_in(self, module: ModuleType) -> None:
        if type(module) is not ModuleType:
            return
        variables = vars(module)
        about = {name: variables[name] for name in _ABOUT_A_MODULE if name in variables}
        if "__path__" in about:
            about["__path__"] = list(about["__path__"])
        stand_in = _Call(_empty_module, module.__name__, about)
        self._stand_ins[module.__name__] = stand_in
        self.globals_ref[id(variables)] = _Call(vars, stand_in)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ in self._stand_ins:
            return self._whole_module(value)
        if isinstance(value, _CACHED_FUNCTION) and self._is_users(value):
            return _cached_function(value)
        if isinstance(value, FunctionType) and self._is_users(value):
            self._note_imports(value)
        return super().reducer_override(value)

    def _is_users(self, function: Any) -> bool:
        return _package_of(function.__module__) in (*self._packages, "__main__")

    def _whole_module(self, module: ModuleType) -> Any:
        self.has_sent_modules = True
        variables = {
            name: item for name, item in vars(module).items() if name not in _OF_THE_IMPORT
        }
        return _imported, (self._stand_ins[module.__name__],), variables

    def _note_imports(self, function: FunctionType) -> None:
        own_package = _package_of(function.__module__)
        imported = set(_packages_imported(function.__code__, own_package)) & self._packages
        for package in imported - self._imported_packages:
            self._imported_later += _modules_of(package)
        self._imported_packages |= imported


class _NumberReader(_Sender):
    def __init__(self, packages: set[str]) -> None:
        super().__init__(io.BytesIO(), packages)
        self.digest = hashlib.sha256()

    def persistent_id(self, value: Any) -> bool | None:
        """Pickle shows it every value. Unless it answers None, pickle looks no further inside."""
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            value = value.float().numpy(force=True)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.digest.update(value.tobytes())
        elif type(value) in (int, float):
            self.digest.update(f"{value},".encode())
        elif not isinstance(value, set | frozenset | CodeType):  # a set has no lasting order
            return None
        return True


def _packages_imported(code: CodeType, own_package: str) -> Iterator[str]:
    """By the `import` statements inside a function."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            leading_dots = steps[index - 2].argval
            yield own_package if leading_dots else _package_of(step.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _packages_imported(constant, own_package)


def _cached_function(function: Any) -> Any:
    """Python gives no access to a cache's content, which may be the trained network itself."""
    if function.cache_info().currsize:
        raise pickle.PicklingError(f"what {function.__qualname__} has cached cannot be copied")
    return _with_cache, (function.__wrapped__, function.cache_parameters())


# The worker calls these three as it unpickles.


def _with_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _empty_module(name: str, about: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(about)
    return module


def _imported(module: ModuleType) -> ModuleType:
    sys.modules[module.__name__] = module
    return module
