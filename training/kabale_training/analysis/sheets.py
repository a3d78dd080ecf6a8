"""The tables of `analyse`: the review with each agent's habits, and then the solver's verdicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kabale_env.support.notices import printable
from kabale_training.reports.tables import Part, Sheet
from kabale_training.results.analysis import VERDICTS, AnalysisTotals, Habit, ReviewTotals

_LONGEST_HEADING = 24
_MOST_HABITS = 5  # that are printed for each agent
_VERDICTS_IN_WORDS = {
    "lost by a move": "lost by a move: winnable until then",
    "still winnable": "still winnable when it ended",
    "unknown": "unknown: the solver ran out of time",
}
ShowCommand = Callable[[Habit], str]  # gives the command that shows a habit's worst case


class AgentTotals(NamedTuple):
    """Of one agent's games under one set of rules."""

    agent: str
    rules: str
    solver: AnalysisTotals
    review: ReviewTotals | None


def parts_of(everyone: Sequence[AgentTotals], show_command: ShowCommand | None) -> Iterator[Part]:
    for rules in dict.fromkeys(totals.rules for totals in everyone):
        agents = [totals for totals in everyone if totals.rules == rules]
        names = [printable(totals.agent) for totals in agents]
        if max(map(len, names)) > _LONGEST_HEADING:
            yield from (f"agent {number}: {name}" for number, name in enumerate(names, 1))
            names = [f"agent {number}" for number in range(1, len(agents) + 1)]
        reviews = [totals.review for totals in agents if totals.review]
        if reviews:
            yield f"{rules}: bad cards or bad play, judged on what the agent could see"
            yield _review_sheet(names, reviews)
            yield ""
            for name, review in zip(names, reviews, strict=True):
                yield from _habit_parts(name, review, show_command)
                yield ""
        title = "in hindsight" if reviews else rules
        yield _solver_sheet(title, names, [totals.solver for totals in agents])
        yield ""
    yield "The solver sees every card, so a losing move may still have been a sensible choice."


def _amount(review: ReviewTotals, value: float, plus: str = "") -> str:
    """In dollars or in points. `plus` goes before a gain."""
    is_money = review.measure == "money"
    size = f"${abs(value):.2f}" if is_money else f"{100 * abs(value):.1f}"
    if not size.strip("$0."):
        return size
    return f"−{size}" if value < 0 else plus + size


def _review_sheet(names: Sequence[str], reviews: Sequence[ReviewTotals]) -> Sheet:
    is_money = reviews[0].measure == "money"
    labels = (
        f"a strong player's {'expected money' if is_money else 'chance'} at the start",
        "+ luck of the cards that turned up",
        "+ effect of mistakes",
        "+ unexplained: small slips, estimation error",
        "= money at the end" if is_money else "= win rate",
        "(number of mistakes)",
    )
    columns = [
        (
            _amount(review, review.start),
            _amount(review, review.card_luck, plus="+"),
            _amount(review, -review.given_away),
            _amount(review, review.unexplained, plus="+"),
            _amount(review, review.result),
            f"{review.mistakes:.2f}",
        )
        for review in reviews
    ]
    title = "mean per game" if is_money else "the parts of the win rate, in points"
    return Sheet([title, *names], list(zip(labels, *columns, strict=True)))


def _habit_parts(name: str, review: ReviewTotals, show: ShowCommand | None) -> Iterator[Part]:
    if not (habits := review.habits[:_MOST_HABITS]):
        yield f"{name} made no mistake large enough to report."
        return
    unit = "" if review.measure == "money" else ", in points of win rate"
    yield f"The costliest habits of {name}{unit}"
    lines = []
    for number, habit in enumerate(habits, 1):
        cost = _amount(review, habit.cost)
        if habit.cost_ci95:
            cost += f" ({'–'.join(_amount(review, end) for end in habit.cost_ci95)})"
        better = habit.better_kind
        if better == habit.kind:
            better = "another move of the same kind"
        lines.append([f"{number}", habit.kind, better, f"{habit.mistakes:,}", cost])
    headings = ["", "move played", "better move", "count", "cost per game (95%)"]
    yield Sheet(headings, lines, (1, 2))
    if show:
        yield "The worst case of each habit, with a command that replays it."
    else:
        yield "The worst cases:"
    for number, habit in enumerate(habits, 1):
        worst = habit.worst
        place = "the end" if worst.action is None else f"step {worst.step + 1}"
        yield f"{number}. Game {habit.worst_game}, {place}. Better: {worst.better_words}"
        if show:
            yield show(habit)
    if show:
        yield "Each --step is a little earlier than the mistake, so that you see what led to it."


def _solver_sheet(title: str, names: Sequence[str], agents: Sequence[AnalysisTotals]) -> Sheet:
    lines = [["games", *(f"{totals.games:,}" for totals in agents)]]
    for verdict in VERDICTS:
        counts = [f"{totals.verdicts[verdict]:,}" for totals in agents]
        lines.append([_VERDICTS_IN_WORDS.get(verdict, verdict), *counts])
        if verdict == "lost by a move":
            by_kind = [totals.losing_moves_by_kind for totals in agents]
            by_number = [_named_ranges(totals.losing_moves_by_number) for totals in agents]
            lines += _breakdown("by the kind of losing move:", by_kind)
            lines += _breakdown("by how late the losing move came:", by_number)
        elif verdict == "still winnable":
            lines += _details([totals.still_winnable_by_end for totals in agents])
    return Sheet([title, *names], lines)


def _named_ranges(counts: Mapping[str, int]) -> dict[str, int]:
    return {f"moves {numbers}": count for numbers, count in counts.items()}


def _breakdown(title: str, by_agent: Sequence[Mapping[str, int]]) -> list[list[str]]:
    details = _details(by_agent)
    heading = [title, *("" for _ in by_agent)]
    return [heading, *details] if details else []


def _details(by_agent: Sequence[Mapping[str, int]]) -> list[list[str]]:
    labels = dict.fromkeys(label for counts in by_agent for label in counts)
    return [
        [f"· {label}", *(f"{counts.get(label, 0):,}" for counts in by_agent)] for label in labels
    ]
