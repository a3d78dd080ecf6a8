"""The sentence that leads a reviewed game: what decided it, with the figures."""

from typing import NamedTuple

from kabale_training.results.analysis import Cause, Measure, Review


class Unit(NamedTuple):
    """How a measure is counted and written."""

    is_money: bool
    scale: int  # from a value to the whole points or dollars that a reader sees
    least_cost: float  # of a mistake, and of anything else that is blamed for a loss

    def whole(self, value: float) -> int:
        return round(value * self.scale)

    def rounded(self, value: float) -> float:
        return self.whole(value) / self.scale

    def size(self, value: float) -> str:
        """Of a gain or a cost, without its sign: `12 points`, or `$12`."""
        amount = abs(self.whole(value))
        if self.is_money:
            return f"${amount}"
        return "1 point" if amount == 1 else f"{amount} points"

    def worth(self, value: float) -> str:
        """Of a position: `62%`, or `−$12`."""
        if not self.is_money:
            return f"{self.whole(value)}%"
        return f"−{self.size(value)}" if self.whole(value) < 0 else self.size(value)


MEASURES: dict[Measure, Unit] = {
    "wins": Unit(is_money=False, scale=100, least_cost=0.05),
    "money": Unit(is_money=True, scale=1, least_cost=4.0),
}
_BLAME: dict[Cause, str] = {"deal": "a bad deal", "cards": "bad cards", "play": "bad play"}


class _Part(NamedTuple):
    name: Cause
    cost: float  # against an average deal, average cards and no mistake
    figures: str


def with_summary(review: Review) -> Review:
    """A cause is blamed if it outweighs what is unexplained, and is at least half the largest."""
    unit = MEASURES[review.measure]
    causes = [_deal(review, unit), _cards(review, unit), _mistakes(review, unit)]
    largest = max(cause.cost for cause in causes)
    least = max(largest / 2, abs(review.unexplained), unit.least_cost)
    is_lost = review.result <= 0
    blamed = [cause for cause in causes if is_lost and cause.cost >= least]
    money = f" {unit.size(review.result)}" if unit.is_money else ""
    if not is_lost:
        lead = f"Made{money}" if unit.is_money else "Won"
        clauses = [cause.figures for cause in causes]
    elif blamed:
        lead = f"Lost{money} to {_listed([_BLAME[cause.name] for cause in blamed], ' and ')}"
        clauses = [cause.figures for cause in blamed]
    else:
        lead = f"Lost{money}, and the figures do not tell why"
        clauses = [
            f"neither the deal, the cards nor the play cost more than {unit.size(largest)}",
            f"{_unexplained(review, unit)} went unexplained",
        ]
    summary = f"{lead}: {_listed(clauses, ', and ')}."
    lost_to = [cause.name for cause in blamed]
    return review.model_copy(update={"summary": summary, "lost_to": lost_to})


def _deal(review: Review, unit: Unit) -> _Part:
    start = unit.worth(review.start)
    average = unit.worth(review.average_start)
    worth = f"was worth {start}" if unit.is_money else f"put the chance of winning at {start}"
    figures = f"the deal {worth} ({average} is average)"
    return _Part("deal", review.average_start - review.start, figures)


def _cards(review: Review, unit: Unit) -> _Part:
    effect = "cost" if review.card_luck < 0 else "added"
    figures = f"the cards that turned up {effect} {unit.size(review.card_luck)}"
    if not unit.whole(review.card_luck):
        figures = "the cards that turned up made no difference"
    return _Part("cards", -review.card_luck, figures)


def _mistakes(review: Review, unit: Unit) -> _Part:
    mistakes = review.mistakes_with_stopping
    if not mistakes:
        return _Part("play", 0, "no mistake was found")
    worst = max(mistakes, key=lambda mistake: mistake.cost)
    named = worst.kind if worst.action is None else f"step {worst.step + 1} ({worst.words})"
    if len(mistakes) == 1:
        return _Part("play", worst.cost, f"{named} gave away {unit.size(worst.cost)}")
    figures = (
        f"{len(mistakes)} mistakes gave away {unit.size(review.given_away)}; "
        f"the worst was {named}, at {unit.size(worst.cost)}"
    )
    return _Part("play", review.given_away, figures)


def _unexplained(review: Review, unit: Unit) -> str:
    """What the rounded figures leave, so that the sentence adds up."""
    told = unit.rounded(review.start) + unit.rounded(review.card_luck) - review.given_away
    return unit.size(review.result - told)


def _listed(clauses: list[str], last_joint: str) -> str:
    *others, last = clauses
    return f"{', '.join(others)}{last_joint}{last}" if others else last
