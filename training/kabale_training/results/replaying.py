"""The results that a file of episodes proves."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kabale_env.deals.streams import benchmark_deals
from kabale_env.engine.card_names import deal_line, parse_deal
from kabale_env.episodes import ERROR, Episode, read_episodes, scored_return
from kabale_env.notes import NO_MOVE_LEFT, NO_PROGRESS
from kabale_env.page.data import game_data
from kabale_env.position import Position
from kabale_env.tasks import SCORED_DEALS
from kabale_training.results.model import Entry, Scores, Setting, Totals
from kabale_training.results.outcomes import OUTCOME
from kabale_training.results.reading import checked_setting

SAMPLES = 3  # wins, and losses, that a report shows for each agent
_WITH_NOTES = 200  # games of each agent, which is enough for the samples


def replayed(path: Path, seed: int | str | None) -> Scores:
    """`seed` is that of its deals, if another file says. Otherwise it may be 0, or validation."""
    setting, by_agent = _games_by_agent(path)
    longest, warnings = max(by_agent.values(), key=len), []
    setting.games = min(map(len, by_agent.values()))
    for candidate in (0, "validation") if seed is None else (seed,):
        cards = benchmark_deals(candidate, range(max(len(longest), SCORED_DEALS)))
        deals = list(map(deal_line, cards.tolist()))
        if seed is not None or not longest.keys().isdisjoint(deals):
            setting = setting.model_copy(update={"seed": candidate})
            break
    else:
        deals, setting.deals = list(longest), str(path)
        setting.deals_sha256 = hashlib.sha256(b"".join(map(parse_deal, deals))).hexdigest()
        warnings.append("its deals are of no known seed, so lost games could have been left out")
    scores = Scores(setting)
    for agent, by_deal in by_agent.items():
        games = _in_order(by_deal, deals, f"{path}: {agent}", setting.deals_in_words)
        outcomes = np.array(list(map(_outcome, games)), OUTCOME)
        scores.entries[agent] = Entry(
            agent=agent,
            totals=Totals.of(outcomes, setting),
            outcomes=outcomes,
            task=setting.task,
            knows="seen" if all(game.knows == "seen" for game in games) else "all",
            marks=sorted({mark for game in games for mark in game.marks}),
            stopped=sum(game.reason in (NO_MOVE_LEFT, NO_PROGRESS) for game in games),
            errors=sum(game.end == ERROR for game in games),
            warnings=warnings,
            replayed=True,
        )
        scores.samples[agent] = _samples(games)
    return scores


def _games_by_agent(path: Path) -> tuple[Setting, dict[str, dict[str, Episode]]]:
    """The rules of all the episodes, and each agent's by their deals."""
    by_agent: dict[str, dict[str, Episode]] = {}
    for number, episode in enumerate(read_episodes(path)):
        games = by_agent.setdefault(episode.agent, {})
        try:
            given = {"game": episode.env, "options": episode.options, "task": episode.task or None}
            if not number:
                setting = checked_setting(given)
            if checked_setting(given) != setting or episode.changes:
                raise ValueError("it has other rules than the file began with")
            if episode.deal in games:
                raise ValueError(f"{episode.agent} plays the same deal twice")
        except ValueError as error:
            raise ValueError(f"{path}, episode {number}: {error}") from None
        games[episode.deal] = episode if len(games) < _WITH_NOTES else replace(episode, notes=[])
    return setting, by_agent


def _in_order(games: dict[str, Episode], deals: list[str], who: str, source: str) -> list[Episode]:
    """They must be the first of `deals`, with none left out."""
    if foreign := games.keys() - set(deals):
        raise ValueError(f"{who} plays a deal that is not among the {source}: {min(foreign)}")
    for number, deal in enumerate(deals[: len(games)]):
        if deal not in games:
            raise ValueError(
                f"{who} has no game on number {number} of the {source}, but has later ones: "
                "games were left out"
            )
    return [games[deal] for deal in deals[: len(games)]]


def _outcome(episode: Episode) -> tuple[str, int, int, float]:
    position = Position(episode.env, episode.deal, **episode.options | {"illegal": "ignore"})
    total = sum(position.step(action)[1] for action in episode.actions)
    earned = scored_return(episode.env, position.options.reward, total, len(episode.actions))
    return episode.end, position.foundation, position.face_down, earned


def _samples(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    by_result = ([n for n, game in enumerate(episodes) if game.won == won] for won in (True, False))
    return [game_data(n, episodes[n]) for numbers in by_result for n in numbers[:SAMPLES]]
