"""Digests that tell whether an agent is still the one that an interrupted run played."""

import contextlib
import io
import site
import sys
import sysconfig
from types import CodeType
from typing import Any

import cloudpickle

from kabale_agents.loading import AgentSource
from kabale_env.support.failures import is_ours
from kabale_env.support.files import digest_of, digest_of_file

_AUTOMATIC = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")
_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def own_files(source: AgentSource) -> dict[str, str]:
    """The digests, by path, of the user's imported modules and of the files that a key names."""
    if source.is_trusted:
        return {}
    paths = {str(source.folder / value) for value in source.keys.values() if isinstance(value, str)}
    its_module = source.module
    script = sys.modules["__main__"]  # which may change, if only to add resume=True
    for name, module in list(sys.modules.items()):
        path = str(getattr(module, "__dict__", {}).get("__file__") or "")
        is_installed = path.startswith(_INSTALLED) or is_ours(path)
        if name == its_module or not (is_installed or module is script):
            paths.add(path)
    return {path: digest for path in sorted(paths) if (digest := digest_of_file(path))}


def digest_of_source(source: AgentSource) -> str:
    """A digest of an agent's name and keys, and of its saved model or its object."""
    if source.kind != "object":
        content = source.content if source.kind == "sb3" else b""
        return digest_of(f"{source.name}{source.keys}".encode() + content)
    file = io.BytesIO()
    with contextlib.suppress(Exception):  # with jobs=0 it need not pickle; all up to there counts
        _Describer(file).dump(source.content)
    return digest_of(file.getvalue())


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what differs from one process, or run of a notebook's cell, to the next."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value.__module__ == "__main__":
            members = {name: part for name, part in vars(value).items() if name not in _AUTOMATIC}
            return str, (value.__qualname__,), (value.__bases__, members)
        if isinstance(value, CodeType):
            return tuple, ((value.co_code, value.co_consts, value.co_names),)
        if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            return bytes, (value.numpy(force=True).tobytes(),)
        return super().reducer_override(value)
