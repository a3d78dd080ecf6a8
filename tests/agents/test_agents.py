import random

import numpy as np
import pytest

from helpers import (
    GAMES,
    VARIANTS,
    batch_of,
    episode_of,
    shuffled,
    typed,
    win_rate,
    with_unseen_exchanged,
)
from kabale_agents import load_agent
from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.playing import play_batch, play_game
from kabale_env import Position, action_name, legal_moves, parse_action
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.shuffle import PLAY

AGENTS = ["random", "greedy", "heuristic", "ppo", "cards", "td", "search@budget=30000"]


def played(name, game, deal, **options):
    episode = episode_of(name, game, deal, name, 7, **options)
    return episode, episode.last_position()


@pytest.mark.parametrize(("game", "draw"), VARIANTS)
@pytest.mark.parametrize("name", AGENTS)
def test_moves_are_the_same_whatever_the_unseen_cards_are(name, game, draw):
    episode, _ = played(name, game, shuffled(2), draw=draw)
    positions, exchanged = [position.copy() for position in episode.replay()], 0
    for step in (0, len(positions) // 6, len(positions) // 3, len(positions) // 2):
        deal = with_unseen_exchanged(positions[step], random.Random(step))
        other, _ = played(name, game, deal, draw=draw)
        assert other.actions[: step + 1] == episode.actions[: step + 1]
        assert other.notes[: step + 1] == episode.notes[: step + 1]
        exchanged += deal != episode.deal
    assert exchanged >= 2


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", AGENTS)
def test_a_batch_plays_like_single_games(name, game):
    deals = seeded_deals(PLAY, 0, 0, 4 if name.startswith("search") else 12)
    agent = load_agent(name, game)
    singles = [play_game(agent, Position(game, deal_line(deal)), 7, True) for deal in deals]
    assert play_batch(agent, agent.game, agent.options, deals, [7] * len(deals), True) == singles


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "name", ["random", "greedy", "heuristic", "ppo", "td", "search@budget=30000"]
)
@pytest.mark.parametrize(
    "options",
    [
        {"passes": 1, "draw": 1},
        {"passes": 3},
        {"stock": "direct"},
        {"prune": True},
        {"open_cards": True},
    ],
    ids=str,
)
@pytest.mark.slow
def test_agents_play_legally_under_other_options(name, game, options):
    positions = [played(name, game, shuffled(seed), **options)[1] for seed in range(3)]
    assert sum(position.foundation for position in positions) > 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "game", "draw", "least"),
    [
        ("heuristic", "klondike", 3, 0.34),
        ("heuristic", "klondike", 1, 0.61),
        ("heuristic", "kabale", 3, 0.14),
        ("ppo", "klondike", 3, 0.46),
        ("ppo", "klondike", 1, 0.70),
        ("ppo", "kabale", 3, 0.195),
    ],
)
def test_the_agents_keep_their_strength(name, game, draw, least):
    """Each floor is two standard errors below the agent's rate."""
    assert win_rate(batch_of(name, game, seeded_deals(PLAY, 1, 0, 2000), draw=draw)) > least


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_search_beats_ppo(game):
    """On so many deals the gain is about three standard errors."""
    deals = seeded_deals(PLAY, 1, 0, 400)
    assert win_rate(batch_of("search", game, deals)) > win_rate(batch_of("ppo", game, deals))


VEGAS = [{"draw": 3, "passes": 3, "reward": "vegas"}, {"draw": 1, "passes": 1, "reward": "vegas"}]


def money(name, count, options):
    games = batch_of(name, "klondike", seeded_deals(PLAY, 1, 0, count), **options)
    return np.mean([game.total for game in games])


@pytest.mark.slow
@pytest.mark.parametrize(("options", "least"), [(VEGAS[0], 9), (VEGAS[1], -1)], ids=str)
def test_ppo_keeps_its_strength_at_vegas(options, least):
    assert money("ppo", 4000, options) > least


@pytest.mark.parametrize("options", VEGAS, ids=str)
def test_under_a_limit_search_does_not_depend_on_the_unseen_hand(options):
    episode, _ = played("search@budget=30000", "klondike", shuffled(2), **options)
    for step, position in list(enumerate(episode.replay()))[:20:4]:
        deal = with_unseen_exchanged(position, random.Random(step))
        other, _ = played("search@budget=30000", "klondike", deal, **options)
        assert other.actions[: step + 1] == episode.actions[: step + 1]


