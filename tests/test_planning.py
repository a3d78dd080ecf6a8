"""The learnt value as a planner gets it."""

import random
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import made, shuffled, typed, wander, with_unseen_exchanged
from kabale_agents import best_lines, move_values, solve
from kabale_agents.weights import shipped
from kabale_env import Position, Positions
from kabale_env.simulation import StepCounter
from kabale_training import benchmark

DIRECT = {"stock": "direct"}
VEGAS = {"passes": 3, "reward": "vegas"}
RULES = [
    ("klondike", {}),
    ("klondike", {"prune": True}),
    ("klondike", DIRECT | {"prune": True}),
    ("klondike", {"draw": 1, "auto_win": False}),
    ("klondike", VEGAS | {"prune": True}),
    ("klondike", {"open_cards": True}),
    ("klondike", {"stall_limit": 9}),
    ("kabale", DIRECT),
    ("kabale", {"passes": 3}),
]
EXPECTIMAX = f"{Path(__file__).parent.parent / 'docs/examples/expectimax.py'}:Expectimax"
SHIPPED = Path(shipped.__file__).parent


def fresh_games(game, count, **options):
    return Positions.of([Position(game, shuffled(seed), **options) for seed in range(count)])


def results_of(games):
    return 5 * games.foundation - 52 if games.options.reward == "vegas" else games.won


def play(games, actions):
    """Returns whether each line's last action showed a card. An illegal action would raise."""
    shows = np.zeros(len(games), bool)
    for step in actions.T:
        assert not (shows & (step >= 0)).any()
        assert not ((games.end != 0) & (step >= 0)).any()
        chances = games.chances(step)
        shows |= ((chances > 0) & (chances < 1)).any(axis=1)  # the last unseen card is no news
        games.step(step)
    return shows


@pytest.mark.parametrize(("game", "options"), RULES, ids=str)
def test_lines_are_legal_and_end_where_a_card_shows_or_nothing_more_is_gained(game, options):
    games = fresh_games(game, 12, **options)
    for _ in range(60):
        lines = best_lines(game, games.observations, 4, **options)
        assert lines.values.shape == lines.actions.shape[:2] == (12, 4)
        assert not np.isnan(lines.values[:, 0]).any()
        assert not (np.diff(lines.values) > 0).any()
        assert (lines.actions[np.isnan(lines.values)] == -1).all()
        rows, numbers = np.nonzero(~np.isnan(lines.values))
        ahead = games[rows]
        shows = play(ahead, lines.actions[rows, numbers])
        if game == "klondike" and "open_cards" not in options:
            stops = ~shows & (ahead.face_down == games.face_down[rows])
            values = lines.values[rows, numbers]
            np.testing.assert_allclose(values[stops], results_of(ahead)[stops])
        if game == "kabale":  # one that opens a row goes on, unless nothing can follow
            stopped = ahead[~shows]
            assert (best_lines(game, stopped.observations, **options).actions == -1).all()
        for step in lines.actions[:, 0].T:
            games.step(step)
    assert games.foundation.max() == 52 or "stall_limit" in options or "passes" in options


@pytest.mark.parametrize(("game", "options"), [("klondike", DIRECT), ("klondike", VEGAS)], ids=str)
def test_the_first_line_is_the_choice_of_td(game, options):
    games = fresh_games(game, 20, **options)
    agent = made("td", game, **options)
    actions = agent.act_batch(games.observations, games.masks)
    lines = best_lines(game, games.observations, **options)
    np.testing.assert_array_equal(lines.actions[:, 0, 0], actions)
    values = [note.value for note in agent.notes()]
    np.testing.assert_allclose(lines.values[:, 0], values, atol=1e-6)


@pytest.mark.parametrize(("game", "options"), [RULES[0], RULES[4], RULES[7]], ids=str)
def test_lines_depend_on_the_observation_alone(game, options):
    for steps in (0, 3, 20):
        position, actions = wander(game, 1, steps, **options)
        twin = Position(game, with_unseen_exchanged(position, random.Random(0)), **options)
        for action in actions:
            twin.step(action)
        other = Position(game, shuffled(2), **options)
        alone = best_lines(game, position.observation, 3, **options)
        batch = best_lines(game, [other.observation, twin.observation], 3, **options)
        np.testing.assert_array_equal(alone.values[0], batch.values[1])
        length = alone.actions.shape[2]
        np.testing.assert_array_equal(alone.actions[0], batch.actions[1, :, :length])


