"""What moves are worth, the review of games, and advice for a real table."""

import json
import random

import numpy as np
import pytest

from helpers import episode_of, made, shuffled, typed, wander, with_unseen_exchanged
from kabale_agents import move_values, seen_at
from kabale_agents.core.decisions import decisions
from kabale_agents.core.playing import play_game
from kabale_env import Position, Positions, action_name, legal_moves, parse_action, write_episodes
from kabale_training import analyse, benchmark
from kabale_training.analysis.reviewing import review_of
from kabale_training.analysis.summary import with_summary
from kabale_training.results.analysis import AnalysisTotals, GameAnalysis, Mistake, Review

QUICK = {"budget": 8192}
BURIES_AN_ACE = """foundations: AH
1: 4C
2: ?? 7S
3: ?? ?? 8C
4: ?? ?? ?? 6C
5: ?? ?? ?? ?? 6H
6: ?? ?? ?? ?? ?? 4D
7: ?? ?? ?? ?? ?? ?? 6D
"""
LAST_CARDS = "draw: 1; passes left: 0; foundations: KC KD KH 9S; 1: JS; 2: KS; waste: QS TS; hand:"


@pytest.mark.parametrize(
    ("game", "options"),
    [("klondike", {}), ("kabale", {}), ("klondike", {"passes": 3, "reward": "vegas"})],
)
@pytest.mark.parametrize("steps", [0, 5, 40])
def test_values_depend_on_the_observation_and_the_seed_alone(game, options, steps):
    position, actions = wander(game, 3, steps, **options)
    twin = Position(game, with_unseen_exchanged(position, random.Random(0)), **options)
    for action in actions:
        twin.step(action)
    values = move_values(game, position.observation, **QUICK, **options)
    assert values == move_values(game, twin.observation, **QUICK, **options)
    assert list(values.values()) == sorted(values.values(), reverse=True)
    low, high = (-52, 208) if options else (0, 1)
    assert all(low <= value <= high for value in values.values())
    if not steps:
        assert values != move_values(game, position.observation, seed=1, **QUICK, **options)


def test_the_moves_are_those_that_the_adapter_offers():
    offered = []
    agent = made(lambda observation, mask: offered.append(mask.nonzero()[0]), "KlondikeDraw3")
    for seed in range(5):
        position = Position("klondike", shuffled(seed))
        for action in play_game(agent, position.copy(), 0).actions:
            position.step(action)
        values = move_values("klondike", position.observation, **QUICK)
        assert sorted(values) == offered[-1].tolist()


def test_a_sure_win_and_a_sure_loss_have_exact_values():
    position = typed("klondike", LAST_CARDS, reward="vegas")
    up = parse_action("klondike", "TS→foundation")
    assert move_values("klondike", position.observation)[up] == 1
    assert move_values("klondike", position.observation, reward="vegas")[up] == 208
    with pytest.raises(ValueError, match="budget"):
        move_values("klondike", position.observation, budget=0)


DEAD_END = (
    "draw: 3; passes left: 0; pass: 3; foundations: 3C AH; 1: 3S 2H; 2: ?? 9D 8C 7H 6C 5D 4S 3D;"
    "3: JS; 4: ?? ?? QH JC TD 9C 8H; 5: ?? ?? ?? ?? 6H; 6: 2D; 7: ?? ?? ?? ?? ?? ?? QS; hand:;"
    "waste: JD 2S 4C 9H 6D TS TH QD KC 7S 6S KD 4D 4H TC 9S QC"
)


def test_advice_promises_no_more_than_a_dead_end_pays(kabale, folder):
    (folder / "p.txt").write_text(DEAD_END.replace(";", "\n"))
    kabale("advise VegasDraw3 p.txt --json a.json")
    moves = json.loads((folder / "a.json").read_text("utf-8"))["moves"]
    assert {move["name"]: move["value"] for move in moves}["2H→foundation"] == pytest.approx(-27)


def test_a_decision_is_judged_where_the_turning_towards_it_began():
    episode = episode_of("greedy", "klondike", shuffled(2))
    positions = list(episode.replay())
    found = list(decisions(episode, positions))
    steps = [step for step, action in enumerate(episode.actions) if action != 156]
    assert found == list(zip((8, *np.add(steps, 1)[:-1]), steps, strict=True))


@pytest.fixture(scope="module")
def reviewed():
    games = benchmark("klondike", "greedy", games=8, seed=3, jobs=0, episodes=True).episodes()
    return games, analyse(games, review=True, seconds=0.02, jobs=0)


