"""The agents in the package. A factory's keyword arguments are the keys of its name."""

import functools
from collections.abc import Callable
from typing import Any

from kabale_agents.afterstates.search import DEFAULT_BUDGET, SearchAgent
from kabale_agents.afterstates.td import behind_adapter
from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.own import as_agent
from kabale_agents.core.random_agent import RandomAgent
from kabale_agents.games import toolkit_of
from kabale_agents.loading.policies import Given
from kabale_agents.loading.trained import shipped_agent
from kabale_agents.moves.agents import ON_FEATURES, HeuristicAgent
from kabale_agents.weights import Weights
from kabale_agents.weights.shipped import SHIPPED
from kabale_env.games import find_game
from kabale_env.support.files import digest_of


def _greedy(game: str, options: Given) -> BatchAgent:
    return toolkit_of(find_game(game)).greedy(game, options)


def _heuristic(game: str, options: Given, /, **weights: float) -> BatchAgent:
    return DirectMoves(HeuristicAgent(game, options, weights), options, **ON_FEATURES)


def _search(
    game: str, options: Given, budget: int = DEFAULT_BUDGET, weights: Weights | None = None
) -> BatchAgent:
    return behind_adapter(SearchAgent(game, options, budget, weights))


def _llm(game: str, options: Given, **settings: Any) -> BatchAgent:
    from kabale_agents.llm import LanguageModel, LlmSettings

    model = LanguageModel(game, options, LlmSettings.checked(settings))
    agent = as_agent(model, game, options)
    digest = digest_of(repr(model.settings).encode())
    agent.traits = agent.traits.plus(
        requests=model.requests, about={"settings": model.settings}, digest=digest, trusted=True
    )
    agent.usage = model.usage
    return DirectMoves(agent, options)


BUILT_IN: dict[str, Callable[..., BatchAgent]] = {
    "random": RandomAgent,
    "greedy": _greedy,
    "heuristic": _heuristic,
    **{name: functools.partial(shipped_agent, name) for name in SHIPPED},
    "search": _search,
    "llm": _llm,
}
