"""Spaces whose `sample` takes a key, as gymnax's do."""

import sys
from typing import Any

import jax
import jax.numpy as jnp

from kabale_env.jit import Array


class Discrete:
    shape = ()
    dtype = jnp.int32

    def __init__(self, n: int) -> None:
        self.n = n

    def sample(self, key: jax.Array) -> jax.Array:
        return jax.random.randint(key, self.shape, 0, self.n, self.dtype)

    def contains(self, x: Any) -> jax.Array:
        return jnp.logical_and(x >= 0, x < self.n)


class Box:
    def __init__(self, low: Array, high: Array, shape: tuple[int, ...], dtype: Any) -> None:
        self.low = low
        self.high = high
        self.shape = shape
        self.dtype = dtype

    def sample(self, key: jax.Array) -> jax.Array:
        past_high = self.high.astype(jnp.int32) + 1
        whole_numbers = jax.random.randint(key, self.shape, self.low.astype(jnp.int32), past_high)
        return whole_numbers.astype(self.dtype)

    def contains(self, x: Any) -> jax.Array:
        return jnp.all((x >= self.low) & (x <= self.high))


def spaces_in_use() -> Any:
    """The module with `Box` and `Discrete`: gymnax's if the program uses it, or else this one.

    gymnax's wrappers accept only its own classes, and the env must work without gymnax.
    """
    return sys.modules.get("gymnax.environments.spaces", sys.modules[__name__])
