"""The solver's verdict on a game: where it was lost, with every card known."""

from dataclasses import asdict
from itertools import islice

from kabale_agents.solver.analysis import analyse
from kabale_env.episodes import Episode
from kabale_env.games import find_game
from kabale_env.moves import Move, legal_moves
from kabale_env.options import rules_in_words
from kabale_env.position import Position
from kabale_env.simulation import uncounted
from kabale_training.results.analysis import GameAnalysis


def analysis_of(episode: Episode, seconds: float) -> GameAnalysis:
    """`seconds` is the solver's time for each position."""
    with uncounted():
        found = analyse(episode, seconds)
    analysis = GameAnalysis(
        agent=episode.agent,
        end=episode.end,
        rules=rules_in_words(find_game(episode.env).name, episode.options),
        **asdict(found),
    )
    if analysis.verdict == "lost by a move" and analysis.step is not None:
        position = next(islice(episode.replay(), analysis.step, None))
        earlier = episode.actions[: analysis.step]
        analysis.kind = kind_of(move_of(position, episode.actions[analysis.step]))
        analysis.moves = 1 + len(earlier) - earlier.count(position.game.turn)
    return analysis


def move_of(position: Position, action: int) -> Move:
    moves = legal_moves(position.game.name, position.observation, position.mask)
    return next(move for move in moves if move.action == action)


def kind_of(move: Move) -> str:
    if not move.card:
        return "turning the hand"
    source = "hand" if move.source == "waste" else move.source
    return f"{source} to {move.target}"
