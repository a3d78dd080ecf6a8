"""Episodes: finished games as JSON Lines, which replay exactly."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from kabale_env.deals.lines import content_lines
from kabale_env.games import action_name, find_game
from kabale_env.notes import NO_MOVE_LEFT, NO_PROGRESS, UNUSABLE_REPLIES
from kabale_env.options import rules_in_words
from kabale_env.page import in_frame, page_of
from kabale_env.page.data import game_data
from kabale_env.position import END_NAMES, Position
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, write_lines

FORMAT = 1
GAVE_UP, ERROR = "gave up", "error"
ENDINGS = (*END_NAMES[1:], GAVE_UP, ERROR)
HAS_ILLEGAL = "illegal"  # the mark of an episode that holds masked actions, which were ignored
HUMAN = "human"  # the agent of a game that was played in the terminal

_WHY_IT_STOPPED = {
    NO_MOVE_LEFT: "stopped, since each move left is pruned or repeats a position",
    NO_PROGRESS: "stopped for making no progress",
    UNUSABLE_REPLIES: "stopped after unusable replies",
}
_FIELD_TYPES = {
    "env": str,
    "options": dict,
    "deal": str,
    "agent": str,
    "actions": list,
    "won": bool,
    "end": str,
    "knows": str,
}
_OPTIONAL_LISTS = ("notes", "changes", "marks")
_OPTIONAL_TEXTS = ("error", "reason", "task")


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
        return cls(
            position.game.env_id, position.options.as_dict(), position.deal, agent, knows=knows
        )

    @property
    def outcome(self) -> str:
        # The end, in words for a reader. A person can save a game in mid-play; an agent cannot.
        if self.end == GAVE_UP and self.reason:
            return _WHY_IT_STOPPED.get(self.reason, self.reason[:40])
        return "unfinished" if (self.end, self.agent) == (GAVE_UP, HUMAN) else self.end

    def finish(self, end: int) -> None:
        """Record the env's `end` value."""
        self.end = end_name(end)
        self.won = self.end == "won"

    def mark(self, mark: str) -> None:
        if mark not in self.marks:
            self.marks.append(mark)

    def replay(self) -> Iterator[Position]:
        """The position before each action, and after the last. Each is a copy of its own."""
        return (position.copy() for position in self._playing())

    def _playing(self) -> Iterator[Position]:
        position = Position(self.env, self.deal, **self.options)
        for step in range(len(self.actions) + 1):
            try:
                for change in self.changes:
                    if change["step"] == step:
                        position.change_options(**change["options"])
                if step < len(self.actions):
                    self._check_action(position, self.actions[step])
            except ValueError as error:
                raise ValueError(f"step {step}: {error}") from None
            yield position
            if step < len(self.actions):
                position.step(self.actions[step])

    def last_position(self) -> Position:
        """The position in which the game ended."""
        *_, position = self._playing()
        return position

    def _check_action(self, position: Position, action: Any) -> None:
        name = action_name(self.env, action)
        if position.end:
            raise ValueError(f"the game is over ({END_NAMES[position.end]}), but actions go on")
        if not position.mask[action] and HAS_ILLEGAL not in self.marks:
            raise ValueError(f"action {action} ({name}) is illegal here")

    def to_json(self) -> str:
        fields = {name: getattr(self, name) for name in _FIELD_TYPES}
        extras = {name: getattr(self, name) for name in _OPTIONAL_LISTS if any(getattr(self, name))}
        others = (*_OPTIONAL_TEXTS, "adapter")
        extras |= {name: getattr(self, name) for name in others if getattr(self, name)}
        return json.dumps({"format": FORMAT, **fields, **extras})

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """An episode from parsed JSON, checked by replaying it."""
        if not isinstance(record, dict) or "format" not in record:
            raise ValueError("this is no episode: expected a JSON object with a format number")
        if record["format"] != FORMAT:
            raise ValueError(f"episode format {record['format']!r}; this kabale reads {FORMAT}")
        for name, kind in _FIELD_TYPES.items():
            if not isinstance(record.get(name), kind):
                raise ValueError(f"{name!r} is missing or not a {kind.__name__}")
        episode = cls(**{name: record[name] for name in _FIELD_TYPES})
        episode.env = find_game(episode.env).env_id
        episode._read_extras(record)
        last = episode.last_position()
        ends = [END_NAMES[last.end]] if last.end else [GAVE_UP, ERROR]
        if episode.end not in ends or episode.won != last.won:
            raise ValueError(
                f"step {len(episode.actions)}: the record says end={episode.end!r} and "
                f"won={episode.won}, but the replay is {END_NAMES[last.end]}"
            )
        episode.deal = last.deal
        return episode

    def _read_extras(self, record: dict[str, Any]) -> None:
        notes, changes, marks = (record.get(name) or [] for name in _OPTIONAL_LISTS)
        if isinstance(notes, dict):
            notes = [notes.get(str(step)) for step in range(len(self.actions))]
        for name, values in zip(_OPTIONAL_LISTS, (notes, changes, marks), strict=True):
            if not isinstance(values, list):
                raise ValueError(f"{name!r} is not a list")
        for change in changes:
            if not isinstance(change, dict) or not isinstance(change.get("options"), dict):
                raise ValueError("each of 'changes' needs a 'step' and 'options'")
            whole_number("the step of a change", change.get("step"), 0, len(self.actions))
        for options in (self.options, *(change["options"] for change in changes)):
            if clash := {"self", "game", "deal"} & set(options):
                raise ValueError(f"unknown option {clash.pop()!r}")
        self.notes = [note if isinstance(note, dict) else None for note in notes]
        self.error, self.reason, self.task = (
            str(record.get(name) or "") for name in _OPTIONAL_TEXTS
        )
        if isinstance(adapter := record.get("adapter"), dict):
            self.adapter = {key: bool(adapter.get(key)) for key in ("prune", "rewinds", "may_stop")}
        self.changes, self.marks = changes, [str(mark) for mark in marks]


def scored_return(game: str, reward: str, total: float, steps: int) -> float:
    """The env takes the stake with the first step. Giving up sooner must not save it."""
    return round(total, 9) if steps else -find_game(game).stakes.get(reward, 0)


def read_episodes(path: PathLike) -> Iterator[Episode]:
    """The episodes of a file, each checked by replaying it."""
    found = False
    for number, line in content_lines(path, sys.maxsize):
        try:
            yield Episode.from_record(json.loads(line))
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise ValueError(f"{path}, line {number}: not one whole JSON object: {cause}") from None
        except ValueError as error:
            separator = ", " if str(error).startswith("step ") else ": "
            raise ValueError(f"{path}, line {number}{separator}{error}") from None
        found = True
    if not found:
        raise ValueError(f"{path}, line 1: the file holds no episode")


def write_episodes(path: PathLike, episodes: Iterable[Episode]) -> None:
    """Write JSON Lines, one game a line."""
    write_lines(path, (episode.to_json() for episode in episodes))
