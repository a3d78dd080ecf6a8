"""A hash table of the positions that have been visited. It must never fill."""

import numpy as np

from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import Array, compiled, inlined

Table = tuple[Array, Array]  # the keys, and the most passes that were left at each


def new_table(slots: int) -> Table:
    """`slots` is a power of two."""
    return np.zeros(slots, np.int64), np.zeros(slots, np.int8)


@compiled
def mix(digest: int, value: int) -> int:
    return (digest ^ (digest >> 29)) * 0x2545F4914F6CDD1D + value


@inlined
def remember(table: Table, key: int, passes_left: int) -> bool:
    """Enter a position. False if it was there with as many passes left."""
    keys, passes = table
    last = len(keys) - 1
    slot = (mix(key, 0) >> 30) & last
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & last
    if keys[slot] == key and (passes_left == UNLIMITED or passes[slot] >= passes_left):
        return False
    keys[slot] = key
    if passes_left != UNLIMITED:
        passes[slot] = passes_left
    return True


@compiled
def forget_all(table: Table) -> None:
    keys = table[0]
    for slot in range(len(keys)):
        keys[slot] = 0
