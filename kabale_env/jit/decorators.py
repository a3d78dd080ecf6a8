"""The decorators that compile code."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, overload, register_jitable

from kabale_env.jit.layouts import dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])

# For a Numba that `tuned` does not fit. Then every process compiles anew, and more slowly.
STOCK_NUMBA = os.environ.get("KABALE_STOCK_NUMBA", "") not in ("", "0")
if STOCK_NUMBA:
    HELPER_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
    _make_kernel = numba.njit(nogil=True, **HELPER_OPTIONS)
else:
    from kabale_env.jit import tuned

    HELPER_OPTIONS = tuned.HELPER_OPTIONS
    _make_kernel = tuned.tuned_kernel


def compiled(function: Function) -> Function:
    """Let compiled code call `function`. Python still calls the plain function."""
    return cast(Function, register_jitable(**HELPER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `compiled`, for a hot function that is too long for the compiler to inline unasked."""
    return cast(Function, register_jitable(forceinline=True, **HELPER_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile an entry point for Python. It releases the GIL and checks no bounds."""
    return cast(Function, _make_kernel(function))


def instruction(function: Callable[..., Any]) -> Callable[..., int]:
    """Make a function that emits LLVM code callable from compiled code."""
    return cast(Callable[..., int], intrinsic(function))


def implements(
    declaration: Callable[..., Any], layout: type, inline: bool = True
) -> Callable[[Function], Function]:
    """Make a function the body of `declaration` where the first argument is a `layout` record.

    The choice is made at compile time, so shared code costs nothing and names no game. It goes by
    the very class: one with the same fields, or a subclass, needs bodies of its own.
    """

    def register(function: Function) -> Function:
        wanted = numba.from_dtype(dtype_of(layout))

        def choose(*arguments: Any) -> Function | None:
            return function if arguments[0] == wanted else None

        overload(declaration, jit_options={"forceinline": inline, **HELPER_OPTIONS}, strict=False)(
            choose
        )
        return function

    return register
