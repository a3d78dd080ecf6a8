"""Finding the move that lost a game, with every card known."""

from dataclasses import dataclass
from typing import Literal

from kabale_agents.core.decisions import decisions, in_words
from kabale_agents.solver import Solution, solve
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


def analyse(episode: Episode, seconds: float) -> Analysis:
    """A lost position stays lost, so bisection finds the first one. `seconds` is per position."""
    if episode.won:
        return Analysis("won", "The game was won.")
    positions = list(episode.replay())
    # A change of rules can bring a lost game back, so only play since the last one counts.
    start, last = max((change["step"] for change in episode.changes), default=0), len(positions) - 1
    ends = {n for span in decisions(episode, positions) for n in (span.decided_at, span.step + 1)}
    points = sorted(point for point in ends | {start, last} if point >= start)
    alive, lost, line = start - 1, last + 1, Solution("unknown", (), 0)
    undecided: set[int] = set()
    while steps := [step for step in points if alive < step < lost and step not in undecided]:
        step = start if start in steps else steps[len(steps) // 2]
        solution = solve(_with_fresh_stall_count(positions[step]), seconds=seconds)
        if solution.verdict == "winnable":
            alive, line = step, solution
        elif solution.verdict == "unwinnable":
            lost = step
        elif len(undecided := undecided | {step}) == _MOST_UNKNOWN:
            break

    if lost == start:
        since = f"the change of rules at step {start}" if start else "the start"
        return Analysis("unwinnable deal", f"The deal was lost from {since}: no play wins it.")
    if any(alive < step < lost for step in points):
        known = f" It could still be won after step {alive}." if alive >= start else ""
        known += f" It was lost after step {lost}." if lost <= last else ""
        return Analysis("unknown", f"The solver could not tell where the game was lost.{known}")
    position, turn = positions[alive], positions[alive].game.turn
    better = next(action for action in line.actions if action != turn or position.options.passes)
    advice = next(in_words(position, line.actions))
    if alive == last:
        words = f"The game could still be won when it ended. Next: {advice}."
        return Analysis("still winnable", words, last, last, None, better, None, advice)
    played = next(in_words(position, episode.actions[alive:lost]))
    words = f"Step {lost} lost the game: {played}. This kept it alive: {advice}."
    action = episode.actions[lost - 1]
    return Analysis("lost by a move", words, alive, lost - 1, action, better, played, advice)


def _with_fresh_stall_count(position: Position) -> Position:
    """The question is about the cards, not about the steps left before a stall."""
    position.states["stall"] = 0
    position.change_options(stall_limit=BYTE_MAX, prune=False)
    return position
