"""Episodes: finished games as JSON Lines, which replay exactly."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from kabale_env.deals.lines import content_lines
from kabale_env.episode_records import FORMAT, EpisodeRecord
from kabale_env.games import action_name, find_game
from kabale_env.options import rules_in_words
from kabale_env.page import in_frame, page_of
from kabale_env.page.data import game_data
from kabale_env.position import END_NAMES, Position
from kabale_env.support.files import PathLike, write_lines

GAVE_UP = "gave up"
ERROR = "error"
ENDINGS = (*END_NAMES[1:], GAVE_UP, ERROR)
HAS_ILLEGAL = "illegal"  # the mark of an episode that holds masked actions, which were ignored
HUMAN = "human"  # the agent of a game that was played in the terminal

_ALWAYS_WRITTEN = ("env", "options", "deal", "agent", "actions", "won", "end", "knows")
_WRITTEN_IF_SET = ("changes", "marks", "error", "reason", "task", "adapter")
_LONGEST_REASON = 40  # characters that are shown; a file's reason may be any text


def end_name(end: int) -> str:
    """Of the env's `end` value when play stopped. A game that is still in play was given up."""
    return END_NAMES[end] if end else GAVE_UP


@dataclass(repr=False)
class Episode:
    """One game: its env id, options and deal line, who played it, the actions, and how it ended."""

    env: str
    options: dict[str, Any]
    deal: str
    agent: str
    actions: list[int] = field(default_factory=list)
    won: bool = False
    end: str = GAVE_UP
    knows: str = "seen"
    notes: list[dict[str, Any] | None] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    error: str = ""
    reason: str = ""  # for giving up, where it is known
    task: str = ""  # that it was scored under
    adapter: dict[str, bool] | None = None  # its settings, if the agent played behind it

    def __repr__(self) -> str:
        rules = rules_in_words(find_game(self.env).name, self.options)
        return f"<Episode: {self.agent!r} at {rules}; {self.end} after {len(self.actions)} steps>"

    def _repr_html_(self) -> str:
        return in_frame(page_of([game_data(0, self)], {"alone": True}), repr(self))

    @classmethod
    def starting(cls, position: Position, agent: str) -> Self:
        """An episode with no actions yet, on the deal and options of `position`."""
        knows = "all" if position.options.open_cards else "seen"
        options = position.options.as_dict()
        return cls(position.game.env_id, options, position.deal, agent, knows=knows)

    @property
    def outcome(self) -> str:
        # The end, in words for a reader. A person can save a game in mid-play; an agent cannot.
        if self.end == GAVE_UP and self.reason:
            return f"{GAVE_UP}: {self.reason[:_LONGEST_REASON]}"
        if self.end == GAVE_UP and self.agent == HUMAN:
            return "unfinished"
        return self.end

    def finish(self, end: int) -> None:
        """Record the env's `end` value."""
        self.end = end_name(end)
        self.won = self.end == "won"

    def mark(self, mark: str) -> None:
        if mark not in self.marks:
            self.marks.append(mark)

    def replay(self) -> Iterator[Position]:
        """The position before each action, and after the last. Each is a copy of its own."""
        position = Position(self.env, self.deal, **self.options)
        for step in range(len(self.actions) + 1):
            self._change_options(position, step)
            yield position.copy()
            self._play(position, step, step + 1)

    def last_position(self) -> Position:
        """The position in which the game ended."""
        position, _ = self.played_through()
        return position

    def played_through(self) -> tuple[Position, float]:
        # The last position, and the sum of the rewards.
        position = Position(self.env, self.deal, **self.options)
        total = 0.0
        start = 0
        for step in sorted({change["step"] for change in self.changes}):
            total += self._play(position, start, step)
            self._change_options(position, step)
            start = step
        total += self._play(position, start, len(self.actions))
        return position, total

    def _change_options(self, position: Position, step: int) -> None:
        for change in self.changes:
            if change["step"] == step:
                with _at_step(step):
                    position.change_options(**change["options"])

    def _play(self, position: Position, start: int, stop: int) -> float:
        """Play `actions[start:stop]`, and return the sum of their rewards."""
        actions = self.actions[start:stop]
        must_be_legal = HAS_ILLEGAL not in self.marks or position.options.illegal == "raise"
        count, total = position.replay_actions(actions, 0.0, must_be_legal)
        if count == len(actions):
            return total
        with _at_step(start + count):
            name = action_name(self.env, actions[count])  # which refuses one out of range
            if position.end:
                raise ValueError(f"the game is over ({END_NAMES[position.end]}), but actions go on")
            raise ValueError(f"action {actions[count]} ({name}) is illegal here")

    def to_json(self) -> str:
        record: dict[str, Any] = {"format": FORMAT}
        for name in _ALWAYS_WRITTEN:
            record[name] = getattr(self, name)
        if any(self.notes):
            record["notes"] = self.notes
        for name in _WRITTEN_IF_SET:
            if value := getattr(self, name):
                record[name] = value
        return json.dumps(record)

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """An episode from parsed JSON, checked by replaying it."""
        episode = cls(**EpisodeRecord.read(record).fields())
        episode._check_by_replaying()
        return episode

    def _check_by_replaying(self) -> tuple[Position, float]:
        """Returns what `played_through` does. The env and the deal get their usual spelling."""
        self.env = find_game(self.env).env_id
        last, total = self.played_through()
        ends = [END_NAMES[last.end]] if last.end else [GAVE_UP, ERROR]
        if self.end not in ends or self.won != last.won:
            raise ValueError(
                f"step {len(self.actions)}: the record says end={self.end!r} and "
                f"won={self.won}, but the replay is {END_NAMES[last.end]}"
            )
        self.deal = last.deal
        return last, total


@contextlib.contextmanager
def _at_step(step: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"step {step}: {error}") from None


def scored_return(game: str, reward: str, total: float, steps: int) -> float:
    """The env takes the stake with the first step. Giving up sooner must not save it."""
    return round(total, 9) if steps else -find_game(game).stakes.get(reward, 0)


def read_episodes(path: PathLike) -> Iterator[Episode]:
    """The episodes of a file, each checked by replaying it."""
    for episode, _, _ in read_replayed(path):
        yield episode


def read_replayed(path: PathLike) -> Iterator[tuple[Episode, Position, float]]:
    """Each episode of a file, with its last position and the sum of its rewards."""
    found = False
    for number, line in content_lines(path, sys.maxsize):
        try:
            episode = Episode(**EpisodeRecord.read(json.loads(line)).fields())
            last, total = episode._check_by_replaying()
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise ValueError(
                f"{path}, line {number}: expected a file from benchmark --episodes, "
                f"in which each line is one game in JSON ({cause})"
            ) from None
        except ValueError as error:
            separator = ", " if str(error).startswith("step ") else ": "
            raise ValueError(f"{path}, line {number}{separator}{error}") from None
        found = True
        yield episode, last, total
    if not found:
        raise ValueError(f"{path}, line 1: the file holds no episode")


def write_episodes(path: PathLike, episodes: Iterable[Episode]) -> None:
    """Write JSON Lines, one game a line."""
    write_lines(path, (episode.to_json() for episode in episodes))
