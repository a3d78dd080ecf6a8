"""The keys of `llm@key=value`."""

import re
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from kabale_env.support.schema import Schema

_PASSED_ON = {"temperature", "max_tokens", "max_completion_tokens", "reasoning_effort"}


class LlmSettings(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    # These shape the score.
    model: str
    retries: int = Field(2, ge=0)  # after an unusable reply
    temperature: float | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None
    extra: dict[str, Any] = Field(default_factory=dict)  # any other keys of the request

    # These only say how the server is reached.
    url: str
    requests: int = Field(4, ge=1, le=256)  # at a time
    timeout: float = Field(600, gt=0)  # seconds for one request
    wait: float = Field(120, ge=0)  # seconds for which a failing request is retried
    key_variable: str = "OPENAI_API_KEY"

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")) or {"@", "?"} & set(url):
            raise ValueError("url must be like http://HOST:PORT/v1, with no password or key in it")
        return url

    @field_validator("extra", mode="before")
    @classmethod
    def _only_adds_keys(cls, extra: Any) -> Any:
        if not isinstance(extra, dict):
            raise ValueError("""extra must be a JSON object, quoted like 'extra={"top_p":0.9}'""")
        for key in extra:
            if key in {"model", *_PASSED_ON}:
                raise ValueError(f"give {key} as {key}=..., not in extra")
            if key in ("messages", "stream", "n"):
                raise ValueError(f"extra cannot set {key}: each request asks for one whole reply")
            if re.search("api.?key|authorization", str(key), re.IGNORECASE):
                raise ValueError("extra is written to the results: name a key with key_variable")
        return extra

    def request_keys(self) -> dict[str, Any]:
        """What each request holds beside the model and the messages."""
        return self.model_dump(include=_PASSED_ON, exclude_none=True) | self.extra

    def of_the_score(self) -> dict[str, Any]:
        names = {"model", "retries", "extra", *_PASSED_ON}
        return self.model_dump(mode="json", include=names)
