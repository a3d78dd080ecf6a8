"""The disk cache of compiled kernels."""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from kabale_env.jit.notice import COMPILE_NOTICE

_PACKAGE_OF_LAYOUT = re.compile(r"<(\w+)\.[\w.]+>")  # in the titles that `dtype_of` gives


@functools.cache
def _sources_digest(package: str) -> str:
    """A hash of every source file, since compiled code may take a constant from any of them."""
    module = sys.modules[package]
    paths = [
        path for folder in getattr(module, "__path__", ()) for path in Path(folder).rglob("*.py")
    ]
    digest = hashlib.sha256()
    for path in sorted(paths) or [Path(str(module.__file__))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


class KernelCache(NullCache):  # type: ignore[misc]
    """Numba's disk cache, keyed on whole packages and not only on the kernel's own file.

    Each signature has files of its own, so that processes which compile different games at the
    same moment cannot mix them up. With no writable folder there is no cache.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        with contextlib.suppress(AttributeError, OSError):  # code that is in no file
            self._sources("", _sources_digest)  # now, while the files are as they were imported

    def _sources(self, signature: Any, digest: Callable[[str], str]) -> list[str]:
        own = self._function.__module__.partition(".")[0]
        packages = {"kabale_env", own, *_PACKAGE_OF_LAYOUT.findall(str(signature))}
        return [digest(package) for package in sorted(packages)]

    def _open(self, signature: Any) -> Any:
        try:
            cache = FunctionCache(self._function)
            sources = self._sources(signature, _sources_digest)
        except (RuntimeError, AttributeError, OSError):  # no folder, or code that is in no file
            return NullCache()
        variant = hashlib.sha256(f"{signature}{numba.config.BOUNDSCHECK}".encode()).hexdigest()
        name = f"{cache._impl.filename_base}-{variant[:12]}"
        cache._cache_file = _CacheFiles(cache.cache_path, name, sources)
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = self._open(signature).load_overload(signature, context)
        if found is None:
            COMPILE_NOTICE.before_compiling()
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        """Not after an edit, since a module that was imported later may hold the new code."""
        with contextlib.suppress(AttributeError, OSError):
            now = self._sources(signature, _sources_digest.__wrapped__)
            if now == self._sources(signature, _sources_digest):
                self._open(signature).save_overload(signature, result)


class _CacheFiles(IndexDataCacheFile):  # type: ignore[misc]
    """An index and its code. A damaged file counts as missing, and is then written anew.

    Numba writes the index before the code, so the code must say which sources it is from.
    """

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # unpickling damaged bytes can raise anything
            return {}

    def _seal(self, code: bytes) -> Any:
        return self._source_stamp, hashlib.sha256(code).digest()

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(key, (self._seal(code), code))

    def load(self, key: Any) -> Any:
        try:
            seal, code = super().load(key)
            return pickle.loads(code) if seal == self._seal(code) else None
        except Exception:
            return None
