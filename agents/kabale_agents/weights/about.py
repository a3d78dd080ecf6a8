"""What a weights file says of its arrays."""

from typing import Any

from pydantic import ConfigDict, Field

from kabale_env.run_record import RunRecord
from kabale_env.support.schema import Schema

FEATURES_VERSION = 1  # of the hand-made features of moves and of afterstates
MOST_LOOKAHEAD = 4096  # positions for each move


class _Stored(Schema):
    model_config = ConfigDict(extra="ignore")  # the classes share one JSON object


class Header(_Stored):
    """Which agent can play the arrays."""

    env: str
    policy: str
    features: int = FEATURES_VERSION
    lookahead: int = Field(ge=1, le=MOST_LOOKAHEAD)


class CardShape(_Stored):
    """The arguments of a `CardNetwork`."""

    width: int
    layers: int
    hidden: list[int]


class NetworkRecord(_Stored):
    """A user's network. Reading this never imports it."""

    name: str  # as module:name
    keys: dict[str, Any]
    source: str | None = None  # a digest of the file that defines it, if there is one


class About(_Stored):
    """How the weights were trained, and how they play."""

    options: dict[str, Any] = Field(default_factory=dict)  # of the game that validated them
    # Of the game that they learnt in. The files of version 0.1 do not say.
    env_options: dict[str, Any] = Field(default_factory=lambda: {"stock": "direct", "prune": True})
    steps: int = Field(default=0, ge=0)  # of their run, when it saved them
    seconds: float = Field(default=0.0, ge=0)
    temperature: float = Field(default=0.0, ge=0)  # at which they did best in validation
    shape: CardShape | None = None
    network: NetworkRecord | None = None
    run: RunRecord = Field(default_factory=RunRecord)
