"""The settings of `kabale train`: those of any run, and those of each learner."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kabale_agents.core.direct import IDLE_LIMIT, shown_options
from kabale_agents.loading.policies import BUILT_IN_POLICIES, Policy, PpoPolicy, policy_named
from kabale_agents.weights.about import MOST_LOOKAHEAD
from kabale_env.games import find_game
from kabale_env.options import Options, with_rules, with_task
from kabale_env.run_record.lengths import LENGTHS
from kabale_env.support.checks import as_whole_number
from kabale_env.support.schema import Schema
from kabale_env.tasks import BUDGET, find_task
from kabale_training.commands import command_line

DEFAULT_MINUTES = 5.0
_DEFAULT_POLICY = "moves"
_POINTS_OF_A_TASKS_CURVE = 6
_STEPS_PER_VALIDATION = 800_000
# The settings that have flags of their own, in the order of a run's command.
_FLAGS = (
    "draw",
    "passes",
    "policy",
    "lookahead",
    "minutes",
    "steps",
    "seed",
    "deals",
    "init",
    "device",
    "threads",
)
# A record has keys of its own for the first three, and the hardware is no part of a method.
_NOT_OF_THE_METHOD = ("policy", "seed", "init", "device", "threads")


def _policy_name(text: str) -> str:
    policy = policy_named(text)
    return text if policy.needs_users_class else policy.name


def _whole(value: Any) -> Any:
    number = as_whole_number(value)
    return value if number is None else number


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Lower = BeforeValidator(_lower)
Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Count = Annotated[Whole, Field(ge=1)]
Weight = Annotated[float, Field(strict=True, ge=0)]
Widths = Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1)]


class Settings(Schema):
    """What any run has. `Settings.checked` gives the subclass of the policy's learner."""

    learner_name: ClassVar[str]
    _FOR_FINE_TUNING: ClassVar[dict[str, Any]]  # the defaults of a run with `init`

    game: Annotated[str, Lower]  # or a task
    draw: Whole = 3
    passes: Whole | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    deals: str | None = None
    init: str | None = None
    minutes: Weight | None = Field(None, gt=0)
    steps: Count | None = None
    seed: Whole = Field(0, ge=0)
    policy: Annotated[str, AfterValidator(_policy_name)] = _DEFAULT_POLICY
    threads: Count | None = Field(None, le=256)
    validations: Count | None = None
    validation_games: Count = Field(2000, le=10**6)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Any:
        if cls is not Settings:
            return super().checked(values)
        policy = policy_named(str(values.get("policy", _DEFAULT_POLICY)))
        kind = _BY_LEARNER[policy.learner]
        for other in _BY_LEARNER.values():
            foreign = (set(values) & set(other.model_fields)) - set(kind.model_fields)
            if foreign:
                raise ValueError(
                    f"{min(foreign)} is a setting of {other.learner_name}, "
                    f"and not of the policy {policy.name}"
                )
        return kind.checked(values)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self._separate_rules()
        self._fill_in_defaults()
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give minutes or steps, not both")
        if self.steps is None and self.minutes is None:
            if find_task(self.game):
                self.steps = BUDGET
            else:
                self.minutes = DEFAULT_MINUTES
        self._check_for_learner()
        self.training_options()  # which checks them
        return self

    def _separate_rules(self) -> None:
        """`draw` and `passes` may also come from `options`, or from a task."""
        draw = self.draw if "draw" in self.model_fields_set else None
        given = with_rules(self.options, draw, self.passes)
        rules = with_task(self.game, given, is_scored=True)
        self.draw = rules.pop("draw", 3)
        self.passes = rules.pop("passes", None)
        self.options = rules
        self.game = (find_task(self.game) or find_game(self.game)).name

    def _fill_in_defaults(self) -> None:
        defaults = self.policy_entry.defaults(has_pass_limit=bool(self.passes))
        if self.init:
            defaults |= self._FOR_FINE_TUNING
        for name, value in defaults.items():
            if name not in self.model_fields_set or getattr(self, name) is None:
                setattr(self, name, value)

    def _check_for_learner(self) -> None:
        raise NotImplementedError

    @property
    def policy_entry(self) -> Policy:
        return policy_named(self.policy)

    @property
    def device_name(self) -> str:
        return "cpu"

    @property
    def length(self) -> dict[str, Any]:
        """`{"steps": ...}` or `{"minutes": ...}`."""
        return self.model_dump(include=set(LENGTHS), exclude_none=True)

    def scored_options(self) -> Options:
        """The options of the game that validation plays."""
        given = {"draw": self.draw, "passes": self.passes, **self.options}
        return Options.checked(find_game(self.game), given)

    def training_options(self) -> Options:
        """Direct moves, pruning and a reward for the win, wherever `options` do not say."""
        scored = self.scored_options()
        given = shown_options(scored, prune=self._wants_pruning()).as_dict()
        given["reward"] = "win"
        if not scored.memory:  # direct moves would show the hand
            given["stock"] = "turn"
        if (task := find_task(self.game)) and not task.help:
            given |= {"stock": "turn", "prune": False}
        given |= self.options
        if "stall_limit" not in self.options:
            is_direct = given.get("stock") == "direct"
            given["stall_limit"] = IDLE_LIMIT if is_direct else scored.stall_limit
        return Options.checked(find_game(self.game), given)

    def _wants_pruning(self) -> bool:
        return True

    def validation_count(self) -> int:
        """Unless it is set, so few that a short run still spends its time on learning."""
        if self.validations:
            return self.validations
        if find_task(self.game) and self.steps == BUDGET:
            return _POINTS_OF_A_TASKS_CURVE
        affordable = self.steps // _STEPS_PER_VALIDATION if self.steps else int(self.minutes or 0)
        return min(max(affordable, 2), 10)

    def remarks(self) -> list[str]:
        """What a user should know of settings that are not followed to the letter."""
        return []

    def given(self) -> dict[str, Any]:
        """Every setting that has a value, as JSON."""
        return self.model_dump(mode="json", exclude_none=True)

    def in_effect(self) -> dict[str, Any]:
        """The same, without a `lookahead` that the policy has no use for."""
        values = self.given()
        if "lookahead" not in self.policy_entry.shape_settings:
            del values["lookahead"]
        if not self.options:
            del values["options"]
        return values

    def of_the_method(self) -> dict[str, Any]:
        """The settings that the seeds of one method share."""
        values = self.in_effect()
        return {name: value for name, value in values.items() if name not in _NOT_OF_THE_METHOD}

    def command(self, out: Path) -> str:
        """The command with every setting spelt out, so that no later default can change it."""
        values = self.in_effect()
        words = ["kabale", "train", values.pop("game")]
        for name in _FLAGS:
            if name in values:
                words += [f"--{name}", values.pop(name)]
        if "options" in values:
            words += ["--option", pairs_in_words(values.pop("options"))]
        words += ["--set", pairs_in_words(values), "--out", out]
        return command_line(words)


