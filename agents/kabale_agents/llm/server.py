"""Requests in OpenAI's chat protocol, and what each kind of failure means for a run.

The `openai` client's own retries are off: they end within seconds, repeat a request that failed
for lack of credit, and miss an error that comes with status 200.
"""

import contextlib
import email.utils
import json
import os
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import openai

from kabale_agents.llm.settings import LlmSettings
from kabale_env.support.failures import StopRunError
from kabale_env.support.notices import notice, printable

_FIRST_PAUSE = 0.5  # seconds
_LONGEST_PAUSE = 20.0
_NOTICEABLE_WAIT = 10.0  # the user is told of a longer one
_LONGEST_QUOTE = 300  # characters of what a failing server said
_SHORTEST_SECRET = 8  # a shorter key is a local server's placeholder, such as EMPTY
_PASSING_STATUSES = (200, 408, 409, 425, 429)  # and all from 500
# Values of `finish_reason`: the model's reply is incomplete, or the server failed to make one.
_CUT_OFF = ("length", "model_length", "content_filter", "abort")
_SERVER_FAILED = ("error", "insufficient_system_resource")
_LASTING = re.compile("insufficient_quota|invalid_api_key|model_not_found|invalid_request_error")
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|maximum (model|prompt) length", re.I
)
_CACHE_IS_FULL = "Context size has been exceeded"  # llama.cpp's, which all its requests share
_FILTERED = re.compile("content.(filter|policy)|invalid_prompt|moderation", re.I)


class ServerError(RuntimeError):
    """The server refuses one game's conversation. That game is an error, and the run goes on."""


class Reply(NamedTuple):
    text: str
    thinking: str  # what the server sent apart from the text
    is_cut_off: bool


class _Failure(NamedTuple):
    said: str
    status: int | None = None  # None if no response came
    retry_after: float = 0.0


