"""Calling a NumPy function from JAX, once for a whole batch.

`jax.pure_callback` would do, but it can hang. It first copies its arguments into JAX arrays, and
leaves a large copy to XLA's threads. Where the callback itself holds the last free one, as it does
on one core, the two wait for each other for ever. This primitive passes XLA's buffers on as they
are, and so needs no second thread.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from kabale_env.jit import Array

Function = Callable[..., Sequence[Array]]


class Result(NamedTuple):
    """One of a function's results, for one game."""

    shape: tuple[int, ...]
    dtype: type


class _Call(NamedTuple):
    function: Function
    results: tuple[Result, ...]
    batch_shape: tuple[int, ...]  # one axis for each `vmap`


def host_call(function: Function, results: Sequence[Result], *arguments: Any) -> list[jax.Array]:
    """Call a pure `function` for one game. Its own arguments and results have a row a game."""
    call = _Call(function, tuple(results), ())
    return list(_primitive.bind(*arguments, call=call))


def _run(call: _Call, *arguments: Any) -> tuple[Array, ...]:
    games = math.prod(call.batch_shape)
    batch_axes = len(call.batch_shape)
    rows = [np.asarray(given).reshape(games, *np.shape(given)[batch_axes:]) for given in arguments]
    return tuple(
        found.astype(result.dtype, copy=False).reshape(call.batch_shape + result.shape)
        for found, result in zip(call.function(*rows), call.results, strict=True)
    )


def _run_at_once(*arguments: Any, call: _Call) -> list[jax.Array]:
    return [jnp.asarray(result) for result in _run(call, *arguments)]


def _result_types(*_arguments: Any, call: _Call) -> list[jax.core.ShapedArray]:
    return [
        jax.core.ShapedArray(call.batch_shape + result.shape, np.dtype(result.dtype))
        for result in call.results
    ]


def _batched(
    arguments: Sequence[Any], axes: Sequence[int | None], *, call: _Call
) -> tuple[list[jax.Array], list[int]]:
    pairs = list(zip(arguments, axes, strict=True))
    size = next(argument.shape[axis] for argument, axis in pairs if axis is not None)
    batches = [batching.bdim_at_front(argument, axis, size) for argument, axis in pairs]
    wider_call = call._replace(batch_shape=(size, *call.batch_shape))
    results = _primitive.bind(*batches, call=wider_call)
    return results, [0] * len(results)


def _lowered(context: Any, *operands: Any, call: _Call) -> Any:
    results, _token, _callback = mlir.emit_python_callback(
        context,
        lambda *arguments: _run(call, *arguments),
        None,
        list(operands),
        context.avals_in,
        context.avals_out,
        has_side_effect=False,
    )
    return results


_primitive = Primitive("kabale_host_call")
_primitive.multiple_results = True
_primitive.def_impl(_run_at_once)
_primitive.def_abstract_eval(_result_types)
batching.primitive_batchers[_primitive] = _batched
mlir.register_lowering(_primitive, _lowered)