def test_a_review_lists_mistakes_worst_first_and_its_totals_add_up(reviewed):
    games, losses = reviewed
    record = losses.as_dict()
    for game, result in zip(games, record["results"], strict=True):
        costs = [mistake["cost"] for mistake in result["mistakes"]]
        assert costs == sorted(costs, reverse=True)
        assert result["given_away"] == pytest.approx(sum(costs) + result["stopping_cost"])
        assert result["card_luck"] == pytest.approx(sum(m["luck"] for m in result["timeline"]))
        parts = result["start"] + result["card_luck"] - result["given_away"] + result["unexplained"]
        assert parts == pytest.approx(float(game.won))
        moves = [step for step, action in enumerate(game.actions) if action != 156]
        assert [moment["step"] for moment in result["timeline"]] == moves
        assert "luck" not in result
        for mistake in result["mistakes"]:
            assert game.actions[mistake["step"]] == mistake["action"] != mistake["better"]
    totals = record["agents"][0]["review"]
    assert totals["given_away"] == pytest.approx(sum(totals["given_away_by_kind"].values()))
    assert totals["given_away"] > 0.1
    assert totals["given_away"] == pytest.approx(sum(habit["cost"] for habit in totals["habits"]))
    for habit in totals["habits"]:
        low, high = habit["cost_ci95"]
        assert 0 <= low < habit["cost"] < high
    shown = str(losses)
    assert shown.index("bad cards or bad play") < shown.index("habits") < shown.index("hindsight")


@pytest.mark.slow
def test_the_figures_of_a_review_explain_most_of_a_strong_agents_games():
    games = benchmark("KabaleDraw3", "td", games=12, seed=3, jobs=0, episodes=True).episodes()
    reviews = [review_of(game) for game in games]
    unexplained = np.abs([review.unexplained for review in reviews]).mean()
    assert unexplained < np.abs([r.result - r.average_start for r in reviews]).mean() / 2


def review_with(start, card_luck, costs=(), result=0.0, measure="wins"):
    moves = {"decided_at": 40, "step": 41, "action": 0, "better": 1, "value": 0, "better_value": 0}
    words = {"words": "AH up", "better_words": "", "kind": "", "better_kind": ""}
    return Review(
        measure=measure,
        average_start=0.5 if measure == "wins" else 3,
        start=start,
        card_luck=card_luck,
        given_away=sum(costs),
        unexplained=result - start - card_luck + sum(costs),
        result=result,
        mistakes=[Mistake(cost=cost, **moves, **words) for cost in costs],
        stopping=None,
        stopping_cost=0,
        timeline=[],
    )


@pytest.mark.parametrize(
    ("review", "lost_to", "words"),
    [
        (review_with(0.04, -0.03), ["deal"], "Lost to a bad deal: the deal put the chance of"),
        (
            review_with(0.62, -0.58),
            ["cards"],
            "Lost to bad cards: the cards that turned up cost 58",
        ),
        (review_with(0.3, -0.25), ["deal", "cards"], "Lost to a bad deal and bad cards: "),
        (review_with(0.6, -0.1, [0.45]), ["play"], "step 42 (AH up) gave away 45 points."),
        (review_with(0.6, 0, [0.2, 0.3]), ["play"], "50 points; the worst was step 42"),
        (review_with(0.6, -0.2), [], "Lost, and the figures do not tell why"),
        (review_with(0.6, -0.2), [], "more than 20 points, and 40 points went unexplained."),
        (review_with(0.1, 0.8, result=1), [], "Won: "),
        (review_with(-30, 1, result=-27, measure="money"), ["deal"], "worth −$30 ($3 is average)"),
    ],
)
def test_the_summary_blames_only_what_outweighs_the_unexplained(review, lost_to, words):
    summed_up = with_summary(review)
    assert summed_up.lost_to == lost_to
    assert words in summed_up.summary


def test_behind_the_adapter_the_better_move_is_one_that_was_offered():
    rng = random.Random(0)

    def takes_back(observation, mask):
        """Moves between piles make the adapter mask the way back, which is often the best move."""
        moves = legal_moves("klondike", observation, mask)
        idle = [move for move in moves if move.source == "foundation" or not move.turns_up]
        return rng.choice(idle or moves).action

    scored = benchmark("KlondikeDraw3", takes_back, games=8, seed=1, jobs=0, episodes=True)
    found = 0
    for game in scored.episodes():
        for mistake in review_of(game).mistakes_with_stopping:
            assert seen_at(game, mistake.decided_at)[1][mistake.better]
            found += 1
    assert found > 10


