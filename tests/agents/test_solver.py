import random
import tracemalloc

import numpy as np
import pytest

from helpers import GAMES, episode_of, shuffled, wander
from kabale_agents import solve
from kabale_agents.solver.analysis import analyse
from kabale_env import Episode, Position, planes

# Winnable at draw 1 only by playing 3C up and at once taking it back.
TAKE_BACK = (
    "AC 6C 2C AD 5C 2H AH AS 4H 3C KH 5H 3H 3S 2S KD 4D 3D 2D 4C 6S KC KS 6D 5D 5S "
    "6H 4S QC QD QH QS JC JD JH JS TC TD TH TS 9C 9D 9H 9S 8C 8D 8H 8S 7C 7D 7H 7S"
)
# Winnable at draw 1, but a plain depth-first search is lost in it for hours.
DEEP = (
    "KD JS 5H 7S QC 3D 4H AH TH AC JH 4C 9C 2H 6C 2S 6H 4S AD 7C 9D JC 4D 9H 6S TC "
    "TD 2C 8S 3S 8C 5C QD AS 6D QH 2D KH JD KS 8D 5S 7D 3H TS QS 7H 8H 5D 9S 3C KC"
)
# These have verdicts from independent solvers.
ONLY_DRAW_ONE = (
    "JD 6H 5H 7H 7C 5C 7D 2D 9H KD KH 9C AS JS 8H TS 8D 3D QS 8S 5D TC 6C TH 9D 3H "
    "4H 2C AH AD TD QH 3C 5S 4C JC 2H 7S 4S 6S KS AC 2S 6D 9S KC JH QD QC 8C 3S 4D"
)
NEVER = (
    "8S 8C 6D QS KD 3D 8D TD 7C 6H 3S JH QC KC TC KS JC JD QH 9H 4C JS 8H KH 2C 7S "
    "AC AD 2S 9S 5S 4H 7D 3C AH 5H 2H 5D 6S 6C TS 2D 7H 3H 9D TH 4D 5C AS QD 4S 9C"
)
KABALE_LOST = (
    "7C TC 5H 5S 9C 6H KC 7D 5D 3H KD 3C JS 4D 8H 8C QH 4S 4C TH 7S 6S TS 2D 9H 8S "
    "KH AD 7H JC AC TD QS JD JH 5C AS 3D 6C 2H 2C 8D 9S 2S QC 3S 6D 9D KS 4H AH QD"
)
KABALE_WON = (
    "QC 2C AD AH 7C QS JH 3S KD 6C TS 7D 4H 2S 5H 8H 7H 9C JD AS AC JS 3C KH 8D 8C "
    "2H 7S 9D 5S 6S 4C TC 6H 9S 4S 4D 6D 5C 3H 5D KS 9H TD 8S 2D KC QH QD 3D JC TH"
)
# Takes many millions of positions at draw 3.
HARD = (
    "6C 7D TD 9D 6H 4C 4D 8H QC AS TC AH JS TS 2D AC 5D 7S 6D 4S 5S AD KS 8D 2S 7H "
    "JC KD 3C 2H 2C 9S KC 4H JH QD 3H 9H 5C 8S 8C 5H 3D 9C 6S 7C KH TH QH 3S QS JD"
)
RULES = [{"draw": 3}, {"draw": 1}, {"draw": 3, "passes": 2}, {"draw": 1, "passes": 1}]


def wins(position, actions):
    position = position.copy()
    return not any(position.step(action)[-1]["illegal"] for action in actions) and position.won