@pytest.mark.parametrize("rules", [{}, {"passes": 3}], ids=str)
def test_for_money_search_leaves_no_card_that_could_go_up(rules):
    for seed in range(12):
        _, position = played(
            "search@budget=30000", "klondike", shuffled(seed), reward="vegas", **rules
        )
        moves = legal_moves("klondike", position.observation, position.mask)
        assert "foundation" not in [move.target for move in moves]


def test_for_money_the_adapter_returns_the_cards_that_were_taken_back_in_vain():
    deals = seeded_deals(PLAY, 1, 0, 300)
    paid = batch_of("heuristic", "klondike", deals, **VEGAS[1])
    unpaid = batch_of("heuristic", "klondike", deals, draw=1, passes=1)
    gains = [one.foundation - other.foundation for one, other in zip(paid, unpaid, strict=True)]
    assert min(gains) == 0
    assert max(gains) > 0


@pytest.mark.parametrize("name", ["ppo", "td", "search"])
@pytest.mark.parametrize(
    ("game", "options", "learnt"),
    [
        ("klondike", {}, None),
        ("klondike", VEGAS[1], None),
        ("klondike", {"reward": "vegas"}, "Klondike, draw 3"),
        ("klondike", VEGAS[1] | {"passes": 3}, "Klondike, draw 1, 1 pass, reward=vegas"),
        ("klondike", VEGAS[0] | {"passes": 2}, "Klondike, draw 3, 3 passes, reward=vegas"),
        ("kabale", {"draw": 1}, "Kabale, draw 3"),
        ("kabale", {"draw": 1, "passes": 1}, "Kabale, draw 3, 3 passes"),
    ],
)
def test_an_agent_with_the_nearest_weights_says_which(name, game, options, learnt):
    said = [words for words in load_agent(name, game, options).uses if "weights" in words]
    assert said == ([f"the weights of ({learnt})"] if learnt else [])


def test_a_plan_may_pass_through_an_earlier_position():
    class Planner(BatchAgent):
        def _choose(self, observations, masks, games):
            return np.array([next(line)])

    there_and_back = ["9H→TC", "9H→TS", "9H→TC"]
    line = (parse_action("klondike", name) for name in there_and_back)
    hidden = ";".join(f"{pile}: {'?? ' * (pile - 1)} {pile}C" for pile in range(3, 8))
    position = typed("klondike", f"1: TC; 2: TS 9H; {hidden}", stock="direct")
    agent = DirectMoves(Planner("klondike"), {"stock": "direct"}, prune=False)
    for name in there_and_back:
        action = agent.act(position.observation, position.mask)
        assert action_name("klondike", action) == name
        position.step(action)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", ["greedy", "heuristic"])
@pytest.mark.parametrize("options", [{}, {"prune": True}, {"prune": True, "draw": 1}], ids=str)
def test_the_adapters_turning_costs_no_game(name, game, options):
    agent = name if (name, game) != ("greedy", "kabale") else "greedy@direct=true"
    deals = seeded_deals(PLAY, 0, 0, 300)
    turned, direct = (batch_of(agent, game, deals, **options, stock=s) for s in ("turn", "direct"))
    turn = parse_action(game, "turn")
    for stalled in (played for played in turned if played.end == "stalled"):
        assert stalled.actions[-100:].count(turn) < 20  # its own moves to and fro did that
    assert win_rate(turned) >= win_rate(direct) - 0.01 > 0


@pytest.mark.parametrize(("draw", "least"), [(3, 42), (1, 74)])
def test_the_adapter_refuses_a_stall_limit_that_its_turning_could_reach(draw, least):
    deals = seeded_deals(PLAY, 0, 0, 300)
    usual = batch_of("heuristic", "klondike", deals, draw=draw)
    assert batch_of("heuristic", "klondike", deals, draw=draw, stall_limit=least) == usual
    with pytest.raises(ValueError, match=f"give {least} or more, or add stock=direct"):
        load_agent("heuristic", "klondike", {"draw": draw, "stall_limit": least - 1})
    with pytest.raises(ValueError, match="give 100 or more"):
        load_agent("greedy", "klondike", {"draw": draw, "stall_limit": 99})
    assert batch_of("greedy", "klondike", deals, stall_limit=24, stock="direct")


