"""Reading a language model's reply. The examples are model-written and model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import GAMES
from kabale_env import action_name, games, parse_action
from kabale_env.text import markup
from kabale_env.text.replies import FAULTS, read_reply

LEGAL = {
    "klondike": ("9H→TS", "9H→TC", "AC→foundation", "KD→empty", "turn"),
    "kabale": ("9H→row", "AS→row", "turn"),
}


def read(reply, game="klondike", legal=None):
    """The move's name, or the fault."""
    legal = legal or [parse_action(game, name) for name in LEGAL[game]]
    action, fault = read_reply(game, reply, legal)
    assert (action is None) == (fault in FAULTS)
    return fault or action_name(game, action)


CHOSEN = [
    "9h ts",
    "I'll play the 9♥ onto the 10♠.",
    "Not 9H→TC. **Move:** 9♥️ -> 10♠️, which frees AC→foundation",
    "**Move**: `9H` → `TS`",
    "Ｍｏｖｅ：9H→TS",
    "Move: 9H -&gt; TS<|im_end|>",
    "Move: <9H→TS>",
    "Move: <9H> → <TS>",
    "Move: 9H (pile 3) → TS (pile 5)",
    "Move: 9H from the waste to TS",
    "Move: nine of hearts on top of the ten of spades",
    "Move: 9H→TS because it turns up a card.",
    "Move: 9H→TS (not 9H→TC)",
    "Move: 9H→TS, then AC→foundation",
    "Move: ~~9H→TC~~ 9H→TS",
    "Move: 9H→TS\r\n\r\nThis is better than AC→foundation. No other move turns up a card.",
    "Move: 9H→TS\nAC→foundation is weak here.",
    "Move: 9H→TS\nNext move: AC→foundation",
    "Move: 9H→TS\nReason: it frees a card, and I can move\non from there.",
    "Move: 9H→TS\n\nWould you like me to explain this move?",
    "The nine is stuck otherwise. Next move: 9H→TS",
    "- **Reason:** AC→foundation can wait\n- **Move:** 9H→TS",
    "AC→foundation can wait.\n\n### Final Answer\n\n> 9H→TS",
    "AC→foundation can wait, so here is my move:\n```text\n9H→TS\n```",
    "AC→foundation is not urgent, so the final answer is 9H→TS.",
    "If I am right, the ace can wait.\nAction: 9H→TS",
    r"Move: $9\heartsuit \to 10\spadesuit$",
    r"Move: \( \mathrm{9H} \xrightarrow{} \mathrm{TS} \)",
    "The final answer is\n\\[\n\\boxed{\\text{Move: } 9H \\Rightarrow TS}\n\\]",
    "Move: 9H→TS\n\n**Final Answer**\n$\\boxed{9H\\rightarrow TS}$",
    "<|begin_of_box|>9H→TS<|end_of_box|>",
    "<answer>\nThe best move is 9H→TS.\n</answer><reasoning>Move: 9H→TC fails</reasoning>",
    "AC→foundation can wait. <move>9H→TS</move>",
    '```json\n{"move": "9H->TS", "why": "But not Move: AC→foundation"}\n```',
    '{"candidates": [{"move": "9H→TC"}], "best_move": {"from": "9H", "to": "TS"}}',
    '{"name": "play", "arguments": {"move": "9H→TS"}}',
    "{'why': 'AC→foundation can wait', 'move': '9H→TS'}",
    "<|channel>thought\nMove: 9H→TC<channel|>9H→TS",
    "<|channel>thought\n<channel|>Move: 9H→TS",
    "<|START_THINKING|>Move: 9H→TC<|END_THINKING|><|START_RESPONSE|>9H→TS<|END_RESPONSE|>",
    "<|inner_prefix|>Move: 9H→TC<|inner_suffix|>9H→TS",
    "<seed:think>Move: 9H→TC</seed:think>9H→TS",
    "Move: 9H→TC\n[BEGIN FINAL RESPONSE]\nMove: 9H→TS\n[END FINAL RESPONSE]",
    "Here is my thought process: Move: 9H→TC Here is my response: 9H→TS",
    "[THINK]Move: 9H→TC[/THINK]9H→TS",
    "<think>I end with </think> and Move: 9H→TC</think>9H→TS",
    "<|channel|>analysis<|message|>Move: 9H→TC<|end|><|channel|>final<|message|>9H→TS",
    "Move: 9H→TC\nWait, that blocks the club.\nMove: 9H→TS",
    "Move: 9H→TC\nOops.\nMove: 9H→TS\nThis move:\n- turns up a card",
    "It frees the ace, which can then go up, so Move: 9H→TS",
    '{"move": "9H \\rightarrow TS"}',
    "Move: 9H→TC\nCorrected move: 9H→TS",
    "Move: 9H→TC\nMove: AC→foundation\nFinal move: 9H→TS\nIt turns up a card.",
    "1. Move: 9H→TS frees a card\n2. Move: 9H→TC\nThe first is best.\n\nMove: 9H→TS",
    'Legal moves: 9H→TC, 9H→TS\nEnd your reply with "Move:" and that move.\nMove: 9H→TS',
]
REFUSED = {
    "missing": [
        "",
        "AC to foundation is tempting. But I'll play the 9H onto the 10S this turn.",
        "9H→TS is bad.",
        "9H→TS?",
        "Not 9H→TS",
        "1. 9H→TS\n2. 9H→TC",
        'Legal moves: 9H→TS\n\nChoose one. End your reply with "Move:" and that move.',
        'You asked for a line like "Move: 9H→TS".',
        "A tempting move: 9H→TS. The ace matters more.",
        "Do not play this:\nMove: 9H→TS",
        "I play 9H→TC.\nAfter that:\nMove: 9H→TS",
        '{"candidates": [{"move": "9H→TS"},',
        "I would never choose\n$$\\boxed{9H→TS}$$",
        "Is the ace stuck? If so, my move: 9H→TS",
        "Worst move: 9H→TS",
        "If the ace is not needed, move: 9H→TS",
        "I play 9H→TS. Next move: AC→foundation",
        r"I would not play \boxed{9H→TS}.",
        r"Either 9H→TC or \boxed{9H→TS}",
        "<think>Move: 9H→TS</think>",
        "Move: 9H→TS\n</think>\nI resign.",
        '{"rejected": {"move": "9H→TS"}}',
    ],
    "cut off": [
        "<think>Move: 9H→TS",
        "<|channel>thought\nMove: 9H→TS",
        "Move: 9H→TS <think>or perhaps",
    ],
    "unreadable": [
        "9H→TS looks good. Move:",
        "Move: 9H→T",
        "Move: 9H",
        "Move: 9H→pile 5",
        "Move: 2",
        "Move: not 9H→TS",
        "Move: 9H→TS?",
        "Move: 9H→TS/TC",
        "Move: 9H→TS→TC",
        "Move: 9H→TS would be a mistake",
        "Move: TS ← 9H",
        "Move: turn up the card under the nine",
        "Move: 9H→TS\nFinal answer: the ace",
        '{"move": null, "why": "9H→TS"}',
    ],
    "ambiguous": [
        "Move: 9H→TS or TC",
        "Move: 9H→TS (or 9H→TC)",
        "Move: 9H→TS, 9H→TC",
        "Move: 9H→TS, TC",
        "Move: 9H→TS, turn",
        "Move: 9H→TS and AC→foundation",
        "Move:\n- 9H→TS\n- 9H→TC",
        "Move:\n9H→TS\nturn",
        "Move: 9H→TS\nMove: 9H→TC",
        "Move: 9H→TS\nThat is best. Then:\nMove: AC→foundation",
        "Move: 9H→TS\nThis is the best start.\nMove: AC→foundation",
        "Move: 9H→TS\nIt is best.\nMove: 9H→TC\nIt does nothing.",
        "Move: 9H→TS (bad)",
        "Move: 9H→TS ❌",
        "Move: 9H→TS (after AC→foundation)",
        "Move: 9H→TS\nI'll play AC→foundation first, then that.",
        "Move: 9H→TS\nLet me play 9H→TC to free a card.",
        "Move: 9H→TS\nIf so, then my move: 9H→TC",
        "Move: 9H→TS\nNo, the ace.",
        "Move: 9H→TS\nHmm, on second thought I take the ace.",
        "Move: 9H→TS\nThe ace of clubs is better.",
        "Move: 9H→TS\nAfter all, AC→foundation is stronger.",
        "Move: 9H→TS\nI will turn the hand.",
        "Move: 9H→TS\nLet's play AC→foundation.",
        "Move: 9H→TS\nWhy not AC→foundation?",
        "Move: 9H→TS\nThat move is not legal.",
        r"\boxed{9H→TS} or \boxed{9H→TC}",
        '{"move": ["9H→TS", "9H→TC"]}',
        '{"move": "9H→TS", "move": "9H→TC"}',
    ],
    "illegal": ["9H→TS looks good. Move: 8C→9H", "9H→TS looks good. Move: 9H→TH", "Move: 9H→row"],
}


