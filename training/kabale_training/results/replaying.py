"""The results that a file of episodes proves."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kabale_env.deals.streams import benchmark_deals
from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ERROR, Episode, read_replayed, scored_return
from kabale_env.notes import NO_MOVE_LEFT, NO_PROGRESS
from kabale_env.tasks import SCORED_DEALS
from kabale_training.results.model import Entry, Scores, Setting, Totals
from kabale_training.results.outcomes import OUTCOME
from kabale_training.results.reading import checked_setting

_WITH_NOTES = 200  # games of each agent, which is enough for a report's samples


class _Game(NamedTuple):
    episode: Episode
    outcome: tuple[str, int, int, float]  # with the fields of OUTCOME


Games = dict[bytes, _Game]  # by the cards of their deals


def replayed(path: Path, seed: int | str | None) -> Scores:
    """`seed` is that of its deals, if another file says. Otherwise it may be 0, or validation."""
    setting, by_agent = _games_by_agent(path)
    setting.games = min(map(len, by_agent.values()))
    longest = max(by_agent.values(), key=len)
    warnings = []
    if seed is None:
        seed = _usual_seed_of(longest)
    if seed is None:
        deals = list(longest)
        setting.deals = path.as_posix()
        setting.deals_sha256 = hashlib.sha256(b"".join(deals)).hexdigest()
        warnings.append("its deals are of no known seed, so lost games could have been left out")
    else:
        deals = _first_deals(seed, len(longest))
        setting = setting.model_copy(update={"seed": seed})

    scores = Scores(setting)
    for agent, by_deal in by_agent.items():
        in_order = _in_order(by_deal, deals, f"{path}: {agent}", setting.deals_in_words)
        games = [game.episode for game in in_order]
        outcomes = np.array([game.outcome for game in in_order], OUTCOME)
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
        scores.episodes[agent] = games
    return scores


def _first_deals(seed: int | str, at_least: int) -> list[bytes]:
    cards = benchmark_deals(seed, range(max(at_least, SCORED_DEALS))).tobytes()
    return [cards[start : start + CARDS] for start in range(0, len(cards), CARDS)]


def _usual_seed_of(games: Games) -> int | str | None:
    for seed in (0, "validation"):
        if not games.keys().isdisjoint(_first_deals(seed, len(games))):
            return seed
    return None


def _games_by_agent(path: Path) -> tuple[Setting, dict[str, Games]]:
    """The rules of all the episodes, and each agent's games."""
    by_agent: dict[str, Games] = {}
    for number, (episode, last, total) in enumerate(read_replayed(path)):
        games = by_agent.setdefault(episode.agent, {})
        deal = last.states["deal"].tobytes()
        rules = {"game": episode.env, "options": episode.options, "task": episode.task or None}
        try:
            if number == 0:
                first_rules = rules
                setting = checked_setting(rules)
            # The same rules may be written in two ways, but checking that takes longer.
            has_same_rules = rules == first_rules or checked_setting(rules) == setting
            if episode.changes or not has_same_rules:
                raise ValueError("it has other rules than the file began with")
            if deal in games:
                raise ValueError(f"{episode.agent} plays the same deal twice")
        except ValueError as error:
            raise ValueError(f"{path}, episode {number}: {error}") from None
        if len(games) >= _WITH_NOTES:
            episode.notes = []
        earned = scored_return(episode.env, last.options.reward, total, len(episode.actions))
        games[deal] = _Game(episode, (episode.end, last.foundation, last.face_down, earned))
    return setting, by_agent


def _in_order(games: Games, deals: list[bytes], who: str, source: str) -> list[_Game]:
    """They must be the first of `deals`, with none left out."""
    if foreign := games.keys() - set(deals):
        line = min(games[deal].episode.deal for deal in foreign)
        raise ValueError(f"{who} plays a deal that is not among the {source}: {line}")
    wanted = deals[: len(games)]
    for number, deal in enumerate(wanted):
        if deal not in games:
            raise ValueError(
                f"{who} has no game on number {number} of the {source}, but has later ones: "
                "games were left out"
            )
    return [games[deal] for deal in wanted]
