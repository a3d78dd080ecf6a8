"""A position as text, and the game played in text."""

import json
import pickle
import random
import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers import GAMES, env_id, games_with_options, make, shuffled, wander
from kabale_agents import load_agent
from kabale_agents.core.playing import play_game
from kabale_env import Position, action_name, from_text, legal_moves, parse_action, to_text
from kabale_env.text import typed_position
from kabale_env.wrappers import TextGame
from reference import NAMES

played = st.tuples(games_with_options(), st.integers(0, 10**6), st.integers(0, 150)).map(
    lambda drawn: wander(drawn[0][0], *drawn[1:], **drawn[0][1])[0]
)
SMALL = """draw: 3
foundations: JC JD JH TS
1: KD QS
3: ?? <QH> KS
waste: JS
hand: QC ?? ??
"""


@given(played)
@example(
    wander("klondike", 0, 134, prune=True, memory=False, draw=1, stall_limit=15, auto_win=False)[0]
)
@settings(max_examples=300)
def test_a_position_goes_to_text_and_back_and_shows_no_unseen_card(position):
    game = position.game.name
    text = to_text(game, position.observation)
    np.testing.assert_array_equal(from_text(game, text), position.observation)
    seen = int(position.states["seen"][0])
    assert all(seen >> NAMES.index(name) & 1 for name in re.findall(r"\b[2-9TJQKA][CDHS]\b", text))


@given(played)
def test_the_view_of_a_move_says_what_the_move_does(position):
    moves = legal_moves(position.game.name, position.observation, position.mask)
    assert [move.action for move in moves] == np.flatnonzero(position.mask).tolist()
    for move in moves[:-1]:
        after = position.copy()
        after.step(move.action)
        if not after.won:
            assert move.turns_up == (after.face_down < position.face_down)
            assert after.table().locate(NAMES.index(move.card))[:2] == (
                move.target,
                move.target_index,
            )


@given(played, st.randoms(), st.sampled_from([str.lower, str.upper]), st.booleans())
def test_a_position_as_people_type_it(position, rng, case, with_signs):
    game = position.game.name
    lines = [line for line in to_text(game, position.observation).splitlines() if line[-1] != ":"]
    text = "\r\n\r\n".join(f" {line}  # a note" for line in rng.sample(lines, len(lines)))
    suits = dict(zip("CDHS", "♣♦♥♠" if with_signs else "CDHS", strict=True))
    text = re.sub(r"\b(\w)([CDHS])\b", lambda m: m[1].replace("T", "10") + suits[m[2]], text)
    np.testing.assert_array_equal(from_text(game, case(text)), position.observation)


@given(played, st.data())
@settings(max_examples=300)
def test_a_slip_gives_a_sound_position_or_names_its_line(position, data):
    game = position.game.name
    text = to_text(game, position.observation)
    start = data.draw(st.integers(0, len(text) - 1))
    slip = data.draw(st.text("AKT0159CH?<>: \n-", max_size=1))
    try:
        found = from_text(game, text[:start] + slip + text[start + 1 :])
    except ValueError as error:
        found = str(error)
    if isinstance(found, str):
        assert re.match(r"line \d+: \S", found)
    else:
        np.testing.assert_array_equal(from_text(game, to_text(game, found)), found)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("waste: JS", "waste: KD", "line 5: KD appears twice: here and on line 3"),
        ("waste: JS", "waste: 2C", "line 5: 2C appears twice: here and on line 2"),
        ("KD QS", "KD QD", "line 3: QD cannot lie on KD"),
        ("QC ?? ??", "QC ??", "line 6: too few cards: 51, not 52"),
        ("?? <QH> KS", "KS ?? <QH>", "line 4: a pile goes from bottom to top"),
        ("3:", "2:", "line 4: column 2 has at most 1 face-down"),
        ("3:", "8:", "line 4: expected a label and a colon"),
        ("3:", "1:", "line 4: '1' is given twice"),
        ("JS", "JX", "line 5: unknown card 'JX'"),
        ("draw: 3", "draw: 2", "line 1: draw must be 1 or 3"),
        ("draw: 3", "draw 1", "line 1: expected a label and a colon"),
    ],
)
def test_an_impossible_position_gets_its_line_and_cause(old, new, cause):
    from_text("klondike", SMALL)
    with pytest.raises(ValueError, match=re.escape(cause)):
        from_text("klondike", SMALL.replace(old, new))


@given(played, st.randoms(), st.integers(0, 9))
def test_a_player_may_forget_any_card_of_the_hand_or_under_the_waste(position, rng, seed):
    game = position.game.name

    def forget(line):
        return re.sub(r"\w\w(?= )", lambda card: rng.choice([card[0], "??"]), line[0])

    text = re.sub(r"(?m)^(waste|hand): .*", forget, to_text(game, position.observation))
    typed = Position.sample(game, from_text(game, text), seed)
    np.testing.assert_array_equal(typed.observation, from_text(game, text))
    assert typed.table().waste.count(-1) + typed.table().hand.count(-1) == sum(
        line.count("??") for line in text.splitlines() if line.startswith(("waste", "hand"))
    )
    while not typed.end:  # a forgotten card that comes to the top is known again
        assert typed.table().waste[-1:] != (-1,)
        typed.step(rng.choice(np.flatnonzero(typed.mask).tolist()))


