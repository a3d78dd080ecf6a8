"""Judging plans on sampled deals, by the solver and by the learned value."""

from typing import Annotated, NamedTuple

from kabale_agents.puzzle.nodes import pose
from kabale_agents.puzzle.visited import forget_all
from kabale_agents.search.first_pass import play_first_pass
from kabale_agents.search.plans import Plan, Scorer, assess
from kabale_agents.solver.dives import SOLVED, UNDECIDED, begin, explore
from kabale_env.engine.cards import ALL_CARDS, CARDS, CardSet, holds, only
from kabale_env.engine.flow import settle, turn_action
from kabale_env.engine.observation import recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import PLAYING, WON, State, play
from kabale_env.engine.stock import hand_is_seen
from kabale_env.jit import Array, Float, compiled, kernel
from kabale_env.jit.instructions import count_of, lowest_of

MOVES_PER_SAMPLE = 512
_COST_OF_A_SAMPLE = 16  # in solver moves, so that deals which are decided at once still count
_FORESEEN_EVERY = 3  # in these samples the solver also plays through an unseen hand


class Tally:
    """How a plan has done. `credit` and `value` are sums over the samples."""

    latest_credit: Annotated[float, "f8"]
    credit: Annotated[float, "f8"]
    value: Float
    valued: CardSet
    value_after: Annotated[Array, ("f4", CARDS)]  # by the card that the plan turns up


class Bench(NamedTuple):
    """The solver's arrays, sized for one sample, and what a sample that it cannot decide counts."""

    states: Array
    puzzles: Array
    nodes: Array
    progress: Array
    keys: Array
    passes: Array
    undecided_credit: float
    pays_by_card: bool  # a game is worth its share of the deck on the foundations
    values_cards: bool  # the learned value is the share that is still to come, not the win


@compiled
def _learned_value(
    tally: Tally, bench: Bench, scorer: Scorer, state: State, new_cards: CardSet
) -> float:
    """The value sees only known cards, so it is the same whenever the same card turns up."""
    card = lowest_of(new_cards) if new_cards else 0
    if count_of(new_cards) > 1 or not holds(tally.valued, card):
        state.stall = 0
        settle(state)
        value = (
            count_of(state.foundation) / CARDS if bench.values_cards or state.end == WON else 0.0
        )
        if state.end == PLAYING:
            value += assess(scorer, state)[1]
        tally.value_after[card] = min(max(value, 0.0), 1.0)
        tally.valued |= only(card)
    return float(tally.value_after[card])


@compiled
def _open_the_hand(bench: Bench, state: State) -> None:
    """A Vegas critic takes an unturned hand for a stake still to pay. The first turn is free."""
    is_unturned = state.waste_size == 0 and state.stock_size == len(state.stock)
    if bench.values_cards and is_unturned and not state.direct:
        play(state, turn_action(state))


@compiled
def _solver_credit(bench: Bench) -> float:
    """From 0 to 1. A win that took much backtracking is one that a player may miss."""
    puzzle, progress = bench.puzzles[0], bench.progress[0]
    forget_all(bench.keys)
    status = begin(puzzle, bench.nodes, progress, bench.keys, bench.passes)
    if status == UNDECIDED:
        status = explore(puzzle, bench.nodes, progress, bench.keys, bench.passes, MOVES_PER_SAMPLE)
    if status == SOLVED:
        wasted: int = max(progress.moves - progress.size, 0)
        return 0.8 + 0.2 / (1 + wasted / 10)
    credit = bench.undecided_credit if status == UNDECIDED else 0.0
    most_home: int = progress.most_home
    return credit + most_home / CARDS if bench.pays_by_card else credit


@compiled
def _add_products(products: Array, tallies: Array) -> None:
    for one in range(len(tallies)):
        for other in range(len(tallies)):
            products[one, other] += tallies[one].latest_credit * tallies[other].latest_credit


@kernel
def judge_plans(
    observations: Array,
    plans: Array,
    tallies: Array,
    products: Array,
    seed: int,
    samples: tuple[int, int],
    budget: int,
    with_value: bool,
    bench: Bench,
    scorer: Scorer,
) -> tuple[int, int]:
    """Judge all plans on the same range of samples, or until the budget is spent.

    Returns how many samples were used, and the work that they took.
    """
    sampled, state = bench.states[0], bench.states[1]
    used = spent = 0
    while samples[0] + used < samples[1] and spent < budget:
        recall(sampled, observations[0], seeded(SAMPLING, seed, samples[0] + used))
        for index in range(len(plans)):
            plan: Plan = plans[index]
            tally: Tally = tallies[index]
            bench.states[1] = sampled
            for step in range(plan.length):
                play(state, plan.actions[step])
            pose(bench.puzzles[0], bench.nodes[0], state, ALL_CARDS)
            if (samples[0] + used) % _FORESEEN_EVERY and not hand_is_seen(sampled):
                spent += play_first_pass(bench.puzzles[0], bench.nodes[0], state)
            tally.latest_credit = _solver_credit(bench)
            tally.credit += tally.latest_credit
            spent += bench.progress[0].moves + _COST_OF_A_SAMPLE
            if with_value:
                _open_the_hand(bench, state)
                new_cards = state.seen & ~sampled.seen
                tally.value += _learned_value(tally, bench, scorer, state, new_cards)
        _add_products(products, tallies)
        used += 1
    return used, spent
