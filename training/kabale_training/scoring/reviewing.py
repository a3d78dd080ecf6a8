"""The decisions of a game that were bad on what the player could see, and what each cost."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from kabale_agents.search.agent import DEFAULT_BUDGET
from kabale_agents.search.values import MoveValuer, look_is_needed
from kabale_agents.td.agent import in_measure
from kabale_env.episodes import Episode
from kabale_env.position import Position
from kabale_training.scoring.losses import kind_of_move

STOPPING = "stopping too soon"
_LEAST_COST = {False: 0.05, True: 4.0}  # of a mistake: as a chance of winning, or in money
_FIRST_LOOK = DEFAULT_BUDGET // 16


@functools.cache
def _valuer(game: str, options: str) -> MoveValuer:
    return MoveValuer(game, json.loads(options))


def valuer_for(position: Position) -> MoveValuer:
    return _valuer(position.game.name, json.dumps(position.options.as_dict()))


def review_of(episode: Episode) -> dict[str, Any]:
    """A perfect result, less `given_away` and less `luck`, is the game's `result`."""
    positions = list(episode.replay())
    mistakes: list[dict[str, Any]] = [
        mistake | {"step": step, "kind": kind_of_move(positions[step], episode.actions[step])}
        for step, position in decisions(episode, positions)
        if (mistake := _mistake(position, episode.actions[step]))
    ]
    end, valuer = positions[-1], valuer_for(positions[-1])
    result = in_measure(end.game, end.options, valuer.result_of(end))
    stopping = 0.0 if end.won else _cost_of_stopping(end, result)
    given_away = stopping + sum(mistake["cost"] for mistake in mistakes)
    return {
        "measure": "money" if valuer.pays_by_card else "wins",
        "mistakes": sorted(mistakes, key=lambda mistake: -mistake["cost"]),
        "stopping_cost": stopping,
        "given_away": given_away,
        "luck": in_measure(end.game, end.options, 1.0) - given_away - result,
        "result": result,
    }


def _cost_of_stopping(end: Position, result: float) -> float:
    valuer = valuer_for(end)
    end.states["stall"] = 0
    end.change_options()  # a stalled game could have gone on
    cost = max(valuer.values(end, DEFAULT_BUDGET, 1).values(), default=result) - result
    return cost if cost >= _LEAST_COST[valuer.pays_by_card] else 0.0


def decisions(episode: Episode, positions: Sequence[Position]) -> Iterator[tuple[int, Position]]:
    """Each chosen move's step, and the position in which it was chosen.

    With no pass limit, turning is only the way to a card. So that position is the first since the
    last move in which the whole hand was known, if there is one.
    """
    since, is_blind = 0, [look_is_needed(position) for position in positions]
    for step, (action, position) in enumerate(zip(episode.actions, positions, strict=False)):
        if is_blind[since] or is_blind[step] or position.options != positions[since].options:
            since = step
        if not position.mask[action] or (
            action == position.game.turn and not position.options.passes
        ):
            continue
        yield step, positions[since]
        since = step + 1


def _mistake(position: Position, action: int) -> dict[str, Any] | None:
    """A quick look picks the best other move, and a deeper one then measures the cost."""
    valuer = valuer_for(position)
    least = _LEAST_COST[valuer.pays_by_card]
    if not (others := [move for move in valuer.offered(position) if move != action]):
        return None
    values = valuer.values(position, _FIRST_LOOK, 0, [*others, action])
    better = max(others, key=values.__getitem__)
    if values[better] - values[action] < least / 2:
        return None
    values = valuer.values(position, DEFAULT_BUDGET, 1, [better, action])
    if (cost := values[better] - values[action]) < least:
        return None
    view = valuer.view(position, prune=False)
    words = {"words": view.describe(action), "better_words": view.describe(better)}
    return {"action": action, "better": better, "cost": cost, **words}


def totals_of_reviews(reviews: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Means for a game."""
    kinds = defaultdict[str, float](float)
    for review in reviews:
        kinds[STOPPING] += review["stopping_cost"] / len(reviews)
        for mistake in review["mistakes"]:
            kinds[mistake["kind"]] += mistake["cost"] / len(reviews)
    means = {
        name: sum(review[name] for review in reviews) / len(reviews)
        for name in ("given_away", "luck", "result")
    }
    means["mistakes"] = sum(len(review["mistakes"]) for review in reviews) / len(reviews)
    by_kind = {
        kind: kinds[kind] for kind in sorted(kinds, key=kinds.__getitem__)[::-1] if kinds[kind]
    }
    return {"measure": reviews[0]["measure"], **means, "given_away_by_kind": by_kind}
