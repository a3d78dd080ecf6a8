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
from kabale_env.text.markup import BOX, plain, without_thinking

FAULTS = CUT_OFF, MISSING, UNREADABLE, AMBIGUOUS, ILLEGAL = (
    "cut off",
    "missing",
    "unreadable",
    "ambiguous",
    "illegal",
)
Words = tuple[str, ...]  # of a move, such as ("9H", "TS")


def _any_of(phrases: str) -> str:
    return rf"\b(?:{'|'.join(phrases.split()).replace('_', ' ')})\b"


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
_FINAL = re.compile(_any_of("FINAL CORRECTED REVISED"))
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
    rf"(?:{_TURN}|TURN\b|(?P<card>{_CARD})(?:{_SOURCE} ?(?:{_TO}|[-–—])? ?{_TARGET})?)"
)
_MENTION = re.compile(rf"{_TURN}|(?P<card>{_CARD}){_SOURCE} ?{_TO} ?{_TARGET}")
# A move ends its phrase: neither "9H→TS is bad" nor "9H→TS?" chooses it.
_AFTER_MOVE = re.compile(
    rf" ?(?:$|[^\w ?/→←]|{_any_of('BECAUSE SINCE AS WHICH TO SO AND THEN IN OR IS_BEST')})"
)

_SENTENCE_END = re.compile(r"\n|[.!?](?!\w)")
_CLAUSE_END = re.compile(r"[,;:(–—]| - |\bSO\b")
_SUPPOSING = re.compile(
    _any_of(
        r"IF UNLESS OTHERWISE ALTERNATIVE\w* EITHER MAYBE PERHAPS SUPPOSE EXAMPLE FORMAT OPTION "
        r"CANDIDATE THEN LATER AFTERWARDS? AFTER_(?:THAT|THIS) FOLLOWED PREVIOUS\w* EARLIER"
    )
)
_DENYING = _any_of(r"NOT NEVER DONT WONT CANT CANNOT WOULDNT AVOID\w* REJECT\w* THAN INSTEAD_OF")
_DISMISSED = re.compile(rf"(?:(?<!WHY ){_DENYING}|\bOVER\b|\bUNLIKE\b)(?: \w+){{0,2}} $")
_SECOND_THOUGHT = re.compile(
    r"^\W*(?:WAIT|NO(?! (?!WAIT|I\b)\w)|NOPE|HM+|OH|BUT|HOWEVER|OR|HOLD ON|EDIT)\b|"
    + _any_of(
        r"ACTUALLY INSTEAD(?!_OF) CORRECTION OOPS SORRY SECOND_THOUGHTS? ON_REFLECTION THEN_AGAIN "
        r"SCRATCH_THAT NEVER_MIND MY_MIND RECONSIDER\w* RETHINK I_MEANT? ALTERNATIVELY "
        r"TAKE_(?:THAT|IT)_BACK DISREGARD IGNORE_TH\w+ WOULD_BE_BETTER BETTER_(?:MOVE|IDEA|YET)"
    )
)
_CONDEMNING = re.compile(
    _any_of(
        r"BAD WEAK\w* POOR WRONG WORSE WORST MISTAKE BLUNDER ILLEGAL INVALID USELESS REJECT\w* "
        r"TEMPTING MAYBE PERHAPS UNSURE (?:NOT|ISNT)_(?:A_)?(?:LEGAL|VALID|GOOD|BEST|SURE|THIS) "
        r"(?:NOT|DONT|WONT|WOULDNT|CANT|CANNOT)_(?:PLAY|CHOOSE|DO)"
    )
)
_LIST_GOES_ON = re.compile(rf"(?:[\W\d]|AND\b|{_CARD})*(?:{_CARD}|\bTURN)\W*")
_BETTER_ONE = re.compile(
    r"(?<!THIS )(?<!THAT )(?<!\bIT )\b(?:IS|SEEMS|LOOKS) (?:BETTER|STRONGER)\W*$"
)
_PREFERRING = re.compile(_any_of(r"BETTER BEST STRONGER PREFER\w* CHOOSE PICK GO_WITH FINAL"))
_PLANNING = re.compile(
    _any_of(
        r"THEN NEXT LATER AFTER\w* FOLLOW\w* (?:CAN|WILL|MUST)_WAIT STILL REMAINS? SETS?_UP "
        r"(?:FREE|ALLOW|ENABL|OPEN|PREPAR|KEEP|UNLOCK)\w* LET(?:S|TING)_(?:ME|US|YOU)"
    )
)
_CONCLUDING = re.compile(
    _any_of(r"BETTER STRONGER BEST(?=\W*$) THEREFORE THUS HENCE CONCLUSION OVERALL")
)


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
    """The reply's explicit final answer, as one of the `legal` actions."""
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
    rivals = [answer for answer in answers if answer.move not in (None, last.move)]
    if rivals and not _replaces(text, rivals[-1], last):
        return AMBIGUOUS
    sentences = _SENTENCE_END.split(text[last.end :])
    return AMBIGUOUS if any(_casts_doubt(part, last.move) for part in sentences) else last.move


def _words(move: re.Match[str]) -> Words:
    return tuple(filter(None, move.group("card", "target"))) or ("TURN",)


def _answers(text: str) -> Iterator[_Answer]:
    """Leaves out labels and boxes that are supposed, denied, planned for later, or quoted."""
    named = set(map(_words, _MENTION.finditer(text)))
    for mark in _MARK.finditer(text):
        sentence = _SENTENCE_END.split(text[max(mark.start() - 300, 0) : mark.start()])[-1]
        clause = _CLAUSE_END.split(sentence.rstrip(": "))[-1]
        if _SUPPOSING.search(sentence) or re.search(rf"{_DENYING}|\bOR\b", clause):
            continue
        if mark[0] != BOX and not _BEFORE_LABEL.fullmatch(_CLAUSE_END.split(sentence)[-1]):
            continue
        found = _MOVE.match(text, mark.end(), mark.end() + 300)
        move = _words(found) if found and _AFTER_MOVE.match(text, found.end()) else None
        if "NEXT" in clause and named - {move}:
            continue  # beside another move, "next move" may mean the one after it
        yield _Answer(move, mark.start(), (found or mark).end(), bool(_FINAL.search(clause)))


def _replaces(text: str, earlier: _Answer, last: _Answer) -> bool:
    """Whether the last answer corrects an earlier one, and is no item in a list or a plan."""
    if last.is_final and not earlier.is_final:
        return True
    between = list(filter(str.strip, _SENTENCE_END.split(text[earlier.end : last.start])))
    signs = (_SECOND_THOUGHT, _CONDEMNING, _CONCLUDING)
    return (
        any(sign.search(sentence) for sentence in between for sign in signs)
        and not _SUPPOSING.search(between[-1])
        and not re.search(r"\w", text[last.end :])
    )


def _casts_doubt(sentence: str, move: Words) -> bool:
    """Whether a sentence after the answer takes it back, or offers another move in its place."""
    if _SECOND_THOUGHT.search(sentence):
        return True
    if _LIST_GOES_ON.fullmatch(sentence):
        return True
    others = [found for found in _MENTION.finditer(sentence) if _words(found) != move]
    if not others:
        return bool(_CONDEMNING.search(sentence) or _BETTER_ONE.search(sentence))
    if all(_DISMISSED.search(sentence[: found.start()][-60:]) for found in others):
        return False
    is_condemned = _CONDEMNING.search(sentence[others[-1].end() :])
    return bool(_PREFERRING.search(sentence)) or not (is_condemned or _PLANNING.search(sentence))
