"""A language model's reply as plain text: no thinking, no markup, and cards by their names."""

import html
import json
import re
import unicodedata
from typing import Any

from kabale_env.engine.card_names import CARD_BY_NAME, CARD_NAMES, RANK_LETTERS

BOX = "⟦"  # stands where a box, an answer tag or a JSON answer began

MAYBE_WORD = "◌"  # follows "Ah", "as" or "ad" within a sentence; such a card needs a target

# The patterns that open and close the thinking, by the model families that write them.
_TAG = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad|reflection)"
_THINKING = {
    "Qwen, DeepSeek, GLM, MiniMax, Seed, EXAONE, Kimi": (f"[<◁]{_TAG}[>▷]", f"[<◁]/{_TAG}[>▷]"),
    "Mistral": (r"\[think\]", rf"\[/{_TAG}\]"),
    "Gemma": (r"<\|channel>thought", r"<channel\|>"),
    "MedGemma": ("<unused94>thought", "<unused95>"),
    "gpt-oss": (r"<\|channel\|>analysis", r"<\|channel\|>final|assistantfinal"),
    "Command": (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),
    "Apertus": (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    "Apriel, which opens it in the prompt": ("(?!)", r"\[begin final response\]"),
    "Granite 3, whose opening words any model may write": ("(?!)", r"here(?: is|'s) my response:"),
    "OpenThinker": (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
}
_OPENS = "|".join(opens for opens, _ in _THINKING.values())
_CLOSES = "|".join(closes for _, closes in _THINKING.values())
_THINKING_TAG = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)

_ANSWER_NAME = r"(?:(?:final|best|chosen|selected|my)[ _-]?)?(?:move|answer|action|choice)"
_ANSWER_KEY = re.compile(f"{_ANSWER_NAME}|arguments|response|result", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\{\s*"')
_JSON = json.JSONDecoder(object_pairs_hook=tuple, strict=False)  # pairs keep a doubled key
_MOST_FAILURES = 20  # each may have scanned the whole reply

_RANK_WORDS = "ACE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING"
_RANKS = dict(zip(_RANK_WORDS.split(), RANK_LETTERS, strict=True))
_CARD = re.compile(
    rf"\b({'|'.join(_RANKS)}|10|[2-9TJQKA])"
    r"(?:(?: OF)? ?(CLUB|DIAMOND|HEART|SPADE)S?\b|([CDHS])\b| ?([♣♦♥♠♧♢♡♤]))"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(\W)\1{3,}", r"\1\1\1"),  # a long run of one sign would slow the patterns below
        (r"~~.{1,80}?~~|<(S|DEL)>.{0,80}?</\1>", " "),  # struck out
        (r"[❌✗✘🚫]", " (WRONG) "),
        (r"\rIGHTARROW", "→"),  # JSON takes the \r of LaTeX's arrow for an escape
        (rf"\\+(?:BOXED|FBOX)|\x08OXED|<\|BEGIN_OF_BOX\|>|<{_ANSWER_NAME.upper()}>", f" {BOX} "),
        (rf"</{_ANSWER_NAME.upper()}>|<BR ?/?>|</P>|\r\n?|```\w*$|```\w*\n", "\n"),
        (r"\\+(?:\w*RIGHTARROW|TO|\w*MAPSTO|IMPLIES|RARR)(?![A-Z])", "→"),
        (r"<\|\w+\|>|</?[A-Z_]+>(?<!<[TJQKA][CDHS]>)", " "),  # tokens and tags, but no <KH>
        (r"(?:[-=–—]{1,3} ?>|[→⟶➔➜➝➞➡⇒⟹⇨↦⮕])+", " → "),
        (r"\\+(CLUB|DIAMOND|HEART|SPADE)SUIT", r" \1 "),
        (r"\\+(?:BEGIN|END|COLOR|TEXTCOLOR)\{\w+\*?\}|\\+(?:[A-Z]+|[,;:! ])", " "),
        (r"[\ufe0e\ufe0f\ufeff\u200b-\u200f\u2060]|(?<=\w)['’](?=\w)", ""),
        (r"""[*_`$\\{}\[\]<>"'“”‘’«»#~|&]""", " "),
        (r"[^\S\n]+", " "),
        (r" ?:\s*", ": "),  # what a colon leads to belongs to its sentence, also on the next line
        (rf"\b(PLAY|CHOOSE|PICK|AVOID|REJECT|NOT|THAN|IS|BE)\s+{BOX}", rf"\1 {BOX}"),
    )
]


def without_thinking(reply: str) -> str | None:
    """None if the thinking never ends. With no opening tag, it began where the reply did."""
    kept = ""
    start = 0
    is_thinking = False
    for tag in _THINKING_TAG.finditer(reply):
        if not is_thinking:
            kept = f"{kept}{reply[start : tag.start()]}\n" if tag["opens"] else ""
        start = tag.end()
        is_thinking = bool(tag["opens"])
    return None if is_thinking else kept + reply[start:]


def plain(text: str) -> str:
    """In upper case, with `→` for every arrow and `BOX` before each marked answer."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), _unpacked(text))
    text = unicodedata.normalize("NFKC", html.unescape(text))
    text = re.sub(r"\b(?:A[hsd]|a[hsd])\b(?=[^\w\n]{1,8}\w)", rf"\g<0>{MAYBE_WORD}", text).upper()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _CARD.sub(_card_name, text).strip()


def _card_name(card: re.Match[str]) -> str:
    rank, *suits = filter(None, card.groups())
    return CARD_NAMES[CARD_BY_NAME[_RANKS.get(rank, rank) + suits[0][0]]]


def _unpacked(text: str) -> str:
    """Each JSON object gives way to its answer fields. Its other fields are reasoning."""
    parts = []
    end = 0
    failures = 0
    for brace in _JSON_OBJECT.finditer(text):
        if brace.start() >= end and failures < _MOST_FAILURES:
            try:
                fields, after = _JSON.raw_decode(text, brace.start())
                parts += [text[end : brace.start()], _answers_in(fields)]
                end = after
            except (ValueError, RecursionError):
                failures += 1  # it is read as prose
    return "".join(parts) + text[end:]


def _answers_in(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if not isinstance(value, tuple):
        return str(value)
    fields = {key.lower(): inner for key, inner in value}
    if "to" in fields:
        return f"{BOX} {fields.get('card', fields.get('from'))} → {fields['to']}\n"
    answers = (inner for key, inner in value if _ANSWER_KEY.fullmatch(key))
    return "".join(f"{BOX} {_answers_in(inner)}\n" for inner in answers)
