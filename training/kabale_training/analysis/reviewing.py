"""The decisions of a game that were bad on what the player could see, and what each cost."""

import functools
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from kabale_agents.afterstates.move_values import MoveValuer
from kabale_agents.afterstates.search import DEFAULT_BUDGET
from kabale_agents.afterstates.td import in_measure
from kabale_agents.core.decisions import decisions, in_words, way_to
from kabale_env.episodes import Episode
from kabale_env.position import Position
from kabale_training.analysis.losses import kind_of_move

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
        span._asdict() | mistake | {"kind": kind_of_move(positions[span.step], mistake["action"])}
        for span in decisions(episode, positions)
        if (mistake := _mistake(positions[span[0]], episode.actions[span[0] : span.step + 1]))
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


def _mistake(position: Position, played: list[int]) -> dict[str, Any] | None:
    """A quick look picks the best other move, and a deeper one then measures the cost."""
    valuer, action = valuer_for(position), played[-1]
    least = _LEAST_COST[valuer.pays_by_card]
    if not (
        others := [
            move for move in valuer.offered(position) if move != action and way_to(position, move)
        ]
    ):
        return None
    values = valuer.values(position, _FIRST_LOOK, 0, [*others, action])
    better = max(others, key=values.__getitem__)
    if values[better] - values[action] < least / 2:
        return None
    values = valuer.values(position, DEFAULT_BUDGET, 1, [better, action])
    if (cost := values[better] - values[action]) < least:
        return None
    words, better_words = (
        next(in_words(position, way)) for way in (played, way_to(position, better))
    )
    figures = {"cost": cost, "value": values[action], "better_value": values[better]}
    return {
        "action": action,
        "better": better,
        "words": words,
        "better_words": better_words,
    } | figures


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