class Server:
    def __init__(self, settings: LlmSettings, usage: Counter[str]) -> None:
        self._settings = settings
        self._usage = usage
        self._has_replied = False
        self._key = os.environ.get(settings.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{settings.key_variable} holds a character that no key has")
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=self._key or "none",  # a local server wants none, but the client does
            timeout=settings.timeout,
            max_retries=0,
        )

    def reply_to(self, messages: list[Any]) -> Reply:
        """Waits out a passing failure. Any other raises `ServerError` or `StopRunError`."""
        wait = self._settings.wait
        deadline = None  # it counts from the first failure
        backoff = _FIRST_PAUSE
        has_told = False
        while isinstance(outcome := self._request(messages), _Failure):
            cause = self._in_one_line(outcome)
            self._raise_if_lasting(outcome, cause)
            if deadline is None:
                deadline = time.monotonic() + wait
            left = deadline - time.monotonic()
            if outcome.retry_after >= left:
                asked = f"; it asks for {outcome.retry_after:.0f} s" if outcome.retry_after else ""
                raise StopRunError(f"{cause} (not over within wait={wait:g} s{asked})")
            # The jitter keeps games that failed together from retrying together.
            jittered = backoff * random.Random().uniform(0.5, 1)
            pause = max(outcome.retry_after, min(jittered, left))
            waited = wait - left
            if waited + pause > _NOTICEABLE_WAIT and not has_told:
                notice(f"{cause}; retrying for up to {left:.0f} s more")
                has_told = True
            time.sleep(pause)
            backoff = min(2 * backoff, _LONGEST_PAUSE)
        self._has_replied = True
        return outcome

    def without_key(self, text: str) -> str:
        """Servers quote a key that they refuse."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text

    def _in_one_line(self, failure: _Failure) -> str:
        status = f"status {failure.status}: " if failure.status else ""
        said = printable(self.without_key(failure.said))[:_LONGEST_QUOTE]
        line = f"{self._settings.url}: {status}{said}"
        if _CACHE_IS_FULL in said:
            line += "; its requests share one cache, so lower requests="
        return line

    def _raise_if_lasting(self, failure: _Failure, cause: str) -> None:
        status = failure.status
        if status is None or (status == 429 and "insufficient_quota" not in failure.said):
            return
        if status >= 500 and _CACHE_IS_FULL in failure.said:
            return
        if _TOO_LONG.search(failure.said):
            # Positions are of much the same length, so if the first does not fit, none will.
            raise ServerError(cause) if self._has_replied else StopRunError(cause)
        if status < 500 and _FILTERED.search(failure.said):
            raise ServerError(cause)
        if status == 401:
            state = "holds the key" if self._key else "is not set"
            raise StopRunError(f"{cause} ({self._settings.key_variable} {state})")
        if _LASTING.search(failure.said) or (status < 500 and status not in _PASSING_STATUSES):
            raise StopRunError(cause)

    def _post(self, messages: list[Any], deadline: float, answer: Future[Any]) -> None:
        """The client's own timeout holds for each read, so spaces can keep a request alive."""
        request = self._client.chat.completions.with_streaming_response.create
        keys = self._settings.request_keys() | {"stream": False}
        try:
            with request(
                model=self._settings.model, messages=messages, extra_body=keys
            ) as response:
                parts = []
                for part in response.iter_text():
                    if time.monotonic() >= deadline:
                        raise TimeoutError
                    parts.append(part)
                answer.set_result((response, "".join(parts)))
        except openai.APIStatusError as error:
            answer.set_result((error.response, error.response.text))
        except Exception as error:
            answer.set_exception(error)

    def _request(self, messages: list[Any]) -> Reply | _Failure:
        self._usage["requests"] += 1
        timeout = self._settings.timeout
        deadline = time.monotonic() + timeout
        answer = Future[Any]()
        threading.Thread(target=self._post, args=(messages, deadline, answer), daemon=True).start()
        try:
            response, text = answer.result(timeout)
        except (TimeoutError, openai.APITimeoutError):
            return _Failure(f"no reply within timeout={timeout:g} s")
        except Exception as error:  # while the body is read, the client passes on its transport's
            return _Failure(f"no connection: {error.__cause__ or error}")
        status = response.status_code
        if status < 300:
            # A body of any other form is a failure, and is quoted below.
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                body = json.loads(text)
                self._count(body.get("usage") or {})
                choice = body["choices"][0] if body.get("choices") else body
                if not choice.get("error") and choice.get("finish_reason") not in _SERVER_FAILED:
                    return _reply_of(choice)
                code = int(choice["error"]["code"])  # OpenRouter puts the true status here
                if 400 <= code < 600:
                    status = code
        return _Failure(text or "an empty body", status, _retry_after(response.headers))

    def _count(self, usage: Mapping[str, Any]) -> None:
        prompt = usage.get("prompt_tokens") or 0
        completion = usage.get("completion_tokens") or 0
        total = usage.get("total_tokens") or 0
        self._usage["prompt_tokens"] += prompt
        # Gemini counts its thinking only in the total.
        self._usage["completion_tokens"] += max(completion, total - prompt if prompt else 0)
        limit = self._settings.max_completion_tokens or self._settings.max_tokens
        if limit and completion > limit:
            self._usage["replies_over_the_token_limit"] += 1


def _reply_of(choice: Mapping[str, Any]) -> Reply:
    message = choice["message"]
    content = message.get("content") or message.get("refusal")
    thinking = _text_of(message.get("reasoning_content") or message.get("reasoning"))
    if isinstance(content, list):
        for chunk in content:
            if isinstance(chunk, dict):
                thinking += _text_of(chunk.get("thinking"))
    is_cut_off = choice.get("finish_reason") in _CUT_OFF
    return Reply(_text_of(content), thinking, is_cut_off)


def _text_of(content: Any) -> str:
    """Content is a string, or a list of typed chunks."""
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "output_text")
        return _text_of(content.get("text")) if is_text else ""
    return str(content or "")


def _retry_after(headers: Mapping[str, str]) -> float:
    """In seconds. The header holds a number or a date."""
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    date = email.utils.parsedate_tz(headers.get("retry-after"))
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else 0.0
