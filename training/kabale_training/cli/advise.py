"""`kabale advise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_agents.afterstates.move_values import look_is_free
from kabale_agents.afterstates.proofs import SAMPLED_DEALS, is_all_known
from kabale_agents.core.decisions import look_is_needed
from kabale_env import Position
from kabale_env.engine.state import DEAD_END, STALLED, WON
from kabale_env.options import with_rules
from kabale_env.support.files import check_outputs
from kabale_training.analysis.advising import Advice, advise_position, read_position
from kabale_training.cli import flags
from kabale_training.cli.output import show_position

_MOST_SHOWN = 5
_ENDINGS = {
    WON: "This game is won: all that is left goes up in order.",
    DEAD_END: "No card can move any more: this game is lost.",
    STALLED: "This game has stalled.",
}


def advise(
    game: flags.GameName,
    file: Annotated[
        Path,
        Argument(help="A text file with the position, in which ?? stands for an unknown card."),
    ],
    agent: Annotated[
        str | None,
        Option(help="Rank the moves as this agent would. [default: search]"),
    ] = None,
    draw: Annotated[
        int | None,
        Option(
            help="How many cards are turned at a time, 1 or 3, if the file does not say. "
            "[default: 3]"
        ),
    ] = None,
    option: flags.EnvOptions = None,
    json_file: flags.JsonFile = None,
) -> None:
    """Suggest the best moves in a game that you type in."""
    check_outputs([json_file], file)
    position = read_position(game, file, with_rules(flags.pairs("--option", option), draw, None))
    advice = advise_position(position, agent, json_file)
    show_position(position)
    print(_in_words(advice, position))


def _in_words(advice: Advice, position: Position) -> str:
    if position.end:
        return _ENDINGS[position.end]
    if advice.reason:
        return (
            f"The agent gave no move: {advice.reason}. Without --agent you get the moves' values."
        )
    if advice.lost:
        return _loss_in_words(advice, position)
    if advice.action is None:
        if _is_for_money(position):
            return "The search player finds no move that would earn more: stop here."
        return "The search player finds no move that helps, though the game is not proved lost."
    if look_is_needed(position) and look_is_free(position) and advice.moves[0].name == "turn":
        return (
            "Look through the hand first: turn it to its end without playing a card, which costs "
            "nothing.\nThen type in its cards, and ask again."
        )
    return _moves_in_words(advice, position)


def _is_for_money(position: Position) -> bool:
    return position.table().balance is not None


def _loss_in_words(advice: Advice, position: Position) -> str:
    if is_all_known(position):
        return "This game is lost: no play wins from here."
    words = (
        f"This game is lost, or as good as lost: the solver tried {SAMPLED_DEALS} random orders "
        "of the ?? cards,\nand proved that no play wins with any of them."
    )
    if advice.moves:
        words += f"\nTo play on anyway: {advice.moves[0].words}."
    return words


def _moves_in_words(advice: Advice, position: Position) -> str:
    is_money = _is_for_money(position)
    needs_look = look_is_needed(position)
    lines = [f"{'money' if is_money else 'chance':>6}  move"]
    for move in advice.moves[:_MOST_SHOWN]:
        is_look = needs_look and move.name == "turn"
        value = f"{move.value:+.1f}" if is_money else f"{move.value:.0%}"
        lines.append(f"{value:>6}  {'look through the hand' if is_look else move.words}")
    if len(advice.line) > 1:
        lines += ["", "The best move goes on like this, up to the next card that turns up:"]
        lines += [f"{number:>4}. {words}" for number, words in enumerate(advice.line, 1)]
    figure = "the money that you can expect to end with" if is_money else "your chance of winning"
    lines += ["", f"Each figure is {figure}, if you go on as the search player would."]
    if needs_look and not look_is_free(position):
        lines.append("A look through the hand is not free now: the next pass shows other cards.")
    return "\n".join(lines)