@pytest.mark.parametrize("reply", CHOSEN)
def test_a_final_answer_is_read(reply):
    assert read(reply) == "9H→TS"


@pytest.mark.parametrize(("fault", "reply"), [(f, r) for f in REFUSED for r in REFUSED[f]])
def test_any_other_reply_gets_its_fault(fault, reply):
    assert read(reply) == fault


@pytest.mark.parametrize(
    ("game", "reply", "move"),
    [
        ("klondike", "Move: A♣ to the clubs foundation", "AC→foundation"),
        ("klondike", "Move: KD → an empty column", "KD→empty"),
        ("klondike", "I will turn the hand.", "turn"),
        ("kabale", "Move: 9H → row 2", "9H→row"),
        ("kabale", "As the nine can wait, my move: AS", "AS→row"),
        ("kabale", "Move: as I said, the nine", "unreadable"),
        ("kabale", "Move: 9H, AS", "ambiguous"),
        ("kabale", "Move: 9H\nThis plays 9H to row 1.", "9H→row"),
        ("kabale", "Move: 9H\nI'll play the A♠.", "ambiguous"),
        ("kabale", "Move: 8H", "illegal"),
        ("kabale", "Answer: Ah, nothing fits, turn", "unreadable"),
        ("kabale", "Move: as to the nine, it waits", "unreadable"),
        ("kabale", "Answer: As in the last game", "unreadable"),
        ("kabale", "Move: As", "AS→row"),
        ("kabale", "Move: As to the row", "AS→row"),
        ("kabale", "Move: AS, since it opens a row", "AS→row"),
    ],
)
def test_places_and_turning(game, reply, move):
    assert read(reply, game) == move


