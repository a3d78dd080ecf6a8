"""The facts of a result. Whatever follows from them is worked out where it is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ENDINGS, Episode
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import rules_in_words
from kabale_env.run_record import RunRecord
from kabale_env.support.schema import Schema
from kabale_training.results.analysis import AnalysisTotals
from kabale_training.results.intervals import Interval, bounded_mean, wilson_interval
from kabale_training.results.outcomes import OUTCOME, is_whole

DEAL_VERDICTS = ("winnable", "unwinnable", "unknown")
SAMPLES = 3  # wins, and losses, that a report shows for each agent


class Facts(Schema):
    model_config = ConfigDict(extra="ignore", arbitrary_types_allowed=True)


class Setting(Facts):
    """The rules and the deals: a `seed`, or else the name and hash of a list."""

    game: str
    options: dict[str, Any]
    task: str | None = None
    seed: int | Literal["validation"] | None = None
    deals: str | None = None
    deals_sha256: str | None = None
    games: Annotated[int, Field(ge=0)] = 0

    @property
    def is_for_money(self) -> bool:
        return self.options.get("reward") in find_game(self.game).stakes

    @property
    def return_range(self) -> Interval:
        game = find_game(self.game)
        reward = self.options.get("reward", "")
        stake = game.stakes.get(reward, 0)
        return -stake, game.reward_spans.get(reward, 1) - stake

    @property
    def rules_in_words(self) -> str:
        rules = rules_in_words(self.game, self.options)
        return f"{self.task} ({rules})" if self.task else rules

    @property
    def is_on_test_deals(self) -> bool:
        """Whether its deals begin as the tasks' do. There may be fewer of them, or more."""
        return self.seed == 0

    @property
    def deals_in_words(self) -> str:
        if self.seed == "validation":
            return "validation deals"
        return f"deals from {self.deals}" if self.seed is None else f"deals from seed {self.seed}"


class FailedGame(Facts):
    """A game that was lost because its agent raised, crashed or gave no answer."""

    game: int  # the number of its deal
    deal: str
    step: int
    error: str
    traceback: str = ""


class Totals(Facts):
    games: Annotated[int, Field(ge=1)]
    won: int
    win_rate: float
    win_rate_ci95: Interval
    mean_foundation: float
    mean_foundation_ci95: Interval
    mean_face_down: float
    mean_face_down_ci95: Interval
    mean_return: float | None = None
    mean_return_ci95: Interval | None = None
    endings: dict[str, int] | None = None

    @classmethod
    def of(cls, outcomes: Array, setting: Setting) -> Self:
        games = len(outcomes)
        won = int((outcomes["end"] == "won").sum())
        totals: dict[str, Any] = {"games": games, "won": won, "win_rate": won / games}
        totals["win_rate_ci95"] = wilson_interval(won, games)
        totals |= bounded_mean(outcomes["foundation"], (0, CARDS)).as_keys("mean_foundation")
        totals |= bounded_mean(outcomes["face_down"], (0, CARDS // 2)).as_keys("mean_face_down")
        if is_whole(outcomes):
            totals |= bounded_mean(outcomes["returns"], setting.return_range).as_keys("mean_return")
            totals["endings"] = {end: int((outcomes["end"] == end).sum()) for end in ENDINGS}
        return cls(**totals)


class Entry(Facts):
    """One agent's result."""

    agent: str
    totals: Totals
    outcomes: Array = Field(default_factory=lambda: np.empty(0, OUTCOME))  # early files have none
    luck: Array = Field(default_factory=lambda: np.empty(0))  # of each game, if it was measured
    task: str | None = None  # that it was scored under
    uses: list[str] = Field(default_factory=list)
    knows: Literal["seen", "all"] = "seen"
    seconds_per_game: float | None = None
    simulated_steps: Annotated[float, Field(ge=0)] = 0.0  # the mean for a game
    stopped: int | None = None  # games given up because the adapter had no useful move to offer
    errors: int = 0
    failures: list[FailedGame] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    digest: str = ""
    training: RunRecord | None = None
    marks: list[str] = Field(default_factory=list)  # of its episodes
    settings: dict[str, Any] = Field(default_factory=dict)  # of a language model
    usage: dict[str, int] = Field(default_factory=dict)
    analysis: AnalysisTotals | None = None
    shipped: bool = False
    replayed: bool = False

    @property
    def training_steps(self) -> int:
        """0 where they are not known."""
        return (self.training.steps or 0) if self.training else 0

    def on_first_deals(self, setting: Setting) -> Self:
        """As if only `setting.games` had been played. Without outcomes it stays whole."""
        if len(self.outcomes) <= setting.games or not is_whole(self.outcomes):
            return self.model_copy()
        outcomes = self.outcomes[: setting.games]
        is_analysis_within = self.analysis and self.analysis.games <= setting.games
        changes = {
            "outcomes": outcomes,
            "luck": self.luck[: setting.games],
            "totals": Totals.of(outcomes, setting),
            "errors": int((outcomes["end"] == "error").sum()),
            "failures": [failure for failure in self.failures if failure.game < setting.games],
            "analysis": self.analysis if is_analysis_within else None,
            # These were summed over all its games, and cannot be cut.
            "usage": {},
            "stopped": None,
        }
        return self.model_copy(update=changes)


@dataclass
class Scores:
    """Several agents' results on the same rules and deals."""

    setting: Setting
    entries: dict[str, Entry] = field(default_factory=dict)  # by their `agent`
    groups: dict[str, list[str]] = field(default_factory=dict)  # the labels of each one's runs
    unscored: dict[str, list[RunRecord]] = field(default_factory=dict)  # by run or group
    verdicts: list[str] = field(default_factory=list)  # the solver's, for each deal
    samples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # games for the report
    episodes: dict[str, Sequence[Episode]] = field(default_factory=dict)  # that were replayed
    baseline: str | None = None

    def choose_baseline(self, label: str | None) -> None:
        known = [*self.groups, *self.entries]
        if label and label not in known:
            raise ValueError(f"--baseline {label} is none of {', '.join(known)}")
        self.baseline = label


def checked_group(label: str, members: list[str], groups: dict[str, list[str]]) -> list[str]:
    """A member that is one of `groups` stands for its runs."""
    named = [run for member in members for run in groups.get(member, [member])]
    runs = list(dict.fromkeys(named))
    if len(runs) < 2:
        raise ValueError(
            f"the group {label} needs two or more agents, but its pattern matches {len(runs)}"
        )
    return runs