def test_a_game_that_is_given_up_has_its_reason():
    def reasons(agent):
        return {episode_of(agent, "klondike", shuffled(seed)).reason for seed in range(40)}

    assert reasons("heuristic") >= {"", "no move left"}
    assert "no progress" in reasons("heuristic@takes_back=50")
    assert reasons(lambda observation, mask: None) == {"resigned"}


def test_greedy_never_repeats_a_position():
    for seed in range(10):
        episode, _ = played("greedy", "klondike", shuffled(seed), stock="direct")
        tables = [position.table() for position in episode.replay()]
        assert len(set(tables)) == len(tables)


def test_random_is_uniform():
    position, agent = (
        Position("klondike", shuffled(4), stock="direct", draw=1),
        load_agent("random", "klondike"),
    )
    masks = np.tile(position.mask, (6000, 1))
    masks[:, -1] = True
    counts = np.bincount(agent.act_batch(np.tile(position.observation, (6000, 1)), masks))
    np.testing.assert_allclose(counts / 6000, masks[0] / masks[0].sum(), rtol=0.2)


def test_the_adapter_looks_through_the_hand_once():
    episode, _ = played("ppo", "klondike", shuffled(0))
    assert episode.actions[:8] == [156] * 8
    assert episode.notes[:8] == [None] * 8
    for note, position, action in zip(
        episode.notes, episode.replay(), episode.actions, strict=False
    ):
        if note:
            assert str(action) in note["scores"]
            assert all(position.mask[int(offered)] for offered in note["scores"])
            assert sum(note["scores"].values()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("heuristic", {"memory": False}, "memory=True"),
        ("search@fast", {}, "budget"),
        ("search@100000", {}, "as in search@budget=100000"),
        ("search@budget=0", {}, "budget"),
        ("heuristic@turn_up=1", {}, "no weight 'turn_up': try turns_up"),
        ("heuristic@turns_up=high", {}, "must be a number"),
        ("heuristic@direct=false", {}, "always makes direct moves"),
        ("ppo@budget=1", {}, "ppo has no key budget; its keys are direct"),
        ("search@budget=1,budget=2", {}, "given twice"),
        ("agent.py", {}, "agent.py:Player"),
        ("model.zip", {}, "sb3:model.zip"),
        ("sb3:missing", {}, "cannot read missing.zip"),
        ("genius", {}, "unknown agent"),
        ("no_such_module:Agent", {}, "No module named"),
        ("math:pi", {}, "float has no act method, and is not a function"),
    ],
)
def test_an_agent_that_cannot_be_made_says_why(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(name, "klondike", options)


def test_rules_without_weights_are_refused_with_the_command_that_trains_some():
    with pytest.raises(ValueError, match="kabale train kabale --draw 3 --passes 3 --policy cards"):
        load_agent("cards", "kabale", {"passes": 3})


def test_an_observation_from_no_game_is_refused():
    position = Position("klondike", shuffled(0), stock="direct")
    with pytest.raises(ValueError, match="no game gives"):
        load_agent("heuristic", "klondike").act(position.observation // 2 + 1, position.mask)


def test_parameters_reach_the_built_in_agents():
    deals = seeded_deals(PLAY, 0, 0, 20)
    usual, same, other = (
        batch_of(f"heuristic{keys}", "klondike", deals)
        for keys in ("", "@turns_up=3", "@turns_up=-9")
    )
    assert usual == same != other
    assert load_agent("search@budget=5000", "kabale").agent.budget == 5000
    assert load_agent("search@budget=7", "kabale").agent.budget == 7


@pytest.mark.parametrize(("name", "is_borrowed"), [("ppo", False), ("td", True), ("search", True)])
def test_for_wins_under_a_limit_only_ppo_has_weights_of_its_own(name, is_borrowed):
    uses = load_agent(name, "klondike", {"passes": 3}).uses
    assert ("the weights of (Klondike, draw 3, 3 passes, reward=vegas)" in uses) == is_borrowed
