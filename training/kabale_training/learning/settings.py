"""The settings of a training run."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from kabale_agents.core.direct import IDLE_LIMIT, shown_options
from kabale_agents.loading.names import split_name
from kabale_agents.moves.lookahead import MOST_LOOKAHEAD
from kabale_agents.weights import POLICIES
from kabale_env.games import find_game
from kabale_env.options import Options, with_rules, with_task
from kabale_env.support.schema import Schema
from kabale_env.tasks import BUDGET, find_task

DEFAULT_MINUTES = 5.0
_POINTS_OF_A_TASKS_CURVE = 6
_FLAGS = ("draw", "passes", "policy", "lookahead", "minutes", "steps", "seed", "deals", "init")
# The defaults in `Settings` are those of the policy `moves`.
_FOR_MOVES: dict[str, Any] = {"hidden": (48, 24)}
# With the hand unseen the critic is poor, so the rewards that really followed count for more.
_UNDER_A_PASS_LIMIT = {"gae_lambda": 0.99, "entropy_weight": 0.02, "turn_up_reward": 0.5}
_FOR_OWN = {
    "optimizer": "soap",
    "envs": 512,
    "rollout_steps": 8,
    "batch_size": 256,
    "gae_lambda": 0.5,
    "value_lambda": 0.85,
    "value_weight": 10.0,
    "entropy_weight": 0.1,
}
_FOR_CARDS = _FOR_OWN | {"hidden": (64, 64), "width": 8, "layers": 1}
# Its inputs are far from centred, and under Adam its tanh units saturate before they learn.
_FOR_MLP = _FOR_OWN | {"hidden": (64, 64), "envs": 256, "batch_size": 512, "gamma": 0.95}
_FOR_MLP |= {"learning_rate": 3e-3, "value_weight": 3.0, "entropy_weight": 0.01}
_FOR_TD = {
    "hidden": (48, 48, 48),
    "lookahead": 48,
    "rollout_steps": 8,
    "batch_size": 1024,
    "value_lambda": 0.5,
    "learning_rate": 2e-3,
}
# The source ended its schedule with no entropy bonus and no shaping, and its critic expects none.
_FOR_FINE_TUNING = {"learning_rate": 1e-4, "entropy_weight": 0.0, "turn_up_reward": 0.0}
_OF_PPO_ALONE = {
    "device",
    "optimizer",
    "gamma",
    "gae_lambda",
    "value_weight",
    "idle_cost",
    "entropy_weight",
    "turn_up_reward",
}


def _policy(text: Any) -> Any:
    if not isinstance(text, str) or ":" in split_name(text)[0]:
        return text
    if text.strip().lower() not in POLICIES:
        raise ValueError(f"policy must be {', '.join(POLICIES)} or module:Class, not {text!r}")
    return text.strip().lower()


def _plain(value: Any) -> Any:
    """A NumPy number as Python's, and TOML's 1e6, which is a float, as a whole number."""
    value = value.item() if hasattr(value, "item") else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Whole = Annotated[int, Field(strict=True), BeforeValidator(_plain)]
Count = Annotated[Whole, Field(ge=1)]
Weight = Annotated[float, Field(strict=True, ge=0)]


class Settings(Schema):
    game: Annotated[str, Lower]  # or a task
    draw: Whole = 3
    passes: Whole | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    deals: str | None = None
    init: str | None = None
    minutes: Weight | None = Field(None, gt=0)
    steps: Count | None = None
    seed: Whole = Field(0, ge=0)
    policy: Annotated[str, BeforeValidator(_policy)] = "moves"
    device: Annotated[str, Lower] = "cpu"
    threads: Count | None = Field(None, le=256)

    hidden: tuple[Annotated[Count, Field(le=4096)], ...] | None = Field(None, min_length=1)
    lookahead: Count = Field(16, le=MOST_LOOKAHEAD)
    width: Count | None = Field(None, le=512)
    layers: Whole | None = Field(None, ge=0, le=16)
    envs: Count = Field(1024, le=1 << 16)
    rollout_steps: Count = Field(32, le=1 << 16)
    batch_size: Whole = Field(2048, ge=2)
    epochs: Count = 1
    optimizer: Annotated[Literal["adam", "soap"], Lower] = "adam"
    gamma: Weight = Field(0.998, le=1)
    gae_lambda: Weight = Field(0.9, le=1)
    value_lambda: Weight | None = Field(None, le=1)
    value_weight: Weight = 3.0
    idle_cost: Weight = 0.0
    # These three fall to zero over the run, so that at its end only the game's reward counts.
    learning_rate: Weight = Field(0.01, gt=0)
    entropy_weight: Weight = 0.04
    turn_up_reward: Weight = 1.5

    validations: Count | None = None
    validation_games: Count = Field(2000, le=10**6)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.has_own_network and (self.hidden, self.width, self.layers) != (None, None, None):
            raise ValueError(
                "hidden, width and layers shape the built-in networks: yours takes its arguments "
                "as in mine:Net@width=32, or in Python from functools.partial"
            )
        if self.policy != "cards" and (self.width is not None or self.layers is not None):
            raise ValueError("width and layers are settings of the policy cards")
        draw = self.draw if "draw" in self.model_fields_set else None
        rules = with_task(self.game, with_rules(self.options, draw, self.passes), is_scored=True)
        self.draw, self.passes = rules.pop("draw", 3), rules.pop("passes", None)
        task = find_task(self.game)
        self.game, self.options = (task or find_game(self.game)).name, rules
        if self.policy == "td":
            self._check_td()
        self.training_options()
        defaults = self._defaults()
        for name, value in defaults.items():
            if name not in self.model_fields_set or getattr(self, name) is None:
                setattr(self, name, value)
        if self.value_lambda is None:
            self.value_lambda = self.gae_lambda
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give minutes or steps, not both")
        if self.envs * self.rollout_steps % self.batch_size:
            raise ValueError("batch_size must divide envs times rollout_steps")
        if self.steps is None and self.minutes is None:
            self.steps, self.minutes = (BUDGET, None) if task else (None, DEFAULT_MINUTES)
        return self

    def _check_td(self) -> None:
        if unused := sorted(self.model_fields_set & _OF_PPO_ALONE):
            raise ValueError(f"{unused[0]} is a setting of PPO, and not of the policy td")
        if (task := find_task(self.game)) and not task.help:
            raise ValueError(f"{task.name} allows no help, but td makes direct moves")
        for name, value in self.options.items():
            if name != "reward" or value not in ("win", *find_game(self.game).stakes):
                raise ValueError(f"td learns from wins or from money, and takes no {name}={value}")

    @property
    def has_own_network(self) -> bool:
        return self.policy not in POLICIES

    def _defaults(self) -> Mapping[str, Any]:
        """Those that differ from the fields' own."""
        by_policy: dict[str, dict[str, Any]] = {"cards": _FOR_CARDS, "mlp": _FOR_MLP, "td": _FOR_TD}
        by_policy["moves"] = _FOR_MOVES | (_UNDER_A_PASS_LIMIT if self.passes else {})
        fine_tuning = _FOR_FINE_TUNING if self.init else {}
        return by_policy.get(self.policy, _FOR_OWN) | fine_tuning

    def scored_options(self) -> Options:
        """Of the game that validation plays."""
        given = {"draw": self.draw, "passes": self.passes, **self.options}
        return Options.checked(find_game(self.game), given)

    def training_options(self) -> Options:
        """Direct moves, pruning and a reward for the win, wherever `options` do not say."""
        scored = self.scored_options()
        given = shown_options(scored, prune=self.policy != "td").as_dict() | {"reward": "win"}
        if not scored.memory:  # direct moves would show the hand
            given["stock"] = "turn"
        if (task := find_task(self.game)) and not task.help:
            given |= {"stock": "turn", "prune": False}
        given |= self.options
        if "stall_limit" not in self.options:
            given["stall_limit"] = (
                IDLE_LIMIT if given.get("stock") == "direct" else scored.stall_limit
            )
        return Options.checked(find_game(self.game), given)

    def validation_count(self) -> int:
        """Unless it is set, so few that a short run still spends its time on learning."""
        if self.validations is None and find_task(self.game) and self.steps == BUDGET:
            return _POINTS_OF_A_TASKS_CURVE
        affordable = self.steps // 800_000 if self.steps else int(self.minutes or 0)
        return self.validations or min(max(affordable, 2), 10)

    def given(self) -> dict[str, Any]:
        return self.model_dump(
            exclude_none=True, exclude=_OF_PPO_ALONE if self.policy == "td" else None
        )

    def command(self, out: Path) -> str:
        """The command with every setting spelt out, so that no later default can change it."""
        values = self.given()
        words = ["kabale", "train", values.pop("game")]
        if self.policy not in ("moves", "td"):
            del values["lookahead"]
        for name in (*_FLAGS, "device", "threads"):
            words += [f"--{name}", str(values.pop(name))] if name in values else []
        for flag, pairs in (("--option", values.pop("options")), ("--set", values)):
            words += [flag, pairs_in_words(pairs)] if pairs else []
        return shlex.join([*words, "--out", str(out)])


def pairs_in_words(pairs: dict[str, Any]) -> str:
    """As `--option` and `--set` take them."""
    return ",".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for name, value in pairs.items()
    )
