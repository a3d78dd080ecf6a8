"""Finding the move that lost a game, with every card known."""

from dataclasses import dataclass
from typing import Literal

from kabale_agents.core.words import in_words
from kabale_agents.solver import Solution, solve
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.episodes import Episode
from kabale_env.position import Position

_MOST_UNKNOWN = 6  # undecided positions to try before giving up


@dataclass(frozen=True)
class Analysis:
    verdict: Literal["won", "unwinnable deal", "lost by a move", "still winnable", "unknown"]
    words: str
    step: int | None = None  # the index of the action that lost, or after which play stopped
    better: int | None = None  # an action that keeps the game alive there
    saving_card: int | None = None  # the card that it moves, or turns the hand for


def analyse(episode: Episode, seconds: float) -> Analysis:
    """A lost position stays lost, so bisection finds the first one. `seconds` is per position."""
    if episode.won:
        return Analysis("won", "The game was won.")
    positions = [_with_fresh_stall_count(position) for position in episode.replay()]
    # A change of rules can bring a lost game back, so only play since the last one counts.
    start, last = max((change["step"] for change in episode.changes), default=0), len(positions) - 1
    alive, lost, line = start - 1, last + 1, Solution("unknown", (), 0)
    undecided: set[int] = set()
    while len(undecided) < _MOST_UNKNOWN:
        steps = [step for step in range(alive + 1, lost) if step not in undecided]
        if not steps:
            break
        step = start if start in steps else steps[len(steps) // 2]
        solution = solve(positions[step], seconds=seconds)
        if solution.verdict == "winnable":
            alive, line = step, solution
        elif solution.verdict == "unwinnable":
            lost = step
        else:
            undecided.add(step)

    if lost == start:
        since = f"the change of rules at step {start}" if start else "the start"
        return Analysis("unwinnable deal", f"The deal was lost from {since}: no play wins it.")
    if lost != alive + 1:
        known = f" It could still be won after step {alive}." if alive >= start else ""
        known += f" It was lost after step {lost}." if lost <= last else ""
        return Analysis("unknown", f"The solver could not tell where the game was lost.{known}")
    advice = next(in_words(positions[alive], line.actions))
    game = positions[alive].game
    card = next(action for action in line.actions if action != game.turn) // game.targets
    if alive == last:
        words = f"The game could still be won when it ended. Next: {advice}."
        return Analysis("still winnable", words, alive, line.actions[0], card)
    blunder = positions[alive].describe(episode.actions[alive])
    words = f"Step {lost} lost the game: {blunder}. This kept it alive: {advice}."
    return Analysis("lost by a move", words, alive, line.actions[0], card)


def _with_fresh_stall_count(position: Position) -> Position:
    """The question is about the cards, not about the steps left before a stall."""
    position.states["stall"] = 0
    position.change_options(stall_limit=BYTE_MAX, prune=False)
    return position