@pytest.mark.parametrize(
    ("game", "deal", "draw", "verdict"),
    [
        ("klondike", TAKE_BACK, 1, "winnable"),
        ("klondike", DEEP, 1, "winnable"),
        ("klondike", ONLY_DRAW_ONE, 1, "winnable"),
        ("klondike", ONLY_DRAW_ONE, 3, "unwinnable"),
        ("klondike", NEVER, 1, "unwinnable"),
        ("kabale", KABALE_WON, 3, "winnable"),
        ("kabale", KABALE_LOST, 3, "unwinnable"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_known_verdicts(game, deal, draw, verdict):
    solution = solve(game, deal, draw=draw, seconds=60)
    assert solution.verdict == verdict
    assert wins(Position(game, deal, draw=draw), solution.actions) == (verdict == "winnable")


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("rules", [*RULES, {"stock": "direct"}], ids=str)
def test_lines_from_the_middle_of_a_game_win(game, rules):
    positions = [wander(game, seed, seed % 4, **rules)[0] for seed in range(60)]
    solutions = [(position, solve(position, seconds=0.02)) for position in positions]
    assert all(wins(position, s.actions) == (s.verdict == "winnable") for position, s in solutions)
    assert any(s.verdict != "unknown" for _, s in solutions)


def test_a_line_goes_to_the_last_card_without_auto_win():
    solution = solve("klondike", DEEP, draw=1, auto_win=False, seconds=60)
    assert wins(Position("klondike", DEEP, draw=1, auto_win=False), solution.actions)


def small_position(game, rng, rules):
    """Most cards are home, and the others lie at random, deep enough to be a puzzle."""
    observation = Position(game, shuffled(0), dtype="int8", **rules).observation
    fields = planes(game, observation)
    for name in ("foundation", "top", "pile", "height", "stock_place", "pile_size"):
        fields[name][:] = 0
    if game == "klondike":
        floor = rng.randint(6, 8)
        home = [13 * suit + rank for suit in range(4) for rank in range(floor + rng.randint(-1, 1))]
        sizes = [min(column + 1, rng.randint(2, 4)) for column in range(7)]
    else:
        suits, opened = rng.sample(range(4), 4), rng.randint(1, 4)
        fields["base_rank"][...], fields["row_suit"][:] = 0, suits[:opened] + [-1] * (4 - opened)
        counts = sorted((rng.randint(8, 13) for _ in range(opened)), reverse=True)
        home = [
            13 * suit + rank for suit, n in zip(suits, counts, strict=False) for rank in range(n)
        ]
        sizes = [rng.randint(1, 4) for _ in range(4)]
    fields["foundation"][home], fields["foundation_high"][...] = 1, len(home)
    rest = rng.sample(sorted(set(range(52)) - set(home)), 52 - len(home))
    for pile, size in enumerate(sizes):
        cards, rest = rest[:size], rest[size:]
        if game == "klondike" and rng.random() < 0.9:  # low cards under high ones make it hard
            cards.sort(key=lambda card: card % 13)
        fields["pile"][cards], fields["height"][cards] = pile + 1, range(1, len(cards) + 1)
        fields["pile_size"][pile], fields["top"][cards[-1:]] = len(cards), 1
        fields["pile_face_down"][pile] = len(cards[1:])
    if len(rest) > 35:
        return small_position(game, rng, rules)
    fields["stock_place"][rest] = range(1, len(rest) + 1)
    waste = rng.randint(0, len(rest))
    fields["waste_size"][...], fields["fan_size"][...] = waste, min(waste, 1)
    fields["hand_size"][...], fields["top"][rest[:waste][-1:]] = len(rest) - waste, 1
    return Position.sample(game, observation, 0, stall_limit=127)


def successors(position):
    for action in np.flatnonzero(position.mask).tolist():
        child = position.copy()
        child.states["stall"] = 0
        child.step(action)
        yield child


def can_be_won_unpruned(position, most):
    """Tries every legal action of the environment. None if there are too many positions."""
    frontier, visited = [position], set()
    while frontier and len(visited) < most:
        position = frontier.pop()
        if position.won:
            return True
        state = position.states[0]
        key = [
            state[name].tobytes() for name in ("pile_of", "height_of", "stock_place", "foundation")
        ]
        key = (*key, state["waste_size"], state["passes_left"], position.table().foundations)
        if key not in visited:
            visited.add(key)
            frontier += successors(position)
    return None if frontier else False


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("rules", RULES, ids=str)
@pytest.mark.slow
def test_the_pruned_search_agrees_with_an_unpruned_one(game, rules):
    rng, agreed = random.Random(0), {"winnable": 0, "unwinnable": 0}
    for _ in range(3000):
        position = small_position(game, rng, rules)
        verdict = solve(position, seconds=60).verdict
        if agreed[verdict] < 8 and (truth := can_be_won_unpruned(position, 400)) is not None:
            assert truth == (verdict == "winnable")
            agreed[verdict] += 1
        if min(agreed.values()) == 8:
            return
    pytest.fail(f"too few positions were small enough: {agreed}")


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("rules", RULES, ids=str)
def test_no_move_leads_from_a_lost_position_to_a_winnable_one(game, rules):
    """Unlike the unpruned search, this reaches positions with many take-backs."""
    rng = random.Random(1)
    positions = (small_position(game, rng, rules) for _ in range(5000))
    lost = (p for p in positions if solve(p, seconds=60).verdict == "unwinnable")
    for _ in range(10):
        position = next(lost)
        for _ in range(10):
            children = list(successors(position))
            assert {solve(child, seconds=60).verdict for child in children} == {"unwinnable"}
            position = rng.choice(children)


def test_prune_keeps_a_winning_line():
    lines = 0
    for seed in range(40):
        solution = solve("klondike", shuffled(seed), seconds=0.05, stock="direct")
        pruned = Position("klondike", shuffled(seed), stock="direct", prune=True)
        assert wins(pruned, solution.actions) == (solution.verdict == "winnable")
        lines += bool(solution.actions)
    assert lines > 20


def test_running_out_of_time_or_memory_gives_unknown():
    assert solve("klondike", HARD, seconds=0.01).verdict == "unknown"
    tracemalloc.start()
    assert solve("klondike", HARD, seconds=600, memory_mb=8).verdict == "unknown"
    assert tracemalloc.get_traced_memory()[1] < 8 << 20
    tracemalloc.stop()


@pytest.mark.parametrize("arguments", [{"seconds": 0}, {"memory_mb": 0}, {"draw": 2}], ids=str)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        solve("klondike", DEEP, **arguments)


def test_analysis_finds_the_move_that_lost():
    findings = set()
    for seed in range(25):
        position = Position("kabale", shuffled(seed))
        episode = episode_of("greedy", "kabale", position.deal)
        analysis = analyse(episode, seconds=60)
        findings.add(analysis.verdict)
        if analysis.verdict == "lost by a move":
            before = [position.copy() for position in episode.replay()][analysis.decided_at]
            for action, verdict in (
                (analysis.action, "unwinnable"),
                (analysis.better, "winnable"),
            ):
                after = before.copy()
                after.change_options(stock="direct")
                after.step(action)
                assert solve(after).verdict == verdict
    assert findings >= {"lost by a move", "unwinnable deal"}


@pytest.mark.parametrize(
    ("deal", "seconds", "finding"),
    [(HARD, 0.01, "unknown"), (shuffled(0), 60, "still winnable")],
    ids=["hard", "easy"],
)
def test_analysis_of_a_game_given_up_at_once(deal, seconds, finding):
    episode = Episode.starting(Position("klondike", deal), "quitter")
    assert analyse(episode, seconds).verdict == finding


@pytest.mark.parametrize("rules", [{}, {"passes": 3}, {"draw": 1}], ids=str)
def test_a_line_wins_in_the_pruned_game_that_it_was_asked_for(rules):
    easy = [s for s in range(40) if solve("klondike", shuffled(s), seconds=0.02, **rules).actions]
    assert len(easy) > 10
    for seed in easy:
        position = Position("klondike", shuffled(seed), prune=True, illegal="raise", **rules)
        assert wins(position, solve(position, seconds=60).actions)
