"""Bad cards or bad play: a game's luck, and the decisions that were bad on what could be seen."""

import functools
from collections.abc import Sequence

import numpy as np

from kabale_agents.afterstates.luck import LuckMeter
from kabale_agents.afterstates.move_values import MoveValuer
from kabale_agents.afterstates.search import DEFAULT_BUDGET
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.decisions import Decision, decisions, in_words, recorded_views, way_to
from kabale_env.episodes import Episode
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.simulation import uncounted
from kabale_training.analysis.losses import kind_of, move_of
from kabale_training.analysis.summary import MEASURES, with_summary
from kabale_training.results.analysis import STOPPING, Measure, Mistake, Moment, Review

_FIRST_LOOK = DEFAULT_BUDGET // 16
_DEALS_FOR_AVERAGE = 2000  # enough for the value of an average deal to within a point or so


def review_of(episode: Episode) -> Review:
    with uncounted():
        return _Reviewer(episode).review()


@functools.cache
def _average_start(game: str, options: Options) -> float:
    return LuckMeter(game, options).average_start(_DEALS_FOR_AVERAGE, np.random.default_rng(0))


class _Reviewer:
    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._positions = list(episode.replay())
        self._views = recorded_views(episode)
        first = self._positions[0]
        self._game = first.game
        self._measure: Measure = "money" if first.options.reward in first.game.stakes else "wins"
        self._unit = MEASURES[self._measure]
        rules = {position.options for position in self._positions}  # a person may change them
        self._meters = {options: LuckMeter(first.game.name, options) for options in rules}
        self._valuers = {
            options: MoveValuer(first.game.name, options.as_dict()) for options in rules
        }

    def review(self) -> Review:
        first = self._positions[0]
        end = self._positions[-1]
        made = list(decisions(self._episode, self._positions))
        timeline = [self._moment(decision.step) for decision in made]
        mistakes = list(filter(None, map(self._mistake_in, made)))
        result = in_measure(self._game, end.options, self._valuers[end.options].result_of(end))
        stopping = None if end.won else self._mistake_in_stopping(result)
        stopping_cost = stopping.cost if stopping else 0.0
        start = self._meters[first.options].value(first)
        card_luck = sum(moment.luck for moment in timeline)
        given_away = stopping_cost + sum(mistake.cost for mistake in mistakes)
        review = Review(
            measure=self._measure,
            average_start=_average_start(self._game.name, first.options),
            start=start,
            card_luck=card_luck,
            given_away=given_away,
            unexplained=result - (start + card_luck - given_away),
            result=result,
            mistakes=sorted(mistakes, key=lambda mistake: -mistake.cost),
            stopping=stopping,
            stopping_cost=stopping_cost,
            timeline=timeline,
        )
        return with_summary(review)

    def _moment(self, step: int) -> Moment:
        before, after = self._positions[step : step + 2]
        luck = self._meters[before.options].card_luck(before, self._episode.actions[step])
        return Moment(step=step, value=self._meters[after.options].value(after), luck=luck)

    def _offered(self, position: Position, decided_at: int) -> list[int]:
        """The moves worth valuing, among those that the agent could have chosen."""
        moves = self._valuers[position.options].offered(position)
        if self._views is not None:
            view = self._views.get(decided_at)  # there is none where the adapter acted by itself
            moves = [move for move in moves if view and view.mask[move]]
        return [move for move in moves if way_to(position, move)]

    def _mistake_in(self, decision: Decision) -> Mistake | None:
        """A quick look picks the best other move, and a deeper one then measures the cost."""
        position = self._positions[decision.decided_at]
        valuer = self._valuers[position.options]
        action = self._episode.actions[decision.step]
        others = [move for move in self._offered(position, decision.decided_at) if move != action]
        if not others:
            return None
        values = valuer.values(position, _FIRST_LOOK, 0, [*others, action])
        better = max(others, key=values.__getitem__)
        if values[better] - values[action] < self._unit.least_cost / 2:
            return None
        values = valuer.values(position, DEFAULT_BUDGET, 1, [better, action])
        played = self._episode.actions[decision.decided_at : decision.step + 1]
        return self._mistake(position, decision, played, values[action], better, values[better])

    def _mistake_in_stopping(self, result: float) -> Mistake | None:
        last = len(self._episode.actions)
        end = self._positions[last].copy()
        end.states["stall"] = 0
        end.change_options()  # a stalled game could have gone on
        if not (moves := self._offered(end, last)):
            return None
        values = self._valuers[end.options].values(end, DEFAULT_BUDGET, 1, moves)
        better = max(values, key=values.__getitem__)
        return self._mistake(end, Decision(last, last), [], result, better, values[better])

    def _mistake(
        self,
        position: Position,
        decision: Decision,
        played: Sequence[int],
        value: float,
        better: int,
        better_value: float,
    ) -> Mistake | None:
        """None if it cost too little. `played` is empty for stopping."""
        if better_value - value < self._unit.least_cost:
            return None
        # Finer digits are noise, and whole figures add up for a reader.
        value = self._unit.rounded(value)
        better_value = self._unit.rounded(better_value)
        way = way_to(position, better)
        return Mistake(
            decided_at=decision.decided_at,
            step=decision.step,
            action=played[-1] if played else None,
            better=better,
            words=next(in_words(position, played), "stop playing"),
            better_words=next(in_words(position, way)),
            kind=_kind_with_effect(position, played) if played else STOPPING,
            better_kind=_kind_with_effect(position, way),
            value=value,
            better_value=better_value,
            cost=self._unit.rounded(better_value - value),
        )


def _kind_with_effect(position: Position, way: Sequence[int]) -> str:
    """Of the move at the end of `way`. A habit shows best in what its moves bring about."""
    position = position.copy()
    for turn in way[:-1]:
        position.states["stall"] = 0
        position.step(turn)
    move = move_of(position, way[-1])
    if move.turns_up:
        return f"{kind_of(move)}, turning a card up"
    if move.empties_pile:
        return f"{kind_of(move)}, emptying a pile"
    return kind_of(move)
