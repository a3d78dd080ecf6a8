"""Lines of play in words."""

from collections.abc import Iterable, Iterator

from kabale_env.position import Position


def in_words(position: Position, actions: Iterable[int]) -> Iterator[str]:
    """A sentence for each move of a card, with the turns of the hand that come before it."""
    position, turns = position.copy(), 0
    for action in actions:
        if action == position.game.turn:
            turns += 1
        else:
            yield (f"{_turning(turns)}, then " if turns else "") + position.describe(action)
            turns = 0
        position.step(action)
    if turns:
        yield _turning(turns)


def _turning(turns: int) -> str:
    return f"turn the hand {f'{turns} times' if turns > 1 else 'once'}"
