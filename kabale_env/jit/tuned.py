"""Kernels that compile faster and are cached, through parts of Numba that it does not document."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from kabale_env.jit.cache import KernelCache
from kabale_env.jit.compilers import HelperCompiler, KernelCompiler

# Without Numba's runtime, compiled code cannot allocate and pays for no reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
HELPER_OPTIONS = {"pipeline_class": HelperCompiler, **_OPTIONS}


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging one's own code. Kernels cannot run as plain Python."""
    with global_compiler_lock:
        setting = numba.config.DISABLE_JIT
        numba.config.DISABLE_JIT = 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = setting


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """Compiling makes millions of objects that last, and the collector would keep visiting them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_jit_enabled()
def tuned_kernel(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = _jit_enabled()(_no_collecting()(dispatcher.compile))
    return dispatcher
