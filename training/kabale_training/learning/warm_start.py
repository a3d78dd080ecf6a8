"""`--init`: the weights that a run starts from, and what it inherits from them."""

from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.traits import PRETRAINING
from kabale_agents.loading.policies import network_record, policy_named, policy_of
from kabale_agents.loading.trained import find_weights
from kabale_agents.weights import Weights
from kabale_env.options import learnt_rules, rules_of


def warm_start(given: dict[str, Any]) -> tuple[dict[str, Any], Weights]:
    """The settings with the source's policy and shape, and its weights with what they pass on."""
    name = str(given["init"])
    game, options = rules_of(
        given["game"], given.get("draw"), given.get("passes"), given.get("options")
    )
    weights = find_weights(name, game, options)
    settings = _with_policy_of(weights, given, name)
    source = weights.about.run
    if source.rules != learnt_rules(game, options):
        source = source.model_copy(update={"uses": [*source.uses, PRETRAINING]})
    return settings, replace(weights, about=weights.about.model_copy(update={"run": source}))


def _with_policy_of(weights: Weights, given: dict[str, Any], name: str) -> dict[str, Any]:
    policy = policy_of(weights)
    asked = policy_named(str(given["policy"])) if "policy" in given else None
    if policy.needs_users_class:
        if asked is not policy:
            raise ValueError(f"--init {name} needs --policy {network_record(weights).name}")
        return given
    if asked not in (None, policy):
        raise ValueError(
            f"the weights of --init {name} need --policy {policy.name}, not {given['policy']}"
        )

    settings = given | {"policy": policy.name}
    for key, value in policy.shape_of(weights).items():
        settings.setdefault(key, value)
        # The same weights work with any lookahead.
        if key != "lookahead" and not np.array_equal(settings[key], value):
            raise ValueError(f"the weights of --init {name} need {key} = {value}, not {given[key]}")
    return settings
