"""The move features of a rollout, kept for the update: they take a third of its time to compute."""

import numpy as np

from kabale_agents.moves.describing import FeatureMaker, MoveFeatures
from kabale_env.jit import Array

_MOST_REMEMBERED = 1 << 17  # observations
_KEY_WORDS = 40  # room for either game's observation and packed mask
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=_KEY_WORDS, dtype=np.uint64)


class FeatureCache:
    """An update passes shuffled observations and no index, so they are found by their content."""

    def __init__(self, maker: FeatureMaker) -> None:
        self._maker = maker
        self._keys = _Store()
        self._features = _Store()
        self._actions = _Store()
        self._counts = _Store()
        self._order: Array | None = None  # of the keys by hash, once the update has begun

    def make(self, observations: Array, masks: Array) -> MoveFeatures:
        moves = self._maker.describe(observations, masks)
        is_new_rollout = self._order is not None or self._keys.size > _MOST_REMEMBERED
        stores = (self._keys, self._features, self._actions, self._counts)
        for store, items in zip(stores, (_keys(observations, masks), *moves), strict=True):
            store.write(0 if is_new_rollout else store.size, items)
        self._order = None
        return moves

    def find(self, observations: Array, masks: Array) -> MoveFeatures:
        found = self._places(_keys(observations, masks)) if self._keys.size else None
        if found is None:
            return self._maker.describe(observations, masks)
        counts = self._counts.items[found]
        ends = self._counts.items.cumsum()[found]
        moves = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        return MoveFeatures(
            self._features.items.take(moves, axis=0), self._actions.items[moves], counts
        )

    def _places(self, keys: Array) -> Array | None:
        """Where the keys are stored, or None if one is missing."""
        if self._order is None:
            hashes = _hashes(self._keys.items)
            self._order = hashes.argsort()
            self._sorted_hashes = hashes[self._order]
        found = self._order.take(self._sorted_hashes.searchsorted(_hashes(keys)), mode="clip")
        return found if np.array_equal(self._keys.items[found], keys) else None


class _Store:
    """A growing array. Its memory serves every rollout, since fresh pages are slow to get."""

    def __init__(self) -> None:
        self._array: Array = np.empty(0)
        self.size = 0

    @property
    def items(self) -> Array:
        return self._array[: self.size]

    def write(self, start: int, items: Array) -> None:
        self.size = start + len(items)
        if self.size > len(self._array):
            kept = self._array[:start] if start else items[:0]
            self._array = np.concatenate([kept, items, kept, items])
        self._array[start : self.size] = items


def _keys(observations: Array, masks: Array) -> Array:
    keys = np.zeros((len(masks), 8 * _KEY_WORDS), np.uint8)
    packed = np.packbits(masks, 1)
    keys[:, : observations.itemsize] = observations.view(np.uint8).reshape(len(masks), -1)
    keys[:, -packed.shape[1] :] = packed
    return keys.view(np.uint64)


def _hashes(keys: Array) -> Array:
    """The shift lets a word's high bytes reach the low bits, which multiplying does not."""
    hashes: Array = (keys ^ (keys >> 32)) @ _MULTIPLIERS
    return hashes
