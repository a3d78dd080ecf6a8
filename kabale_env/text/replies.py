"""The move that a language model finally chose. A doubtful reply gets a fault, never a guess.

The grammar, over the plain text of `markup.py`:

    reply  = move | prose (answer prose)+
    answer = (label | BOX) move
    move   = TURN | card [source] [→] (card | place)

Prose never supplies a move. It can only cast doubt on an answer.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kabale_env.games import actions_by_words, find_game, move_words
from kabale_env.text.markup import BOX, MAYBE_WORD, plain, without_thinking

FAULTS = CUT_OFF, MISSING, UNREADABLE, AMBIGUOUS, ILLEGAL = (
    "cut off",
    "missing",
    "unreadable",
    "ambiguous",
    "illegal",
)
Words = tuple[str, ...]  # of a move, such as ("9H", "TS")
_NEAR = 300  # characters around a label that are searched, so that reading takes linear time


def _any_of(phrases: str) -> str:
    """Spaces part the phrases, and `_` stands for a space within one."""
    return rf"\b(?:{'|'.join(phrases.split()).replace('_', ' ')})\b"


def _pattern(phrases: str) -> re.Pattern[str]:
    return re.compile(_any_of(phrases))


# The words that may stand before a label, or between a label and its move.
_AFFIRMING = _any_of(
    "I ILL WE WILL LETS MY OUR THE THIS HERE HERES IS FOLLOWING SO THUS THEREFORE HENCE OK OKAY "
    "FINAL BEST OPTIMAL CHOSEN SELECTED RECOMMENDED CORRECT CORRECTED REVISED ACTUALLY "
    "CHOOSE PICK SELECT GO_WITH MAKE PLAY PUT PLACE MOVE ANSWER CHOICE ACTION DECISION"
)
_NOUN = _any_of("MOVE ANSWER CHOICE ACTION DECISION")
_MARK = re.compile(
    rf"{BOX}|{_NOUN}(?: IS| WILL BE)? ?[:=]|(?<=FINAL ){_NOUN} IS\b|{_NOUN} ?$", re.MULTILINE
)
_FINAL = _pattern("FINAL CORRECTED REVISED")
_BEFORE_LABEL = re.compile(rf"(?:{_AFFIRMING}|NEXT|[\W\d])*")

_CARD = r"\b[2-9TJQKA][CDHS]\b"
_PILE = r"(?:THE )?(?:TABLEAU )?(?:PILE|COLUMN|STACK|TABLEAU|WASTE|HAND|STOCK|FOUNDATION)(?: ?\d)?"
_SOURCE = rf"(?: ?\([^()\n]{{0,30}}\)| FROM {_PILE})?"
_TO = r"(?:→|\b(?:ON ?TO|TO|ON TOP OF|ON|INTO)\b)"
_TARGET = (
    r"(?:(?:THE|ITS|AN?) )?(?:(?:CLUB|DIAMOND|HEART|SPADE)S? )?"
    rf"(?P<target>{_CARD}|FOUNDATION|EMPTY|ROW)(?:S?(?: PILE| COLUMN| SPACE| SLOT)?(?: ?\d)?)\b"
)
_TURN = r"\bTURN(?: OVER)? THE (?:HAND|STOCK|DECK)\b"
_MOVE = re.compile(
    rf"(?:{_AFFIRMING}|\d[.)] |[\s{BOX}:=(•-])*+"
    rf"(?:{_TURN}|TURN\b|(?P<card>{_CARD})"
    rf"(?:{MAYBE_WORD}?{_SOURCE} ?(?:{_TO}|[-–—])? ?{_TARGET}|(?!{MAYBE_WORD})))"
)
_I_PLAY = r"\b(?:I|ILL|I WILL|LETS) (?:PLAY|CHOOSE|PICK|PREFER|GO WITH) (?:THE )?"
# In prose, a card with no target names a move only after "I play".
_MENTION = re.compile(
    rf"{_TURN}|(?P<declared>{_I_PLAY})?(?P<card>{_CARD})"
    rf"(?:{MAYBE_WORD}?{_SOURCE} ?{_TO} ?{_TARGET}|(?(declared)(?!{MAYBE_WORD})|(?!)))"
)
# A move ends its phrase: neither "9H→TS is bad" nor "9H→TS?" chooses it.
_AFTER_MOVE = re.compile(
    rf" ?(?:$|[^\w ?/→←]|{_any_of('BECAUSE SINCE AS WHICH TO SO AND THEN IN OR IS_BEST')})"
)

_SENTENCE_END = re.compile(r"\n|[.!?](?!\w)")
_CLAUSE_END = re.compile(r"[,;:(–—]| - ")

# Words before a label or box that make it no answer.
_SUPPOSING = _pattern(
    r"IF UNLESS OTHERWISE ALTERNATIVE\w* EITHER MAYBE PERHAPS SUPPOSE EXAMPLE FORMAT PREVIOUS\w* "
    r"(?:OPTION|CANDIDATE)(?:S(?=:)|_\w) EARLIER THEN LATER AFTERWARDS? FOLLOWED "
    r"AFTER_(?:THAT|THIS)"
)
_DENYING = _any_of(r"NOT NEVER DONT WONT CANT CANNOT WOULDNT AVOID\w* REJECT\w* THAN INSTEAD_OF")

# Words after an answer that put it in doubt.
_SECOND_THOUGHT = re.compile(
    r"^\W*(?:WAIT|NO(?! (?!WAIT|I\b)\w)|NOPE|HM+|OH|BUT|HOWEVER|OR|HOLD ON|EDIT|UPDATE)\b|"
    + _any_of(
        r"ACTUALLY INSTEAD(?!_OF) CORRECTION OOPS SORRY SECOND_THOUGHTS? ON_REFLECTION THEN_AGAIN "
        r"SCRATCH_THAT NEVER_MIND CHANG\w+_MY RECONSIDER\w* RETHINK I_MEANT? ALTERNATIVELY "
        r"TAKE_(?:THAT|IT)_BACK DISREGARD IGNORE_TH\w+ WOULD_BE_BETTER BETTER_(?:MOVE|IDEA|YET) "
        r"(?<!THIS_)(?<!THAT_)(?<!\bIT_)(?:IS|SEEMS|LOOKS)_(?:BETTER|STRONGER)(?=\W*$)"
    )
)
_CONDEMNING = _pattern(
    r"BAD WEAK\w* POOR WRONG WORSE WORST MISTAKE BLUNDER ILLEGAL INVALID USELESS REJECT\w* "
    r"TEMPTING MAYBE PERHAPS UNSURE (?:NOT|ISNT)_(?:A_)?(?:LEGAL|VALID|GOOD|BEST|SURE|THIS) "
    r"(?:NOT|DONT|WONT|WOULDNT|CANT|CANNOT)_(?:PLAY|CHOOSE|DO)"
)
_PREFERRING = _pattern(
    rf"BETTER BEST STRONGER PREFER\w* CHOOSE PICK GO_WITH FINAL FIRST BEFORE REALLY AFTER_{_CARD} "
    r"(?<!NEXT_)(?<!UP_)(?:MOVE|ANSWER)(?=:)"
)
_LIST_GOES_ON = re.compile(rf"(?:[\W\d]|AND\b|{_CARD}){{0,30}}(?:{_CARD}|\bTURN)\W*")

# Words that let another move be named after the answer.
_DISMISSING = re.compile(rf"(?:(?<!WHY ){_DENYING}|\bOVER\b|\bUNLIKE\b)(?: \w+){{0,2}} $")
_POSTPONING = _pattern(r"THEN NEXT LATER AFTER\w* FOLLOW\w* (?:CAN|WILL|MUST)_WAIT STILL REMAINS?")
_ENABLING = _pattern(r"(?:FREE|ALLOW|ENABL|OPEN|PREPAR|KEEP|UNLOCK)\w* SETS?_UP LETS_(?:ME|US|YOU)")

# Words between two answers that make the second a correction, or a conclusion.
_CORRECTING = _pattern("(?<!CAN_)WAIT ACTUALLY CORRECTION OOPS SORRY")
_CONCLUDING = _pattern(r"BEST(?=\W*$) BETTER PICK CHOOSE GO_WITH THEREFORE CONCLUSION OVERALL")


class Reading(NamedTuple):
    """A legal action, or else a fault."""

    action: int | None = None
    fault: str = ""  # one of FAULTS


class _Answer(NamedTuple):
    move: Words | None  # None if what follows the mark is no move
    start: int
    end: int
    is_final: bool  # it calls itself so


def read_reply(game: str, reply: str, legal: Collection[int]) -> Reading:
    """The reply's explicit final answer, as `(action, "")` if it is `legal`, or `(None, fault)`."""
    visible = without_thinking(reply)
    if visible is None:
        return Reading(fault=CUT_OFF)
    actions = actions_by_words(game)
    move: Words | str = tuple(move_words(visible))
    if move not in actions:
        move = _final_move(plain(visible))
    if isinstance(move, str):
        return Reading(fault=move)
    if find_game(game).targets == 1 and move[1:] in ((), ("FOUNDATION",)):
        move = next(words for words in actions if words[0] == move[0])  # it has one place to go
    if move in actions and actions[move] in legal:
        return Reading(actions[move])
    return Reading(fault=ILLEGAL if len(move) > 1 or move in actions else UNREADABLE)