@pytest.mark.parametrize(
    ("game", "table"),
    [
        ("klondike", "foundations: KC KD KH 9S"),
        (
            "kabale",
            "base: AC\n"
            + "".join(f"row {n + 1}: {' '.join(NAMES[:48][13 * n :][:13])}\n" for n in range(4)),
        ),
    ],
    ids=["klondike", "kabale"],
)
def test_an_agent_plays_on_into_a_forgotten_waste(game, table):
    position = typed_position(game, f"draw: 1\npasses left: 0\n{table}\n1: KS\nwaste: ?? ?? TS", {})
    position.change_options(auto_win=game == "kabale")
    played = play_game(load_agent("heuristic", game, position.options.as_dict()), position, 0)
    assert played.failure is None
    assert played.foundation > 48


def test_a_solvitaire_game_in_progress():
    record = {
        "tableau piles": [["KD", "12S"], [], ["Kc", "Qh", "KS"], [], [], [], []],
        "foundations": ["JC", "JD", "JH", "10S"],
        "waste": ["JS"],
        "stock": ["QD", "KH", "QC"],
    }
    typed = SMALL.replace("?? <QH>", "<KC> <QH>").replace("?? ??", "KH QD").replace("w: 3", "w: 1")
    found = from_text("klondike", json.dumps(record, indent=1), draw=1)
    np.testing.assert_array_equal(found, from_text("klondike", typed))


@pytest.mark.parametrize("game", GAMES)
def test_parse_action_inverts_action_name(game):
    actions = range(Position(game, shuffled(0)).mask.size)
    assert [parse_action(game, action_name(game, action)) for action in actions] == list(actions)


@pytest.mark.parametrize("text", ["9h->ts", "9♥ → 10♠", " 9H to TS.", "**9H onto the 10S**"])
def test_a_move_as_people_type_it(text):
    assert action_name("klondike", parse_action("klondike", text)) == "9H→TS"


@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("game", GAMES)
def test_the_text_game_passes_the_checker_and_is_the_same_game(game):
    check_env(TextGame(make(game)), skip_render_check=True)
    env, plain, rng = TextGame(make(game)), make(game), random.Random(0)
    (text, info), (observation, _) = env.reset(seed=1), plain.reset(seed=1)
    assert env.step("I resign")[-1]["illegal"]
    text, info = env.reset(seed=1)
    while not info["end"]:
        assert text in env.observation_space
        assert to_text(game, observation) in text
        assert text.endswith(f"Legal moves: {', '.join(info['moves'])}")
        move = rng.choice(info["moves"])
        text, reward, _, _, info = env.step(move)
        observation, same_reward, *_ = plain.step(parse_action(game, move))
        assert reward == same_reward


def test_the_text_game_reads_a_whole_reply_and_says_why_it_plays_none():
    env, twin = TextGame(make("klondike")), TextGame(make("klondike"))
    _, info = env.reset(seed=0)
    twin.reset(seed=0)
    move = info["moves"][0]
    assert env.step(f"I will not turn the hand.\n**Move:** {move}")[:2] == twin.step(move)[:2]
    for reply, fault in (("I like to turn.", "missing"), ("Move: KS→foundation", "illegal")):
        info = env.step(reply)[-1]
        assert (info["illegal"], info["fault"]) == (True, fault)
    assert pickle.loads(pickle.dumps(env)).step("turn")[-1]["fault"] == ""
    strict = TextGame(make("klondike", illegal="raise"))
    strict.reset(seed=0)
    with pytest.raises(ValueError, match="final answer is ambiguous"):
        strict.step(f"Move: {move} or turn")


@pytest.mark.parametrize(
    ("mode", "keys"),
    [("sync", {}), ("async", {}), ("async", {"copy": False}), ("async", {"shared_memory": False})],
)
def test_the_text_game_is_the_same_in_a_vector_env(mode, keys):
    singles = [TextGame(make("kabale")) for _ in range(2)]
    expected = [env.reset(seed=seed) for seed, env in enumerate(singles)]
    envs = gym.make_vec(env_id("kabale"), 2, mode, keys, [TextGame])
    try:
        texts, infos = envs.reset(seed=0)
        for _ in range(5):
            assert isinstance(texts, tuple) or "copy" in keys
            assert list(texts) == [step[0] for step in expected]
            replies = [f"Move: {infos['moves'][0][0]}", "Hello"]
            texts, *_, infos = envs.step(replies)
            expected = [env.step(reply) for env, reply in zip(singles, replies, strict=True)]
            assert list(infos["fault"]) == ["", "missing"]
    finally:
        envs.close(timeout=10)
