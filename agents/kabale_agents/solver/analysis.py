"""Finding the move that lost a game, with every card known."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from kabale_agents.core.decisions import decisions, in_words
from kabale_agents.solver import solve
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.episodes import Episode
from kabale_env.position import Position

_MOST_UNKNOWN = 6  # undecided positions to try before giving up


@dataclass(frozen=True)
class Analysis:
    verdict: Literal["won", "unwinnable deal", "lost by a move", "still winnable", "unknown"]
    words: str
    decided_at: int | None = None  # the index in the actions of the last winnable position
    step: int | None = None  # that of the move that lost, or after which play stopped
    action: int | None = None  # that move
    better: int | None = None  # a direct move that keeps the game alive
    played_words: str | None = None
    better_words: str | None = None


class _Bounds(NamedTuple):
    alive: int  # the last step that is known to be winnable
    lost: int  # the first that is known to be lost
    line: tuple[int, ...]  # that wins from `alive`


def analyse(episode: Episode, seconds: float) -> Analysis:
    """A lost position stays lost, so bisection finds the first one. `seconds` is per position."""
    if episode.won:
        return Analysis("won", "The game was won.")
    positions = list(episode.replay())
    # A change of rules can bring a lost game back, so only play since the last one counts.
    start = max((change["step"] for change in episode.changes), default=0)
    last = len(positions) - 1
    ends = {start, last}
    for span in decisions(episode, positions):
        ends |= {span.decided_at, span.step + 1}
    points = sorted(point for point in ends if point >= start)
    alive, lost, line = _bisect(positions, points, seconds)

    if lost == start:
        since = f"the change of rules at step {start}" if start else "the start"
        return Analysis("unwinnable deal", f"The deal was lost from {since}: no play wins it.")
    if any(alive < step < lost for step in points):
        words = "The solver could not tell where the game was lost."
        if alive >= start:
            words += f" It could still be won after step {alive}."
        if lost <= last:
            words += f" It was lost by step {lost} at the latest."
        return Analysis("unknown", words)

    position = positions[alive]
    turn = position.game.turn
    better = next(action for action in line if action != turn or position.options.passes)
    advice = next(in_words(position, line))
    if alive == last:
        return Analysis(
            "still winnable",
            f"The game could still be won when it ended. Next: {advice}.",
            decided_at=last,
            step=last,
            better=better,
            better_words=advice,
        )
    played = next(in_words(position, episode.actions[alive:lost]))
    return Analysis(
        "lost by a move",
        f"Step {lost} ({played}) made the game unwinnable. "
        f"This would have kept the game alive: {advice}.",
        decided_at=alive,
        step=lost - 1,
        action=episode.actions[lost - 1],
        better=better,
        played_words=played,
        better_words=advice,
    )


def _bisect(positions: list[Position], points: list[int], seconds: float) -> _Bounds:
    """Among the steps `points`. The first is tried first, since many deals cannot be won at all."""
    bounds = _Bounds(alive=points[0] - 1, lost=points[-1] + 1, line=())
    undecided: set[int] = set()
    while len(undecided) < _MOST_UNKNOWN:
        between = (step for step in points if bounds.alive < step < bounds.lost)
        steps = [step for step in between if step not in undecided]
        if not steps:
            break
        step = points[0] if points[0] in steps else steps[len(steps) // 2]
        solution = solve(_with_fresh_stall_count(positions[step]), seconds=seconds)
        if solution.verdict == "winnable":
            bounds = bounds._replace(alive=step, line=solution.actions)
        elif solution.verdict == "unwinnable":
            bounds = bounds._replace(lost=step)
        else:
            undecided.add(step)
    return bounds


def _with_fresh_stall_count(position: Position) -> Position:
    """The question is about the cards, not about the steps left before a stall."""
    position.states["stall"] = 0
    position.change_options(stall_limit=BYTE_MAX, prune=False)
    return position