def _final_move(text: str) -> Words | str:
    """The move, or the fault."""
    if (whole := _MOVE.match(text)) and not text[whole.end() :].strip(" \n.!)"):
        return _words(whole)
    answers = list(_answers(text))
    if not answers:
        return MISSING
    last = answers[-1]
    if last.move is None:
        return UNREADABLE
    rivals = [answer for answer in answers if answer.move and _differ(answer.move, last.move)]
    if rivals and not _replaces(text, rivals[-1], last):
        return AMBIGUOUS
    sentences = _SENTENCE_END.split(text[last.end :])
    return AMBIGUOUS if any(_casts_doubt(part, last.move) for part in sentences) else last.move


def _words(move: re.Match[str]) -> Words:
    return tuple(filter(None, move.group("card", "target"))) or ("TURN",)


def _differ(one: Words, other: Words) -> bool:
    """A card alone agrees with any move of that card."""
    return one[: len(other)] != other[: len(one)]


def _answers(text: str) -> Iterator[_Answer]:
    """Leaves out labels and boxes that are supposed, denied, planned for later, or quoted."""
    named = set(map(_words, _MENTION.finditer(text)))
    for mark in _MARK.finditer(text):
        sentence = _SENTENCE_END.split(text[max(mark.start() - _NEAR, 0) : mark.start()])[-1]
        sentence = re.split(r"(?<!IF )\bSO\b", sentence)[-1]
        clause = _CLAUSE_END.split(sentence.rstrip(": "))[-1]
        is_denied = re.search(rf"{_DENYING}|\bOR\b", clause) or _CONDEMNING.search(clause)
        is_marked = mark[0] == BOX or _BEFORE_LABEL.fullmatch(_CLAUSE_END.split(sentence)[-1])
        if is_denied or not is_marked or _SUPPOSING.search(sentence):
            continue
        found = _MOVE.match(text, mark.end(), mark.end() + _NEAR)
        move = _words(found) if found and _AFTER_MOVE.match(text, found.end()) else None
        if "NEXT" in clause and named - {move}:
            continue  # beside another move, "next move" may mean the one after it
        if move or "THIS" not in clause:  # "This move: ..." explains one
            yield _Answer(move, mark.start(), (found or mark).end(), bool(_FINAL.search(clause)))


