"""Classes as the layouts of NumPy records, which compiled code reads like objects."""

import functools
from typing import Annotated, Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Int = Annotated[int, np.int64]
Flag = Annotated[bool, np.bool_]
Float = Annotated[float, np.float32]


@functools.cache
def dtype_of(layout: type) -> np.dtype[np.void]:
    """The record dtype of a class whose fields are `Annotated[type, dtype, ...]`.

    The first field has the class as its title, so two classes never have the same dtype.
    """
    hints = get_type_hints(layout, include_extras=True)
    (first, kind), *others = ((name, hint.__metadata__[0]) for name, hint in hints.items())
    title = f"<{layout.__module__}.{layout.__qualname__}>"
    return np.dtype([((title, first), kind), *others], align=True)


def records(layout: type, count: int = 1) -> Array:
    """A zeroed array of `layout` records."""
    return np.zeros(count, dtype_of(layout))


def in_current_layout(stored: Array, layout: type) -> Array:
    """Records that any release pickled, in today's layout."""
    if stored.dtype == dtype_of(layout):
        return stored
    fresh = records(layout, len(stored))
    for name in fresh.dtype.names or ():
        fresh[name] = stored[name]
    return fresh
