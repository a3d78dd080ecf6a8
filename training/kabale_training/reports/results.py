"""The results of a benchmark, for programs and for people."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kabale_env.episodes import Episode, read_episodes
from kabale_training.reports.sheets import parts_of, title_of
from kabale_training.reports.tables import Part, Tables
from kabale_training.results.model import Entry, Scores
from kabale_training.results.outcomes import Outcomes, is_whole
from kabale_training.results.writing import record_of


class Results(Tables):
    """What `benchmark` and `compare` give. It prints as their tables, or in a notebook as HTML.

    `results["mine"]` gives that agent's `Outcomes`, deal by deal, and `as_dict()` what `--json`
    writes.
    """

    def __init__(
        self, scores: Scores, episodes: Path | list[str] | None = None, **more_keys: Any
    ) -> None:
        self._scores = scores
        self._episodes = episodes
        self._more_keys = more_keys

    def as_dict(self) -> dict[str, Any]:
        record = record_of(self._scores) | self._more_keys
        return dict(json.loads(json.dumps(record)))  # as a reader of the file gets it: no tuples

    def _entry(self, agent: str) -> Entry:
        if agent not in self._scores.entries:
            raise KeyError(f"no agent {agent!r}: there are {', '.join(self)}")
        return self._scores.entries[agent]

    def __getitem__(self, agent: str) -> Outcomes:
        games = self._entry(agent).outcomes.copy()
        if not len(games):
            raise ValueError(f"the file of {agent} has no outcomes deal by deal")
        won = games["end"] == "won"
        if not is_whole(games):
            return Outcomes(won)
        return Outcomes(
            won=won,
            end=games["end"],
            foundation=games["foundation"],
            face_down=games["face_down"],
            returns=games["returns"],
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores.entries)

    def episodes(self, agent: str | None = None) -> list[Episode]:
        """One agent's games, or everybody's, in the order of the deals. Needs `episodes=True`."""
        if self._episodes is None:
            raise ValueError("no games were kept: call benchmark with episodes=True")
        if agent is not None:
            self._entry(agent)  # refuses an unknown name
        if isinstance(self._episodes, Path):
            return [game for game in read_episodes(self._episodes) if agent in (None, game.agent)]
        records = map(json.loads, self._episodes)
        return [Episode.from_record(game) for game in records if agent in (None, game["agent"])]

    def __repr__(self) -> str:
        entries = self._scores.entries.values()
        rates = [f"{entry.agent} {entry.totals.win_rate:.1%}" for entry in entries]
        return f"<Results: {title_of(self._scores.setting)}; {', '.join(rates)}>"

    def _parts(self) -> Iterator[Part]:
        return parts_of(self._scores)