def test_the_look_through_the_hand_is_worth_the_mean_of_what_follows_it():
    games = fresh_games("klondike", 200)
    before = best_lines("klondike", games.observations, 2)
    assert before.actions.tolist() == [[[156], [-1]]] * 200
    after = best_lines("klondike", fresh_games("klondike", 200, **DIRECT).observations, **DIRECT)
    assert before.values[:, 0].mean() == pytest.approx(after.values.mean(), abs=0.04)


def test_a_finished_game_has_one_empty_line_with_its_result():
    won = typed("klondike", "foundations: KC KD KH KS; hand:")
    stalled = Position("klondike", shuffled(0), stall_limit=1, **VEGAS)
    stalled.step(stalled.game.turn)
    for position, result in ((won, 1), (stalled, -52)):
        lines = best_lines("klondike", position.observation, 2, **position.options.as_dict())
        np.testing.assert_array_equal(lines.values, [[result, np.nan]])
        assert (lines.actions == -1).all()


def test_other_weights_are_used_and_are_read_again_once_they_change(folder):
    observations = fresh_games("klondike", 5, **DIRECT).observations
    usual = best_lines("KlondikeDraw3", observations).values
    for draw in (3, 1):
        shutil.copy(SHIPPED / f"td-klondike-draw{draw}.npz", folder / "mine.npz")
        values = best_lines("KlondikeDraw3", observations, weights="mine.npz").values
        assert (values == usual).all() == (draw == 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 0}, "count"),
        ({"draw": 1}, "draw"),
        ({"memory": False}, "memory=True"),
        ({"weights": "nowhere"}, "no weights 'nowhere'"),
        ({"weights": SHIPPED / "ppo-klondike-draw3.npz"}, "policy td"),
        ({"weights": SHIPPED / "td-klondike-draw3-passes3-vegas.npz"}, "no pass limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        best_lines("klondike", Position("klondike", shuffled(0)).observation, **arguments)


def steps_of(work):
    with StepCounter() as counter:
        work()
    return counter.steps


def test_planning_counts_as_simulation_but_the_lookahead_of_td_does_not():
    position = Position("klondike", shuffled(1), prune=True, **DIRECT)
    options = position.options.as_dict()
    one = steps_of(lambda: best_lines("klondike", position.observation, **options))
    assert one > 10
    assert (
        steps_of(lambda: best_lines("klondike", [position.observation] * 3, **options)) == 3 * one
    )
    assert steps_of(lambda: move_values("klondike", position.observation, budget=1)) > one
    assert steps_of(lambda: solve(position, seconds=0.01)) > 0

    def steps_to_decide(name):
        agent = made(name, "klondike", **options)
        return steps_of(lambda: agent.act(position.observation, position.mask))

    assert steps_to_decide("td") == 0
    assert steps_to_decide("search") > steps_to_decide("search@budget=1") == one


def test_the_expectimax_example_without_a_choice_of_lines_plays_as_td():
    agents = {"td": "td", "one line": f"{EXPECTIMAX}@lines=1", "searching": EXPECTIMAX}
    results = benchmark("KlondikeDraw3", agents, games=20, seed=1, jobs=0, episodes=True)
    actions = {label: [] for label in agents}
    for episode in results.episodes():
        actions[episode.agent].append(episode.actions)
    same = [ours == theirs for ours, theirs in zip(actions["td"], actions["one line"], strict=True)]
    assert np.mean(same) > 0.7  # it is shown the pruned game, and td is not
    assert actions["searching"] != actions["one line"]
    td, one_line, searching = (result["simulated_steps"] for result in results.as_dict()["results"])
    assert not td
    assert searching > 3 * one_line > 0


def test_the_expectimax_example_takes_the_same_means_as_search():
    games = fresh_games("klondike", 10, **DIRECT)
    lines = best_lines("klondike", games.observations, **DIRECT)
    example = runpy.run_path(EXPECTIMAX.rpartition(":")[0])["Expectimax"]("klondike", DIRECT)
    means = example.deeper(games.observations, lines.actions[:, 0], lines.values[:, 0])
    search = made("search", "klondike", **DIRECT).agent.expectimax
    for position, mean in zip(games, means, strict=True):
        position.states["deal"] = np.arange(52)
        [line] = search.lines_from(position.states, 1)[0]
        assert mean == pytest.approx(search.value_of(position.states, line, 1))


def test_a_sampled_position_offers_every_move_of_the_agents_mask_and_sometimes_more():
    extra = []

    def agent(observation, mask):
        sampled = Positions.sample("KlondikeDraw3", observation, seed=0).masks[0]
        extra.append((int((sampled & ~mask).sum()), int((mask & ~sampled).sum())))
        return mask.argmax()

    benchmark("KlondikeDraw3", agent, games=20, seed=1, jobs=0)
    more, fewer = np.transpose(extra)
    assert more.any()
    assert not fewer.any()
