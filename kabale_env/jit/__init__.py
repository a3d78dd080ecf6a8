"""All contact with Numba: decorators, record layouts, and a cache that is safe to trust."""

from kabale_env.jit.decorators import compiled, implements, inlined, instruction, kernel
from kabale_env.jit.layouts import Array, Flag, Float, Int, dtype_of, in_current_layout, records

__all__ = [
    "Array",
    "Flag",
    "Float",
    "Int",
    "compiled",
    "dtype_of",
    "implements",
    "in_current_layout",
    "inlined",
    "instruction",
    "kernel",
    "records",
]
