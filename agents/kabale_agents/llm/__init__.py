"""A language model as a player, through any server that speaks OpenAI's chat protocol."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from kabale_agents.core.direct import shown_options
from kabale_env.games import action_name, find_game
from kabale_env.jit import Array
from kabale_env.notes import UNUSABLE_REPLIES
from kabale_env.options import Options
from kabale_env.support.extras import needs_extra
from kabale_env.text import replies
from kabale_env.text.markup import without_thinking
from kabale_env.text.writing import question_for

with needs_extra("llm"):
    from kabale_agents.llm.server import Reply, Server, ServerError
    from kabale_agents.llm.settings import LlmSettings

__all__ = ["LanguageModel", "LlmSettings", "ServerError"]

# Raise it with any change to what the model is told, or to how its replies are read.
PROMPT_VERSION = 4
_ASK_AGAIN = '{why} Reply with "Move:" and exactly one of: {moves}'
_WHY = {
    replies.CUT_OFF: "Your reply was cut off, so be brief.",
    replies.MISSING: "Your reply has no final answer.",
    replies.UNREADABLE: "Your final answer is not written as a move.",
    replies.AMBIGUOUS: "Your reply does not settle on one move.",
    replies.ILLEGAL: "Your move is not legal here.",
}
_LONGEST_QUOTE = 2000  # characters of a reply that are sent back, so that the context has room
_COUNT_OF = {fault: f"{fault.replace(' ', '_')}_replies" for fault in replies.FAULTS}
_USAGE = ("requests", "prompt_tokens", "completion_tokens", "unusable_replies", *_COUNT_OF.values())


class LanguageModel:
    """Each move is a conversation of its own, since the position holds all that is known."""

    uses = ("a language model",)

    def __init__(self, game: str, options: Mapping[str, Any], settings: LlmSettings) -> None:
        self._game = game
        self._retries = settings.retries
        self._options = shown_options(Options.checked(find_game(game), options))
        self.requests = settings.requests
        self.usage = Counter(dict.fromkeys(_USAGE, 0))
        self.settings = settings.of_the_score() | {"prompt_version": PROMPT_VERSION}
        self._server = Server(settings, self.usage)
        self._replies: list[dict[str, str]] = []

    def act(self, observation: Array, mask: Array) -> int | None:
        self._replies = []
        legal = np.flatnonzero(mask).tolist()
        if len(legal) == 1:
            return int(legal[0])
        moves = ", ".join(action_name(self._game, action) for action in legal)
        messages = [question_for(self._game, observation, mask, self._options)]
        for _ in range(1 + self._retries):
            reply = self._server.reply_to(messages)
            action, fault = self._read(reply, legal)
            if action is not None:
                return action
            self.usage.update(["unusable_replies", _COUNT_OF[fault]])
            # Some servers refuse an empty message.
            quote = (without_thinking(reply.text) or "").strip()[-_LONGEST_QUOTE:] or "..."
            messages += [
                {"role": "assistant", "content": quote},
                {"role": "user", "content": _ASK_AGAIN.format(why=_WHY[fault], moves=moves)},
            ]
        return None

    def explain(self) -> dict[str, Any]:
        """`replies` has each reply's `move` or `fault`. The last one's text is the note's own."""
        if not self._replies:
            return {"text": "[the only legal move]"}
        *earlier, last = map(dict, self._replies)
        note: dict[str, Any] = {"text": last.pop("text"), "replies": [*earlier, last]}
        if "fault" in last:
            note["reason"] = UNUSABLE_REPLIES
        return note

    def _read(self, reply: Reply, legal: list[int]) -> replies.Reading:
        """Also keeps the reply for `explain`."""
        if reply.is_cut_off:
            reading = replies.Reading(fault=replies.CUT_OFF)
        else:
            reading = replies.read_reply(self._game, reply.text, legal)
        text = f"<think>{reply.thinking}</think>\n{reply.text}" if reply.thinking else reply.text
        kept = {"text": self._server.without_key(text)}
        if reading.action is None:
            kept["fault"] = reading.fault
        else:
            kept["move"] = action_name(self._game, reading.action)
        self._replies.append(kept)
        return reading