def _replaces(text: str, earlier: _Answer, last: _Answer) -> bool:
    """Whether the last answer corrects an earlier one, and is no item in a list or a plan."""
    if last.is_final and not earlier.is_final:
        return True
    between = list(filter(str.strip, _SENTENCE_END.split(text[earlier.end : last.start])))
    if not between or _SUPPOSING.search(between[-1]):
        return False
    if any(map(_CORRECTING.search, between[-2:])):
        return True
    signs = (_SECOND_THOUGHT, _CONDEMNING, _CONCLUDING)
    ends_reply = not re.search(r"\w", text[last.end :])
    return ends_reply and any(sign.search(sentence) for sentence in between for sign in signs)


def _casts_doubt(sentence: str, move: Words) -> bool:
    """Whether a sentence after the answer takes it back, or offers another move in its place."""
    if _SECOND_THOUGHT.search(sentence) or _LIST_GOES_ON.fullmatch(sentence):
        return True
    others = [found for found in _MENTION.finditer(sentence) if _differ(_words(found), move)]
    if not others:
        return bool(_CONDEMNING.search(sentence))
    if all(_DISMISSING.search(sentence, max(m.start() - 60, 0), m.start()) for m in others):
        return False
    return bool(_PREFERRING.search(sentence)) or not (
        _POSTPONING.search(sentence)
        or _ENABLING.search(sentence, 0, others[0].start())
        or _CONDEMNING.search(sentence, others[-1].end())
    )