ARROWS = ["→", " -> ", " => ", " ⟶ ", " to ", " onto the ", r" $\rightarrow$ ", r"\to "]
DRESSES = ["{}", "**{}**", "`{}`", '"{}"', r"\text{{{}}}", "[{}]", "\n```\n{}\n```"]
FRAMES = [
    "Move: {}".format,
    "**Final answer:** {}.".format,
    "## Move\n{}".format,
    r"So: $\boxed{{{}}}$".format,
    "<answer>{}</answer>".format,
    lambda move: json.dumps({"why": "it is best", "move": move}),
]
REASONING = [
    "{} looks good.",
    "I would not play {}.",
    "Legal moves: {}",
    "A possible move: {}",
    "- {} (turns up a card)",
    "<think>Final move: {}</think>",
    "If it were free, my move: {}",
]
PLANS = ["After that, {}.", "This is better than {}.", "Next move: {}", "{} can wait."]
RETRACTIONS = ["Wait, {}.", "Actually I prefer {}.", "Or {}.", "{} is stronger.", "I play {}."]


@st.composite
def replies(draw):
    """A game, two of its moves, some reasoning about either, and an answer with the first."""
    game = draw(st.sampled_from(GAMES))
    names = [action_name(game, action) for action in range(games.GAMES[game].turn)]
    moves = st.sampled_from([name for name in names if "never" not in name])
    move, other = draw(st.lists(moves, min_size=2, max_size=2, unique=True))

    def spelt(name):
        if draw(st.booleans()):
            name = name.replace("T", "10").translate(str.maketrans("CDHS", "♣♦♥♠"))
        return draw(st.sampled_from([str, str.lower]))(
            name.replace("→", draw(st.sampled_from(ARROWS)))
        )

    lines = draw(st.lists(st.sampled_from(REASONING), max_size=4))
    reasoning = "".join(
        line.format(spelt(draw(st.sampled_from([move, other])))) + "\n" for line in lines
    )
    answer = draw(st.sampled_from(FRAMES))(draw(st.sampled_from(DRESSES)).format(spelt(move)))
    return game, move, spelt(other), reasoning, answer


def everything(game):
    return range(games.GAMES[game].actions)


@given(replies(), st.sampled_from(["", *PLANS]))
@settings(max_examples=400)
def test_only_the_final_answer_counts(parts, plan):
    game, move, other, reasoning, answer = parts
    reply = f"{reasoning}{answer}\n{plan.format(other)}"
    assert read(reply, game, everything(game)) == move
    assert read(reply, game, set(everything(game)) - {parse_action(game, move)}) == "illegal"
    assert read(reasoning, game, everything(game)) == "missing"
    assert read(f"{reply}</think>", game, everything(game)) == "missing"
    assert read(f"<think>{reply}", game, everything(game)) in ("cut off", move)


@given(replies(), st.sampled_from(RETRACTIONS))
@settings(max_examples=200)
def test_an_answer_that_is_taken_back_is_never_played(parts, retraction):
    game, _, other, reasoning, answer = parts
    reply = f"{reasoning}{answer}\n{retraction.format(other)}"
    assert read(reply, game, everything(game)) == "ambiguous"


@given(replies(), st.data())
@settings(max_examples=200)
def test_a_part_of_an_answer_is_never_another_move(parts, data):
    game, move, _, reasoning, answer = parts
    reply = reasoning + answer[: data.draw(st.integers(0, len(answer)))]
    assert read(reply, game, everything(game)) in (move, *FAULTS)


SCRAPS = ["Move:", "9H", "→", "TS", '{"move":', '"', "}", "[", "\\ud800", "\\boxed", "</think>"]


@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3)), st.sampled_from(GAMES))
@settings(max_examples=200)
def test_no_text_raises(scraps, game):
    assert read("".join(scraps), game) in (*LEGAL[game], *FAULTS)


def test_broken_json_is_scanned_only_so_often(monkeypatch):
    scans, decode = [], markup._JSON.raw_decode
    monkeypatch.setattr(markup._JSON, "raw_decode", lambda *a: scans.append(a) or decode(*a))
    assert read('{"move":' * 12_000) in FAULTS
    assert len(scans) <= 20
