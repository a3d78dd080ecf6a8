"""Somebody's results or episodes, read from a file and checked as far as they can be."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kabale_env.engine.card_names import deal_line, parse_deal
from kabale_env.episodes import Episode, read_episodes
from kabale_env.options import rules_in_words, rules_of
from kabale_env.page.data import game_data
from kabale_env.position import Position
from kabale_env.support.checks import whole_number
from kabale_env.support.files import numbered_lines
from kabale_env.tasks import SCORED_DEALS, find_task
from kabale_training.chunks.items import benchmark_deals
from kabale_training.scoring.packing import Row, score_of_rows, unpack, unpacked_score
from kabale_training.scoring.playing import ANALYSED, scored_return
from kabale_training.scoring.report import SAMPLES
from kabale_training.scoring.standings import Standings
from kabale_training.scoring.summary import FORMAT, VERDICTS, Score

_NOT_IN_EVERY_FILE: dict[str, Any] = {
    "uses": [],
    "warnings": [],
    "failures": [],
    **dict.fromkeys(("seconds_per_game", "endings", "mean_return", "mean_return_ci95")),
}


def read_results(path: Path) -> Standings | None:
    """None if it is a file of episodes."""
    lines = (line for _, line in numbered_lines(path) if line.strip()[:1] not in ("", "#"))
    head = list(islice(lines, 2))  # the first may be a title
    if any('"actions"' in line for line in head):
        return None
    try:
        return standings_in(json.loads("\n".join([*head, *lines])))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} holds neither results nor episodes: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is no results file of benchmark: {error!r}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def standings_in(record: dict[str, Any]) -> Standings:
    if record["format"] != FORMAT:
        raise ValueError(f"results format {record['format']!r}; this kabale reads {FORMAT}")
    about = _rules(record["game"], record["options"], record.get("task"))
    about |= {
        key: record[key] for key in (["seed"] if "seed" in record else ["deals", "deals_sha256"])
    }
    about["games"] = whole_number("games", record["games"], 1)
    if "task" in about and (about.get("seed") != 0 or about["games"] > SCORED_DEALS):
        raise ValueError(f"its deals are not those of {about['task']}")
    standings = Standings(
        about, {str(given["agent"]): _score(given) for given in record["results"]}
    )
    for group in record.get("groups", ()):
        members = [standings.scores[label].figures["agent"] for label in group["agents"]]
        standings.groups[str(group["label"])] = members
    if packed := record.get("ceiling", {}).get("verdicts"):
        standings.verdicts = np.array([*map(VERDICTS.index, unpack(packed, about["games"]))])
    return standings


def _rules(game: str, options: dict[str, Any], claimed: str | None) -> dict[str, Any]:
    game, options = rules_of(game, None, None, options)
    if not claimed:
        return {"game": game, "options": options}
    if not (task := find_task(claimed)) or rules_of(claimed, None, None, options) != (
        game,
        options,
    ):
        raise ValueError(f"{claimed!r} is no task with the rules {rules_in_words(game, options)}")
    return {"game": game, "options": options, "task": task.name}


def _score(given: dict[str, Any]) -> Score:
    """Every figure that the outcomes give is computed anew. Only `compare` says `replayed`."""
    dropped = ("outcomes", "replayed", "share_of_winnable", "share_of_winnable_ci95")
    figures = {key: value for key, value in given.items() if key not in dropped}
    figures |= {key: value for key, value in _NOT_IN_EVERY_FILE.items() if key not in given}
    if "outcomes" not in given:
        return Score(figures, None)
    found, outcomes = unpacked_score(given["outcomes"], whole_number("games", given["games"], 1))
    if found["won"] != given["won"]:
        raise ValueError(f"{given['agent']} claims {given['won']} wins, but lists {found['won']}")
    return Score(figures | found, outcomes)


def replayed(path: Path, seed: int | None) -> Standings:
    """The standings of a file of episodes. `seed` is that of its deals, if another file says."""
    about, by_agent = _games_by_agent(path)
    longest, warnings = max(by_agent.values(), key=len), []
    is_task, is_seeded = "task" in about, "task" in about or seed is not None
    seed = 0 if is_task else seed or 0
    count = SCORED_DEALS if is_task else max(len(longest), SCORED_DEALS)
    deals = [deal_line(deal) for deal in benchmark_deals(seed, range(count)).tolist()]
    if is_seeded or not longest.keys().isdisjoint(deals):
        about["seed"], source = seed, about.get("task", f"seed {seed}")
    else:
        deals, source = list(longest), "the others"
        digest = hashlib.sha256(b"".join(map(parse_deal, deals))).hexdigest()
        about |= {"deals": str(path), "deals_sha256": digest}
        warnings.append("its deals are of no known seed, so lost games could have been left out")
    standings = Standings(about | {"games": min(map(len, by_agent.values()))})
    for agent, games in by_agent.items():
        ordered = _in_order(games, deals, f"{path}: {agent}", source)
        figures, outcomes = score_of_rows([_row(game) for game in ordered])
        figures = {"agent": agent, **_NOT_IN_EVERY_FILE, **figures, "replayed": True}
        figures["warnings"] = warnings + _helps(ordered)
        standings.scores[agent] = Score(figures, outcomes)
        standings.samples[agent] = _samples(ordered)
    return standings


def _games_by_agent(path: Path) -> tuple[dict[str, Any], dict[str, dict[str, Episode]]]:
    """The rules of all the episodes, and each agent's by their deals."""
    by_agent: dict[str, dict[str, Episode]] = {}
    first: dict[str, Any] = {}
    for number, episode in enumerate(read_episodes(path)):
        games = by_agent.setdefault(episode.agent, {})
        try:
            rules = _rules(episode.env, episode.options, episode.task)
            if rules != (first := first or rules) or episode.changes:
                raise ValueError("it has other rules than the file began with")
            if episode.deal in games:
                raise ValueError(f"{episode.agent} plays the same deal twice")
        except ValueError as error:
            raise ValueError(f"{path}, episode {number}: {error}") from None
        games[episode.deal] = episode if len(games) < ANALYSED else replace(episode, notes=[])
    return first, by_agent


def _in_order(games: dict[str, Episode], deals: list[str], who: str, source: str) -> list[Episode]:
    """They must be the first of `deals`, with none left out."""
    if foreign := games.keys() - set(deals):
        raise ValueError(f"{who} plays a deal that is not among those of {source}: {min(foreign)}")
    for number, deal in enumerate(deals[: len(games)]):
        if deal not in games:
            raise ValueError(
                f"{who} has no game on deal {number} of {source}, but has later ones: "
                "games were left out"
            )
    return [games[deal] for deal in deals[: len(games)]]


def _row(episode: Episode) -> Row:
    position = Position(episode.env, episode.deal, **episode.options | {"illegal": "ignore"})
    total = sum(position.step(action)[1] for action in episode.actions)
    earned = scored_return(episode, total, len(episode.actions))
    return episode.end, position.foundation, position.face_down, earned


def _helps(episodes: Sequence[Episode]) -> list[str]:
    marks = sorted({mark for episode in episodes for mark in episode.marks})
    warnings = [f"some of its games are marked {', '.join(marks)}"] if marks else []
    return warnings + ["it knew every card"] * any(game.knows != "seen" for game in episodes)


def _samples(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    by_result = ([n for n, game in enumerate(episodes) if game.won == won] for won in (True, False))
    return [game_data(n, episodes[n]) for numbers in by_result for n in numbers[:SAMPLES]]
