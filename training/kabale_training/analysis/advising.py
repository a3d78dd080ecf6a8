"""A position that a user has typed: advice for it, and the solver's verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kabale_agents import solve
from kabale_agents.afterstates.expectimax import unseen_cards
from kabale_agents.afterstates.move_values import MoveValuer
from kabale_agents.afterstates.proofs import SolvedDeals
from kabale_agents.afterstates.search import DEFAULT_BUDGET
from kabale_agents.core.agent import GIVE_UP, BatchAgent
from kabale_agents.core.decisions import in_words, look_is_needed, way_to
from kabale_agents.core.playing import agent_seed, next_action
from kabale_agents.loading import AgentSource
from kabale_agents.loading.digests import own_files
from kabale_env import Position, action_name
from kabale_env.games import find_game
from kabale_env.notes import UNUSABLE_REPLIES, Note
from kabale_env.simulation import uncounted
from kabale_env.support.files import check_outputs, numbered_lines, write_json
from kabale_env.support.opened import files_opened
from kabale_env.text import typed_position
from kabale_training.results.writing import header_of

_LONGEST_LINE = 12  # card moves
_BUDGET = 4 * DEFAULT_BUDGET
_CLOSE_CHANCE = 0.02  # a smaller lead over the search player's choice may be noise
_CLOSE_MONEY = 1.0
_HEADINGS = {
    "winnable": "winnable:",
    "unwinnable": "unwinnable: no play wins from here",
    "unknown": "unknown: try more --seconds or --memory",
}


@dataclass(frozen=True)
class Suggestion:
    action: int
    name: str
    words: str
    turns: int  # of the hand, before it
    score: float | None  # the chosen agent's own; without one, the value
    value: float  # the chance of winning after it, or the money


@dataclass(frozen=True)
class Advice:
    action: int | None  # the very next one, which may be a turn; None if there is no good one
    moves: list[Suggestion]  # best first
    line: list[str]  # how the best move goes on, up to the next unseen card
    reason: str = ""  # why a named agent gave no move
    lost: bool = False  # the solver proved so, for every sampled order of the unknown cards


def read_position(game: str, path: Path, options: Mapping[str, Any]) -> Position:
    """The unknown cards are placed at random."""
    find_game(game)
    text = "\n".join(line for _, line in numbered_lines(path))
    try:
        return typed_position(game, text, options)
    except ValueError as error:
        separator = ", " if str(error).startswith("line") else ": "
        raise ValueError(f"{path}{separator}{error}") from None


def advise_position(position: Position, agent: str | None, output: Path | None) -> Advice:
    """The moves are ranked by their values, or by `agent` if one is named."""
    game = position.game.name
    options = position.options.as_dict()
    with files_opened() as opened:
        source = AgentSource.find(agent or "search", game)
        player = source.make(options)
    check_outputs([output], *opened, *map(Path, own_files(source)))
    with uncounted():
        advice = _advise(player, position, agent_ranks=bool(agent))
        advice = replace(advice, lost=_is_lost(position))
    if output:
        name = None if advice.action is None else action_name(game, advice.action)
        about = {"agent": agent or "search", "name": name}
        write_json(output, header_of(game, options) | about | asdict(advice))
    return advice


def _is_lost(position: Position) -> bool:
    valuer = MoveValuer(position.game.name, position.options.as_dict())
    if valuer.pays_by_card:  # then a lost game is still worth playing well
        return False
    return SolvedDeals(valuer.view(position, prune=False), _BUDGET, seed=0).are_all_lost()


def _advise(agent: BatchAgent, position: Position, agent_ranks: bool) -> Advice:
    agent.reset(agent_seed(0))
    if position.end:
        return Advice(None, [], [])
    action = next_action(agent, position)
    note = agent.notes()[0] or Note()
    if action == GIVE_UP:
        return Advice(None, [], [], _why_no_move(note) if agent_ranks else "")

    turn = position.game.turn
    valuer = MoveValuer(position.game.name, position.options.as_dict())
    chosen = action if note.chosen is None else note.chosen
    scores: Mapping[int, float] = note.move_scores(turn)
    wanted = dict.fromkeys([chosen, *scores, *valuer.offered(position)])
    ways = {move: way for move in wanted if (way := way_to(position, move))}
    values = valuer.values(position, _BUDGET, 0, ways)
    # The adapter's look through the hand is a habit, and not the agent's choice.
    is_habit = chosen == turn and look_is_needed(position)
    if not is_habit and not agent_ranks:
        margin = _CLOSE_MONEY if valuer.pays_by_card else _CLOSE_CHANCE
        values = _levelled(values, values[chosen], margin)
    if is_habit or not agent_ranks:
        scores = values
        ways = {move: ways[move] for move in sorted(ways, key=lambda move: -scores[move])}

    moves = [
        Suggestion(
            action=move,
            name=action_name(position.game.name, move),
            words=next(in_words(position, way)),
            turns=len(way) - 1,
            score=scores.get(move),
            value=values[move],
        )
        for move, way in ways.items()
    ]
    way = ways[moves[0].action]
    line = in_words(position, _line(agent, position.copy(), way))
    return Advice(way[0], moves, list(line)[:_LONGEST_LINE])


def _levelled(values: dict[int, float], level: float, margin: float) -> dict[int, float]:
    """Lower to `level` the values that are less than `margin` above it.

    A move that changes nothing is as good as the best, so noise alone must not put it first.
    """
    return {
        move: level if level < value < level + margin else value for move, value in values.items()
    }


def _why_no_move(note: Note) -> str:
    if note.reason == UNUSABLE_REPLIES:
        faults = (str(reply.get("fault")) for reply in note.rest.get("replies", ()))
        return f"its replies were unusable ({', '.join(dict.fromkeys(faults))})"
    return "the adapter has no useful move to offer it" if note.reason else "it gave up"


def _line(agent: BatchAgent, position: Position, way: list[int]) -> Iterator[int]:
    """`position` holds made-up unseen cards, so the line stops where one of them would show."""
    seen = position.states["seen"][0]
    face_down = position.face_down
    planned = list(way)
    while True:
        action = planned.pop(0) if planned else next_action(agent, position)
        if action == GIVE_UP:
            return
        yield action
        position.step(action)
        shows_card = position.states["seen"][0] != seen or position.face_down < face_down
        if position.end or shows_card:
            return


def solve_position(
    position: Position, seconds: float, memory: int, output: Path | None
) -> list[str]:
    """Returns the lines to print."""
    if (unknown := unseen_cards(position.states)) > 1:
        raise ValueError(
            f"{unknown} cards are ??, and the solver needs them all, such as <4H> for a face-down "
            "card; kabale advise works without them"
        )
    solution = solve(position, seconds=seconds, memory_mb=memory)
    line = list(in_words(position, solution.actions))
    if output:
        record = header_of(position.game.name, position.options.as_dict()) | {"knows": "all"}
        record |= {"verdict": solution.verdict, "actions": solution.actions, "moves": line}
        write_json(output, record)
    lines = [
        _HEADINGS[solution.verdict],
        *(f"{n:>4}. {words}" for n, words in enumerate(line, 1)),
    ]
    if solution.verdict == "winnable":
        lines.append("Any cards that are left now go up in the order of their ranks.")
    return lines
