"""Why games were lost: one record for each, and their totals."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice
from typing import Any

from kabale_agents.solver.analysis import analyse
from kabale_env.episodes import Episode
from kabale_env.games import find_game
from kabale_env.moves import legal_moves
from kabale_env.options import rules_in_words
from kabale_env.position import Position

VERDICTS = ("won", "unwinnable deal", "lost by a move", "still winnable", "unknown")
_STAGES = {"1-5": 5, "6-10": 10, "11-20": 20, "21+": float("inf")}  # in card moves


def loss_of(episode: Episode, seconds: float) -> dict[str, Any]:
    """A losing move also gets its `kind`, and `moves`: its number among the moves of cards."""
    analysis = analyse(episode, seconds)
    loss = {"agent": episode.agent, "end": episode.end}
    loss["rules"] = rules_in_words(find_game(episode.env).name, episode.options)
    loss |= {name: value for name, value in asdict(analysis).items() if value is not None}
    if analysis.verdict != "lost by a move" or analysis.step is None:
        return loss
    position = next(islice(episode.replay(), analysis.step, None))
    before, kind = (
        episode.actions[: analysis.step],
        kind_of_move(position, episode.actions[analysis.step]),
    )
    return loss | {"kind": kind, "moves": 1 + len(before) - before.count(position.game.turn)}


def kind_of_move(position: Position, action: int) -> str:
    moves = legal_moves(position.game.name, position.observation, position.mask)
    move = next(move for move in moves if move.action == action)
    source = "hand" if move.source == "waste" else move.source
    return f"{source} to {move.target}" if move.card else "turning the hand"


def totals_of(losses: Iterable[dict[str, Any]]) -> dict[str, Any]:
    verdicts, kinds, ends, moves = Counter[str](), Counter[str](), Counter[str](), []
    for loss in losses:
        verdicts[loss["verdict"]] += 1
        if loss["verdict"] == "lost by a move":
            kinds[loss["kind"]] += 1
            moves.append(loss["moves"])
        elif loss["verdict"] == "still winnable":
            ends[loss["end"]] += 1
    stages = Counter(next(name for name, last in _STAGES.items() if n <= last) for n in moves)
    return {
        "games": verdicts.total(),
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "losing_moves_by_kind": dict(kinds.most_common()),
        "losing_moves_by_number": {stage: stages[stage] for stage in _STAGES},
        "median_losing_move": statistics.median(moves) if moves else None,
        "still_winnable_by_end": dict(ends.most_common()),
    }
