"""`kabale advise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_agents.core.advice import Advice
from kabale_env import Position
from kabale_env.engine.cards import NO_CARD
from kabale_env.support.files import check_outputs
from kabale_training.advising import advise_position, read_position
from kabale_training.cli import flags
from kabale_training.cli.output import show_position

_MOST_SHOWN = 5
_ENDINGS = (
    "No move is left that could help: this game is lost.",
    "This game is won: all that is left goes up in order.",
    "No card can move any more: this game is lost.",
    "This game has stalled.",
)


def advise(
    game: flags.GameName,
    file: Annotated[Path, Argument(help="The position as text, with ?? for unknown cards.")],
    agent: Annotated[str, Option(help="Who advises.")] = "search",
    draw: Annotated[
        int | None, Option(help="1 or 3, if the file does not say. [default: 3]")
    ] = None,
    json_file: flags.JsonFile = None,
) -> None:
    """Give the best moves in a half-played game, without knowing the hidden cards."""
    check_outputs([json_file], file)
    position = read_position(game, file, draw)
    advice = advise_position(position, agent, json_file)
    show_position(position)
    print(_in_words(advice, position))


def _in_words(advice: Advice, position: Position) -> str:
    if advice.action is None:
        return _ENDINGS[position.end]
    table, best = position.table(), advice.moves[0]
    if best.score is None and best.name == "turn" and NO_CARD in table.hand + table.waste:
        return (
            "Look through the hand first: turn it to its end without playing a card, which costs "
            "nothing.\nThen type in its cards, and ask again."
        )
    lines = ["score  move"]
    for move in advice.moves[:_MOST_SHOWN]:
        lines.append(f"{'-' if move.score is None else f'{move.score:.3f}':>5}  {move.words}")
    if len(advice.line) > 1:
        lines += ["", "The best move goes on like this, up to the next card that turns up:"]
        lines += [f"{number:>4}. {words}" for number, words in enumerate(advice.line, 1)]
    return "\n".join([*lines, "", "A higher score is better. It is no chance of winning."])
