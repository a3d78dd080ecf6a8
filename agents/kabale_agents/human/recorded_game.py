"""The game on the table, with its record, and the statistics of earlier ones."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

from pydantic import NonNegativeInt

from kabale_env.episodes import HUMAN, Episode
from kabale_env.position import Position

# The marks that an episode can get here.
UNDO = "undo"
HINT = "hint"
AGENT = "agent"
SOLVER = "solver"
DRAW_CHANGED = "draw changed"


class RecordedGame:
    """The episode is the truth: the position is what replaying it gives."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.position = episode.last_position()

    @classmethod
    def new(cls, game: str, deal: str, options: dict[str, Any]) -> Self:
        return cls(Episode.starting(Position(game, deal, **options), HUMAN))

    def play(self, actions: Iterable[int], helper: str | None = None) -> None:
        for action in actions:
            self.position.step_uncounted(action)
            self.episode.actions.append(action)
        if helper:
            self.episode.mark(helper)
        if helper == SOLVER:
            self.episode.knows = "all"
        self.episode.finish(self.position.end)

    def undo(self) -> bool:
        """Take back one step, keeping the options that are now in force."""
        episode = self.episode
        if not episode.actions:
            return False
        episode.actions.pop()
        episode.mark(UNDO)
        for change in episode.changes:
            change["step"] = min(change["step"], len(episode.actions))
        self._replay()
        return True

    def change_options(self, **options: Any) -> None:
        episode = self.episode
        current = self.position.options
        changed = {
            name: value for name, value in options.items() if getattr(current, name) != value
        }
        if not changed or self.position.won:
            return
        if episode.actions:
            episode.changes.append({"step": len(episode.actions), "options": changed})
            if "draw" in changed:
                episode.mark(DRAW_CHANGED)
        else:
            episode.options = dataclasses.replace(current, **changed).as_dict()
            episode.changes = []
        self._replay()

    def _replay(self) -> None:
        self.position = self.episode.last_position()
        self.episode.finish(self.position.end)


@dataclasses.dataclass(frozen=True)
class Statistics:
    played: NonNegativeInt = 0
    won: NonNegativeInt = 0
    foundation: NonNegativeInt = 0  # sums over the games played
    face_down: NonNegativeInt = 0
    marked: NonNegativeInt = 0

    def __add__(self, other: Self) -> Self:
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return type(self)(*map(sum, pairs))

    def counting(self, recorded: RecordedGame) -> Self:
        end = recorded.position
        return self + type(self)(
            played=1,
            won=int(end.won),
            foundation=end.foundation,
            face_down=end.face_down,
            marked=1 if recorded.episode.marks else 0,
        )
