"""The actions of the game that is being played, which compiled code writes down."""

from typing import Any

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.engine.observation import BYTE_MAX

# A card makes progress at most twice: as it turns up or leaves the stock, and as it reaches a
# foundation. A game ends after at most BYTE_MAX steps without progress.
MOST_ACTIONS = (2 * CARDS + 1) * BYTE_MAX


class ActionLog:
    """A count, and then that many actions.

    `buffer` holds `SIZE` writable bytes. If it is a mapped file, the log outlives a process that
    its agent crashes, at no cost for each action.
    """

    SIZE = (1 + MOST_ACTIONS) * np.dtype(np.int16).itemsize

    def __init__(self, buffer: Any = None) -> None:
        if buffer is None:
            buffer = bytearray(self.SIZE)
        self.numbers = np.frombuffer(buffer, np.int16, count=1 + MOST_ACTIONS)

    @property
    def count(self) -> int:
        return int(self.numbers[0])

    def actions(self) -> list[int]:
        actions: list[int] = self.numbers[1 : 1 + self.count].tolist()
        return actions

    def clear(self) -> None:
        self.numbers[0] = 0
