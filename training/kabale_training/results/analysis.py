"""What the solver and the review found in a game, and their totals over an agent's games.

Values, costs and luck are in a review's `measure`: a chance of winning from 0 to 1, or money.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from kabale_env.support.schema import Schema
from kabale_training.results.intervals import Interval, bounded_mean

Verdict = Literal["won", "unwinnable deal", "lost by a move", "still winnable", "unknown"]
Measure = Literal["wins", "money"]
Cause = Literal["deal", "cards", "play"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_STAGES = {"1-5": 5, "6-10": 10, "11-20": 20, "21+": float("inf")}  # each one's last card move
STOPPING = "stopping too soon"  # the kind of a mistake that is no move


class Mistake(Schema):
    """A decision that was bad on what the player could see."""

    decided_at: int  # the index in the actions at which the turns towards the move began
    step: int  # that of the move itself
    action: int | None  # None if the mistake was to stop
    better: int
    words: str
    better_words: str
    kind: str
    better_kind: str
    value: float
    better_value: float
    cost: float


class Moment(Schema):
    """One decision of a game's timeline."""

    step: int  # the index of its move in the actions
    value: float  # of the position after the move, once any new card has shown
    luck: float  # of that card; 0 if none showed


class Review(Schema):
    """A game's result is `start + card_luck - given_away + unexplained`."""

    measure: Measure
    summary: str = ""  # one sentence: what decided the game
    lost_to: list[Cause] = Field(default_factory=list)  # none if it was won, or if it is unclear
    average_start: float  # the value of an average deal under the same rules
    start: float
    card_luck: float
    given_away: float
    unexplained: float
    result: float
    mistakes: list[Mistake]  # among the moves, the costliest first
    stopping: Mistake | None  # if play stopped too soon
    stopping_cost: float
    timeline: list[Moment]

    @property
    def mistakes_with_stopping(self) -> list[Mistake]:
        return [*self.mistakes, self.stopping] if self.stopping else self.mistakes


class GameAnalysis(Schema):
    """The solver's verdict on one game, with every card known, and the review if there is one."""

    agent: str
    end: str
    rules: str = ""
    verdict: Verdict
    words: str

    # Of a game that was lost by a move, or was still winnable at its end.
    decided_at: int | None = None  # the index in the actions of the last winnable position
    step: int | None = None  # that of the move that lost, or after which play stopped
    better: int | None = None  # a direct move that keeps the game alive
    better_words: str | None = None

    # Of a losing move.
    action: int | None = None
    played_words: str | None = None
    kind: str | None = None
    moves: int | None = None  # its number among the moves of cards

    review: Review | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        """Reads old journals too. Up to 0.3 they had `saving_card`, and no `decided_at`."""
        if not isinstance(stored, Mapping):
            return stored
        record = dict(stored)
        record.pop("saving_card", None)
        record.setdefault("decided_at", record.get("step"))
        return record

    def as_dict(self) -> dict[str, Any]:
        """As `analyse` and the page give it: what is set, with the review's keys beside it."""
        record = self.model_dump(exclude={"review"}, exclude_none=True)
        if self.review:
            record |= self.review.model_dump()
        return record


class AnalysisTotals(Schema):
    """The solver's verdicts on one agent's games."""

    games: int
    verdicts: dict[str, int]
    losing_moves_by_kind: dict[str, int]
    losing_moves_by_number: dict[str, int]
    median_losing_move: int | float | None
    still_winnable_by_end: dict[str, int]

    @classmethod
    def of(cls, games: Sequence[GameAnalysis]) -> Self:
        verdicts = Counter(game.verdict for game in games)
        kinds = Counter(game.kind for game in games if game.kind)
        numbers = [game.moves for game in games if game.moves]
        stages = Counter(map(_stage_of, numbers))
        ends = Counter(game.end for game in games if game.verdict == "still winnable")
        return cls(
            games=len(games),
            verdicts={verdict: verdicts[verdict] for verdict in VERDICTS},
            losing_moves_by_kind=dict(kinds.most_common()),
            losing_moves_by_number={stage: stages[stage] for stage in _STAGES},
            median_losing_move=statistics.median(numbers) if numbers else None,
            still_winnable_by_end=dict(ends.most_common()),
        )


def _stage_of(card_move: int) -> str:
    return next(stage for stage, last in _STAGES.items() if card_move <= last)


class Habit(Schema):
    """An agent's mistakes in which it played one kind of move, and another kind was better."""

    kind: str
    better_kind: str
    mistakes: int
    cost: float  # the mean for a game, over all the agent's games
    cost_ci95: Interval | None
    worst_game: int  # its index among all the episodes
    worst: Mistake


class ReviewTotals(Schema):
    """The means for a game, over one agent's reviews."""

    measure: Measure
    start: float
    card_luck: float
    given_away: float
    unexplained: float
    result: float
    mistakes: float
    given_away_by_kind: dict[str, float]
    habits: list[Habit]  # the costliest first

    @classmethod
    def of(cls, by_game: Mapping[int, Review]) -> Self:
        """`by_game` is keyed by each game's index among all the episodes."""
        reviews = list(by_game.values())
        habits = _habits_in(by_game)
        by_kind = defaultdict[str, float](float)
        for habit in habits:
            by_kind[habit.kind] += habit.cost
        return cls(
            measure=reviews[0].measure,
            start=statistics.fmean(review.start for review in reviews),
            card_luck=statistics.fmean(review.card_luck for review in reviews),
            given_away=statistics.fmean(review.given_away for review in reviews),
            unexplained=statistics.fmean(review.unexplained for review in reviews),
            result=statistics.fmean(review.result for review in reviews),
            mistakes=sum(habit.mistakes for habit in habits) / len(reviews),
            given_away_by_kind=dict(sorted(by_kind.items(), key=lambda pair: -pair[1])),
            habits=habits,
        )


def _habits_in(by_game: Mapping[int, Review]) -> list[Habit]:
    groups = defaultdict[tuple[str, str], list[tuple[int, Mistake]]](list)
    for game, review in by_game.items():
        for mistake in review.mistakes_with_stopping:
            groups[mistake.kind, mistake.better_kind].append((game, mistake))
    habits = []
    for (kind, better_kind), cases in groups.items():
        costs = dict.fromkeys(by_game, 0.0)
        for game, mistake in cases:
            costs[game] += mistake.cost
        cost = bounded_mean(np.array(list(costs.values())), (0, max(costs.values())))
        worst_game, worst = max(cases, key=lambda case: case[1].cost)
        habit = Habit(
            kind=kind,
            better_kind=better_kind,
            mistakes=len(cases),
            cost=cost.mean,
            cost_ci95=cost.interval,
            worst_game=worst_game,
            worst=worst,
        )
        habits.append(habit)
    return sorted(habits, key=lambda habit: -habit.cost)