class PpoSettings(Settings):
    """The defaults here are those of the policy `moves`. The table of policies has the others'."""

    learner_name = "PPO"
    # The source ended its schedule with no entropy bonus and no shaping, as its critic expects.
    _FOR_FINE_TUNING: ClassVar = {
        "learning_rate": 1e-4,
        "entropy_weight": 0.0,
        "turn_up_reward": 0.0,
    }

    device: Annotated[str, Lower] = "cpu"
    hidden: Widths | None = None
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
    value_lambda: Weight | None = Field(None, le=1)  # by default `gae_lambda`
    value_weight: Weight = 3.0
    idle_cost: Weight = 0.0
    # These three fall to zero over the run, so that at its end only the game's reward counts.
    learning_rate: Weight = Field(0.01, gt=0)
    entropy_weight: Weight = 0.04
    turn_up_reward: Weight = 1.5

    @property
    def policy_entry(self) -> PpoPolicy:
        policy = super().policy_entry
        assert isinstance(policy, PpoPolicy)
        return policy

    @property
    def device_name(self) -> str:
        return self.device

    def _fill_in_defaults(self) -> None:
        super()._fill_in_defaults()
        if self.value_lambda is None:
            self.value_lambda = self.gae_lambda

    def _check_for_learner(self) -> None:
        for name in ("hidden", "width", "layers"):
            if getattr(self, name) is not None and name not in self.policy_entry.shape_settings:
                raise ValueError(self._why_not_a_shape(name))
        if (self.envs * self.rollout_steps) % self.batch_size:
            raise ValueError(
                f"batch_size must divide envs times rollout_steps, but {self.batch_size} "
                f"does not divide {self.envs} * {self.rollout_steps}"
            )

    def _why_not_a_shape(self, name: str) -> str:
        if self.policy_entry.needs_users_class:
            return (
                "hidden, width and layers shape the built-in networks: yours takes its arguments "
                "as in mine:Net@width=32, or in Python from functools.partial"
            )
        takers = [key for key, policy in BUILT_IN_POLICIES.items() if name in policy.shape_settings]
        return f"{name} is a setting of --policy {' or '.join(takers)}, and not of {self.policy}"

    def remarks(self) -> list[str]:
        remarks = []
        per_update = self.envs * self.rollout_steps
        if self.steps and self.steps % per_update:
            rounded_up = self.steps + (-self.steps % per_update)
            remarks.append(
                f"training for {rounded_up:,} steps, since an update takes {per_update:,}"
            )
        is_usual = self.lookahead == PpoSettings.model_fields["lookahead"].default
        if not is_usual and "lookahead" not in self.policy_entry.shape_settings:
            remarks.append(f"lookahead changes nothing with the policy {self.policy}")
        return remarks


class TdSettings(Settings):
    learner_name = "TD learning"
    _FOR_FINE_TUNING: ClassVar = {"learning_rate": 1e-4}

    hidden: Widths = (48, 48, 48)
    lookahead: Count = Field(48, le=MOST_LOOKAHEAD)
    envs: Count = Field(1024, le=1 << 16)
    rollout_steps: Count = Field(8, le=1 << 16)  # decisions, each of several moves
    batch_size: Whole = Field(1024, ge=2)
    epochs: Count = 1
    value_lambda: Weight = Field(0.5, le=1)
    learning_rate: Weight = Field(2e-3, gt=0)

    def _check_for_learner(self) -> None:
        if (task := find_task(self.game)) and not task.help:
            raise ValueError(
                f"td needs the adapter, which {task.name} does not allow: "
                "choose another policy or another task"
            )
        rewards = ("win", *find_game(self.game).stakes)
        for name, value in self.options.items():
            if name != "reward" or value not in rewards:
                raise ValueError(f"td learns from wins or from money, and takes no {name}={value}")

    def _wants_pruning(self) -> bool:
        return False  # its lines leave out useless moves by themselves


_BY_LEARNER: dict[str, type[Settings]] = {"ppo": PpoSettings, "td": TdSettings}
SETTING_NAMES = tuple(PpoSettings.model_fields | TdSettings.model_fields)


def pairs_in_words(pairs: Mapping[str, Any]) -> str:
    """As `--option` and `--set` take them."""
    return ",".join(f"{name}={_in_words(value)}" for name, value in pairs.items())


def _in_words(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
