"""The learnt value of `td` for a user's planner: the best lines from a batch of observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kabale_agents.afterstates.lines import (
    LONGEST_LINE,
    MOST_AFTERSTATES,
    MOST_LINES,
    SHARE,
    counted,
)
from kabale_agents.afterstates.looking import look_through_hand, needs_look
from kabale_agents.afterstates.replaying import replay
from kabale_agents.afterstates.search import SearchAgent, kept_searcher
from kabale_agents.afterstates.td import in_measure
from kabale_env.engine.cards import CARDS
from kabale_env.engine.state import PLAYING, WON
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.positions import Positions
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, user_path

_NO_ACTION = -1
_ROWS_AT_ONCE = 512  # keeps the lines and their end states in the processor's cache
_SAMPLED_HANDS = 16


@dataclass(frozen=True)
class Lines:
    """The best lines of play from each of `n` observations, best first.

    `values` is `(n, count)`: the chance of winning, or under `reward="vegas"` the money at the
    end. It is NaN where there are fewer lines. `actions` is `(n, count, length)`, padded with -1.
    """

    values: Array
    actions: Array


def best_lines(
    game: str,
    observations: Array,
    count: int = 1,
    *,
    weights: PathLike | None = None,
    **options: Any,
) -> Lines:
    """The `count` lines that `td` rates highest, for observations `(n, size)` or `(size,)`.

    A line's actions are legal in their order under `options`, which are those of the observations'
    env. Its last action turns up a card or ends the game, or is the last that gains anything. A
    finished game has one empty line, whose value is its result.

    `weights` is the folder of your own run of `td`, or a `.npz`. The positions that are examined
    count as simulated steps.
    """
    count = whole_number("count", count, 1, 1000)
    if np.shape(observations) == (0, find_game(game).observation_size):
        Options.named(game, options)
        return _no_lines(0, count)
    positions = Positions.sample(game, observations, seed=0, **options)
    rules = positions.options
    if not (rules.memory or rules.open_cards or rules.stock == "direct"):
        raise ValueError("best_lines plans with the hand that has been seen: it needs memory=True")
    path = None if weights is None else user_path(weights)
    if path and not path.exists():
        raise ValueError(f"no weights {str(weights)!r}: give the folder of a run of td, or a .npz")
    search = kept_searcher(positions.game.name, rules, path)

    lines = _no_lines(len(positions), count)
    is_looking = needs_look(positions.states)
    planning = np.flatnonzero(~is_looking)
    with counted(search.spaces[0]):
        for first in range(0, len(planning), _ROWS_AT_ONCE):
            rows = planning[first : first + _ROWS_AT_ONCE]
            lines = _with_rows(lines, rows, _planned(search, positions.states.take(rows), count))
        if is_looking.any():
            rows = np.flatnonzero(is_looking)
            lines = _with_rows(lines, rows, _looks(search, positions[rows]))
    return Lines(in_measure(search.game, rules, lines.values), lines.actions)


def _no_lines(rows: int, count: int) -> Lines:
    return Lines(np.full((rows, count), np.nan), np.full((rows, count, 1), _NO_ACTION))


def _widened(actions: Array, length: int) -> Array:
    if length <= actions.shape[-1]:
        return actions
    wider = np.full((*actions.shape[:-1], length), _NO_ACTION)
    wider[..., : actions.shape[-1]] = actions
    return wider


def _with_rows(lines: Lines, rows: Array, found: Lines) -> Lines:
    _, count, length = found.actions.shape
    actions = _widened(lines.actions, length)
    actions[rows, :count, :length] = found.actions
    lines.values[rows, :count] = found.values
    return Lines(lines.values, actions)


def _results(search: SearchAgent, states: Array) -> Array:
    """From 0 to 1, if play stops in these states."""
    if search.spaces[0].measure == SHARE:
        return np.array([cards.bit_count() / CARDS for cards in states["foundation"].tolist()])
    return np.asarray(states["end"] == WON, float)


def _planned(search: SearchAgent, states: Array, count: int) -> Lines:
    """At most `count` lines from each state, with values from 0 to 1."""
    spare = MOST_LINES if search.options.prune else 0  # to stand in for those that pruning bars
    lines = search.expectimax.lines_from(states, min(count + spare, MOST_AFTERSTATES + 1))
    ends, is_whole = replay(states, lines)
    starts = states[:, None]
    shows_card = (ends["seen"] != starts["seen"]) | (ends["face_down"] < starts["face_down"])
    is_over = ends["end"] != PLAYING
    is_kept = (is_whole | shows_card) & (starts["end"] == PLAYING)

    # Whether a game ends once a card has turned up depends on that card, so such a line keeps its
    # value. Any other that stops is worth what the rules have left it with.
    values = np.where(is_kept, lines["value"], np.nan)
    stops = is_kept & (lines["is_final"] | (is_over & ~shows_card))
    values[stops] = _results(search, ends[stops])
    has_none = ~is_kept.any(axis=1)
    values[has_none, 0] = _results(search, states[has_none])

    lengths = np.where(is_kept, lines["length"], 0)
    # A line that stops for money is complete. One that stops without a win, or for lack of room,
    # may only have reached the limit of a search.
    may_be_short = (search.spaces[0].measure != SHARE) | (lengths == LONGEST_LINE)
    goes_on = (lengths > 0) & ~is_over & np.where(stops, may_be_short, ~shows_card)

    order = np.argsort(-values, axis=1, kind="stable")[:, :count]
    best = np.arange(len(states))[:, None], order
    found = Lines(values[best], _padded(lines["actions"], lengths, best))
    rows, ranks = goes_on[best].nonzero()
    if not len(rows):
        return found
    numbers = order[rows, ranks]
    more = _planned(search, ends[rows, numbers], 1)
    # A line of Kabale that opens a row keeps its value, since that is what `td` chooses by.
    has_stopped = stops[rows, numbers]
    found.values[rows[has_stopped], ranks[has_stopped]] = more.values[has_stopped, 0]
    places = lengths[rows, numbers][:, None] + np.arange(more.actions.shape[2])
    actions = _widened(found.actions, places.max() + 1)
    actions[rows[:, None], ranks[:, None], places] = more.actions[:, 0]
    return Lines(found.values, actions)


def _padded(actions: Array, lengths: Array, chosen: tuple[Array, Array]) -> Array:
    steps = np.arange(max(lengths[chosen].max(), 1))
    padded: Array = actions[..., : len(steps)][chosen].astype(np.int64)
    padded[steps >= lengths[chosen][..., None]] = _NO_ACTION
    return padded


def _looks(search: SearchAgent, positions: Positions) -> Lines:
    """One line each, which turns the hand. Its value is a mean over the cards that it may hold."""
    game = positions.game
    options = positions.options.as_dict()
    samples = Positions.sample(game.name, positions.observations, _SAMPLED_HANDS, 0, **options)
    look_through_hand(samples)
    values = search.expectimax.lines_from(samples.states, 1)["value"]
    means = values.reshape(-1, _SAMPLED_HANDS).mean(axis=1, keepdims=True)

    seen = positions.states["seen"].copy()
    steps = []
    while (is_turning := (positions.states["seen"] == seen) & (positions.end == PLAYING)).any():
        steps.append(np.where(is_turning, game.turn, _NO_ACTION))
        positions.step(steps[-1])
    return Lines(means, np.transpose(steps)[:, None])
