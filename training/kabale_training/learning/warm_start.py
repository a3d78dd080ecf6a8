"""`--init`: the weights that a run starts from, and what it inherits from them."""

from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.core.traits import PRETRAINING
from kabale_agents.loading.trained import find_weights
from kabale_agents.weights import OWN, Weights
from kabale_env.options import learnt_rules, rules_of
from kabale_training.results.folders import ABOUT, read_run


def warm_start(given: dict[str, Any]) -> tuple[dict[str, Any], Weights]:
    """The settings with the source's policy and shape, and its weights with what they pass on."""
    name = given["init"]
    rules = rules_of(given["game"], given.get("draw"), given.get("passes"), given.get("options"))
    weights = find_weights(str(name), *rules)
    if weights.policy == OWN and ":" not in given.get("policy", ""):
        raise ValueError(f"--init {name} needs --policy {weights.about['network']['name']}")
    fixed = {} if weights.policy == OWN else {"policy": weights.policy, **weights.shape()}
    lookahead = {"lookahead": fixed.pop("lookahead")} if "lookahead" in fixed else {}
    for key, value in fixed.items():
        if not np.array_equal(given.get(key, value), value):
            raise ValueError(f"--init {name} has {key} = {value}, not {given[key]}")

    source, uses = weights.training(), weights.traits()["uses"]
    if weights.folder and (weights.folder / ABOUT).exists():
        source["steps"] = read_run(weights.folder)[1].steps
    uses += (PRETRAINING,) * (source["rules"] != learnt_rules(*rules))
    inherited = {"init": str(name), "init_steps": source["steps"], "uses": list(uses)}
    return lookahead | given | fixed, replace(weights, about=weights.about | inherited)
