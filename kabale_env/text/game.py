"""The game in text, as a Gymnasium wrapper."""

import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsFloat, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import read_from_shared_memory

from kabale_env.games import action_name
from kabale_env.jit import Array
from kabale_env.text.replies import ILLEGAL, read_reply
from kabale_env.text.writing import prompt_for

if TYPE_CHECKING:
    from kabale_env.env import PatienceEnv

Info = dict[str, Any]


class _SharedText(gym.spaces.Text):
    """A text space that works in the shared memory of `AsyncVectorEnv`.

    That env reads its memory once, before the first reset, and expects a view that stays up to
    date. Gymnasium's own `Text` gives it fixed strings.
    """


class _TextView(Sequence[str]):
    def __init__(self, space: gym.spaces.Text, memory: Any, count: int) -> None:
        self._space = space
        self._codes = np.frombuffer(memory.get_obj(), np.int32).reshape(count, -1)

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return gym.spaces.unflatten(self._space, self._codes[index])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, which the vector env returns by default, is a plain tuple of strings."""
        return tuple, (list(self),)


@read_from_shared_memory.register(_SharedText)
def _view_of(space: _SharedText, shared_memory: Any, n: int = 1) -> _TextView:
    return _TextView(space, shared_memory, n)


class TextGame(gym.Wrapper[Any, Any, Array, int], gym.utils.RecordConstructorArgs):
    """Observations are text: the rules in brief, the position, and the legal moves.

    An action is a move's name, such as `9H→TS`, or a language model's whole reply. A reply with no
    legal final answer does what a masked action does, and `info["fault"]` says why.
    `info["move"]` names the move that was played, and `info["moves"]` those that are legal now.
    """

    def __init__(self, env: gym.Env[Array, int]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._patience = cast("PatienceEnv", env.unwrapped)
        signs = string.printable + "→"
        self.observation_space = _SharedText(4096, charset=signs)
        self.action_space = gym.spaces.Text(32, charset=signs)

    def _in_words(
        self, observation: Array, info: Info, fault: str = "", move: str = ""
    ) -> tuple[str, Info]:
        game = self._patience.game.name
        mask = info["action_mask"]
        moves = tuple(action_name(game, action) for action in np.flatnonzero(mask).tolist())
        text = prompt_for(game, observation, mask, self._patience.position.options)
        return text, info | {"moves": moves, "fault": fault, "move": move}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        return self._in_words(*self.env.reset(seed=seed, options=options))

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, Info]:
        if not isinstance(action, str):
            raise ValueError(f"a TextGame action is a move's name or a reply, not {action!r}")
        position = self._patience.position
        game = self._patience.game
        meant, fault = read_reply(game.name, action, range(game.actions))
        if meant is None:
            if position.options.illegal == "raise":
                raise ValueError(
                    f"{action[-40:]!r} is no move of {game.name}: its final answer is {fault}"
                )
            meant = int(position.mask.argmin())
        observation, reward, terminated, truncated, info = self.env.step(meant)
        fault = fault or (ILLEGAL if info["illegal"] else "")
        move = "" if fault else action_name(game.name, meant)
        text, info = self._in_words(observation, info, fault, move)
        return text, reward, terminated, truncated, info
