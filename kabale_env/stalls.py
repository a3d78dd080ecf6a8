"""Warning of a policy that ignores the mask, which would otherwise lose every game unnoticed."""

import warnings

import numpy as np

from kabale_env.engine.state import STALLED
from kabale_env.jit import Array


class StallWatch:
    """Warns once, when an episode has stalled on masked actions alone."""

    def __init__(self) -> None:
        self._masked_in_a_row: Array | int = 0  # in each game
        self._has_warned = False
        self.is_watching = False  # whether a legal step of one game needs a note too

    def note(self, illegal: bool, end: int, stall_limit: int) -> None:
        """Take note of a step of one game."""
        self.is_watching = illegal
        if not illegal:
            self._masked_in_a_row = 0
            return
        self._masked_in_a_row += 1
        if end == STALLED and self._masked_in_a_row >= stall_limit:
            self._warn(stall_limit)

    def note_batch(self, illegal: Array, end: Array, stall_limit: int) -> None:
        if self._has_warned or not np.count_nonzero(illegal):
            self._masked_in_a_row = 0
            return
        self._masked_in_a_row = np.where(illegal, self._masked_in_a_row + 1, 0)
        if np.any((end == STALLED) & (self._masked_in_a_row >= stall_limit)):
            self._warn(stall_limit)

    def _warn(self, stall_limit: int) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        warnings.warn(
            f"an episode stalled after {stall_limit} masked actions in a row, so the policy seems "
            "to ignore the mask. Choose among the actions that info['action_mask'] or "
            "action_masks() allows. With Stable-Baselines3, use MaskablePPO and the "
            "evaluate_policy of sb3_contrib.common.maskable.evaluation, which pass the mask.",
            stacklevel=4,
        )
