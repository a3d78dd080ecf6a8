"""How the project uses Numba: decorators, record layouts and a cache that is safe to trust.

A module that holds compiled code, or constants for it, imports this one. That is how the cache
finds the sources that it depends on.
"""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import NDArray

from kabale_env.compilers import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

Array = NDArray[Any]
Int = Annotated[int, np.int64]
Flag = Annotated[bool, np.bool_]
Float = Annotated[float, np.float32]

# Without Numba's runtime, compiled code cannot allocate and pays for no reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER = {"pipeline_class": HelperCompiler, **_OPTIONS}


def compiled(function: Function) -> Function:
    """Let compiled code call `function`. Python still calls the plain function."""
    return cast(Function, register_jitable(**_HELPER)(function))


def inlined(function: Function) -> Function:
    """Like `compiled`, for a hot function that is too long for the compiler to inline unasked."""
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def kernel(function: Function) -> Function:
    """Compile an entry point for Python. It releases the GIL and checks no bounds."""
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def instruction(function: Callable[..., Any]) -> Callable[..., int]:
    """Make a function that emits LLVM code callable from compiled code."""
    return cast(Callable[..., int], intrinsic(function))


def implements(
    declaration: Callable[..., Any], layout: type, inline: bool = True
) -> Callable[[Function], Function]:
    """Make a function the body of `declaration` where the first argument is a `layout` record.

    The choice is made at compile time, so shared code costs nothing and names no game.
    """

    def register(function: Function) -> Function:
        wanted = numba.from_dtype(dtype_of(layout))

        def choose(*arguments: Any) -> Function | None:
            return function if arguments[0] == wanted else None

        overload(declaration, jit_options={"forceinline": inline, **_HELPER}, strict=False)(choose)
        return function

    return register


@functools.cache
def dtype_of(layout: type) -> np.dtype[np.void]:
    """The record dtype of a class whose fields are `Annotated[type, dtype, ...]` or records."""
    fields = [
        (name, hint.__metadata__[0] if hasattr(hint, "__metadata__") else dtype_of(hint))
        for name, hint in get_type_hints(layout, include_extras=True).items()
    ]
    return np.dtype(fields, align=True)


def records(layout: type, count: int = 1) -> Array:
    """A zeroed array of `layout` records."""
    return np.zeros(count, dtype_of(layout))


@functools.cache
def _sources_digest(package: str) -> str:
    """A hash of every compiled source that a kernel of `package` may call."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    digest.update(Path(__file__).with_name("compilers.py").read_bytes())
    for name in sorted({package, "kabale_env"}):
        for path in sorted(Path(str(sys.modules[name].__file__)).parent.rglob("*.py")):
            source = path.read_bytes()
            if b"from kabale_env.jit import" in source:
                digest.update(source)
    return digest.hexdigest()


@functools.cache
def _announce_compiling() -> None:
    print("kabale: compiling for this machine; later runs start at once", file=sys.stderr)


class _KernelCache(NullCache):  # type: ignore[misc]
    """Numba's disk cache, keyed on all compiled sources and not only on the kernel's own file.

    Each signature has files of its own, so that processes which compile different games at the
    same moment cannot mix them up. With no writable folder there is no cache.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _open(self, signature: Any) -> Any:
        try:
            cache = FunctionCache(self._function)
        except RuntimeError:
            return NullCache()
        variant = hashlib.sha256(f"{signature}{numba.config.BOUNDSCHECK}".encode()).hexdigest()
        digest = _sources_digest(self._function.__module__.partition(".")[0])
        name = f"{cache._impl.filename_base}-{variant[:12]}"
        cache._cache_file = _CacheFile(cache.cache_path, name, digest)
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = self._open(signature).load_overload(signature, context)
        if found is None:
            _announce_compiling()
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            self._open(signature).save_overload(signature, result)


class _CacheFile(IndexDataCacheFile):  # type: ignore[misc]
    """Numba writes the index before the code, so the code must say which sources it is from."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, data))

    def load(self, key: Any) -> Any:
        stamp, data = super().load(key) or (None, None)
        return data if stamp == self._source_stamp else None