@pytest.mark.slow
def test_under_vegas_putting_a_move_off_is_not_charged_turn_after_turn():
    games = benchmark("VegasDraw3", "td", games=10, jobs=0, episodes=True).episodes()
    for game in games:
        charged = {(m.step, m.better) for m in review_of(game).mistakes if m.action == 156}
        assert not any((step + 1, better) in charged for step, better in charged)


def test_an_old_journals_analysis_is_read():
    old = {"agent": "a", "end": "gave up", "verdict": "lost by a move", "words": "", "step": 9}
    analysis = GameAnalysis.checked(old | {"better": 3, "saving_card": 1, "kind": "k", "moves": 2})
    assert (analysis.decided_at, analysis.better) == (9, 3)
    assert AnalysisTotals.of([analysis]).losing_moves_by_kind == {"k": 1}


@pytest.mark.slow
def test_a_mistake_is_real_when_another_agent_plays_on(reviewed):
    gains, agent = [], made("ppo", "klondike", stock="direct")
    for game, result in zip(reviewed[0], reviewed[1].as_dict()["results"], strict=True):
        for worst in result["mistakes"][:1]:
            position = list(game.replay())[worst["decided_at"]]
            wins = []
            for action in (worst["better"], worst["action"]):
                many = Positions.sample("klondike", position.observation, 40, 0, stock="direct")
                many.step(np.full(40, action))
                wins.append(
                    np.mean(
                        [one.won or (not one.end and play_game(agent, one, 0).won) for one in many]
                    )
                )
            gains.append(wins[0] - wins[1])
    assert len(gains) >= 4
    assert np.mean(gains) > 0.1


def test_giving_up_a_good_game_is_charged_in_money(kabale, folder):
    episode = episode_of(
        lambda *_: None, "klondike", shuffled(5), "x" * 30, passes=3, reward="vegas"
    )
    other = episode_of(
        "heuristic", "klondike", shuffled(5), "y" + "x" * 30, passes=3, reward="vegas"
    )
    write_episodes("e.jsonl", [episode, other])
    shown = kabale("analyse e.jsonl --review --seconds 0.02 --jobs 0 --json a.json").out
    result = json.loads((folder / "a.json").read_text("utf-8"))["results"][0]
    assert (result["mistakes"], result["result"]) == ([], -52)
    stopping = result["stopping"]
    assert stopping["cost"] == result["stopping_cost"] == result["given_away"] > 10
    values = move_values("VegasDraw3", episode.last_position().observation, seed=1)
    assert stopping["better_value"] == round(values[stopping["better"]])
    assert values[stopping["better"]] == max(values.values())
    assert f"stopping too soon gave away ${stopping['cost']:.0f}" in result["summary"]
    assert "−$52.00" in shown
    assert "agent 2: yx" in shown


@pytest.mark.parametrize(
    ("waste", "unseen", "is_free"), [("QH AC", 21, False), ("QH 2S AC", 20, True), ("", 23, True)]
)
def test_a_look_through_the_hand_is_called_free_only_where_it_is(
    kabale, folder, waste, unseen, is_free
):
    (folder / "p.txt").write_text(f"{BURIES_AN_ACE}waste: {waste}\nhand: {'?? ' * unseen}")
    shown = kabale("advise klondike p.txt --json a.json").out
    moves = json.loads((folder / "a.json").read_text("utf-8"))["moves"]
    assert ("costs nothing" in shown) == is_free
    values = {move["name"]: move["value"] for move in moves}
    if is_free:
        assert moves[0]["name"] == "turn"
    else:  # played out, the two win equally often
        assert values["AC→foundation"] == pytest.approx(moves[0]["value"], abs=0.02)
    assert ("look through the hand" in shown) == (not is_free)


def test_advice_is_in_chances_or_in_money_and_allows_a_forgotten_waste(kabale, folder):
    lines = "draw: 1; passes left: 0; foundations: KC KD KH 8S; 1: KS; waste: ?? ?? ?? 9S; hand:"
    (folder / "p.txt").write_text(lines.replace(";", "\n"))
    assert "chance  move" in kabale("advise klondike p.txt --json a.json").out
    record = json.loads((folder / "a.json").read_text("utf-8"))
    values = {move["name"]: move["value"] for move in record["moves"]}
    # In whichever order the three lie, cards can be taken back to make room for them.
    assert values["9S→foundation"] == values[action_name("klondike", record["action"])] == 1
    assert "money  move" in kabale("advise klondike p.txt --option reward=vegas --json a.json").out
    assert json.loads((folder / "a.json").read_text("utf-8"))["moves"][0]["value"] == 208
