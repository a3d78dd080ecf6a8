"""The features of every legal move, for a batch of observations."""

from typing import NamedTuple

import numpy as np

from kabale_agents.core.agent import BAD_OBSERVATION
from kabale_agents.games import toolkit_of
from kabale_agents.moves.features import Workspace, describe_moves
from kabale_agents.moves.games import move_tools_of
from kabale_agents.moves.lookahead import DEFAULT_LOOKAHEAD, Outlook
from kabale_agents.puzzle.visited import new_table
from kabale_agents.weights.about import MOST_LOOKAHEAD
from kabale_env.engine.cards import holds
from kabale_env.engine.flow import turn_action
from kabale_env.engine.observation import BYTE_MAX, recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import State, card_moves
from kabale_env.engine.stock import reachable
from kabale_env.games.game import Game
from kabale_env.jit import Array, compiled, dtype_of, kernel, records
from kabale_env.jit.threads import Work, next_slice, share_out
from kabale_env.options import Options
from kabale_env.support.checks import whole_number


class MoveFeatures(NamedTuple):
    """The legal moves of a batch, in the order of `np.nonzero(masks)`."""

    features: Array  # float32, of the shape (moves, features)
    actions: Array
    counts: Array  # of moves, per observation


def new_workspace(game: Game, options: Options, lookahead: int) -> Workspace:
    toolkit = toolkit_of(game)
    lookahead = whole_number("lookahead", lookahead, 1, MOST_LOOKAHEAD)
    slots = 2 << lookahead.bit_length()
    return Workspace(
        states=options.new_states(game, 2),
        puzzles=records(toolkit.puzzle),
        ends=records(toolkit.node, 2),
        nodes=records(toolkit.node, lookahead),
        table=new_table(slots),
        outlooks=records(Outlook, game.actions),
    )


class FeatureMaker:
    def __init__(self, game: Game, lookahead: int = DEFAULT_LOOKAHEAD, threads: int = 1) -> None:
        self._game = game
        self.threads = threads
        self._record = dtype_of(move_tools_of(game).features)
        options = Options(auto_win=False, stall_limit=BYTE_MAX)
        self._spaces = [new_workspace(game, options, lookahead) for _ in range(threads)]

    def describe(self, observations: Array, masks: Array) -> MoveFeatures:
        """`observations` are records, and `masks` may come from an env with any options."""
        games, actions = np.divmod(np.flatnonzero(masks != 0), self._game.actions)
        counts = np.bincount(games, minlength=len(masks))
        features = np.zeros((len(actions), self._record.itemsize // 4), np.float32)
        sound = np.ones(len(masks), bool)
        starts = np.concatenate([[0], counts.cumsum()])
        work = (observations, starts, actions, features.reshape(-1).view(self._record), sound)
        share_out(_describe_all, self.threads, len(masks), *work, own=self._spaces)
        if not sound.all():
            raise ValueError(BAD_OBSERVATION)
        return MoveFeatures(features, actions, counts)


@compiled
def _could_be_played(state: State, actions: Array) -> bool:
    moves = card_moves(state, reachable(state) & state.seen)
    for action in actions:
        card = action // len(moves)
        target = action % len(moves)
        if action != turn_action(state) and not holds(moves[target], card):
            return False
    return True


@kernel
def _describe_all(
    work: Work,
    observations: Array,
    starts: Array,
    actions: Array,
    features: Array,
    sound: Array,
    space: Workspace,
) -> None:
    state = space.states[0]
    first, last = next_slice(work, 0)
    while first < last:
        for game in range(first, last):
            moves = slice(starts[game], starts[game + 1])
            sound[game] = recall(state, observations[game], seeded(SAMPLING, 0, 0))
            sound[game] = sound[game] and _could_be_played(state, actions[moves])
            if sound[game]:
                describe_moves(state, actions[moves], features[moves], space)
        first, last = next_slice(work, last - first)
