"""For `--luck`: the luck of each game that an agent played.

This is a second pass, over the episodes that play has kept, so none of it counts as the agent's
time or simulated steps.
"""

import json
from dataclasses import dataclass

import numpy as np

from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env.episodes import Episode
from kabale_env.jit import Array
from kabale_env.simulation import uncounted
from kabale_training.analysis.luck import LUCK_CODE, luck_of
from kabale_training.scoring.playing import PlayWorkload, kept_episodes
from kabale_training.workers.items import on_disk
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Chunk, Workload


class _LuckChunk(Chunk):
    luck: list[float]  # of each game


@dataclass
class _LuckWorkload(Workload[_LuckChunk]):
    game: str
    label: str

    chunk_type = _LuckChunk

    def __post_init__(self) -> None:
        self.name = f"luck of {self.label}"

    def parts(self) -> list[CodePart]:
        return code_parts(LUCK_CODE, [self.game])

    def chunk_size(self, count: int) -> int:
        return 50

    def work(self, lines: list[bytes]) -> _LuckChunk:
        episodes = (Episode.from_record(json.loads(line)) for line in lines)
        return _LuckChunk(luck=luck_of(episodes).tolist())


@uncounted()
def luck_in(workers: Workers, played: PlayWorkload) -> Array:
    """Deal by deal. `played` must have kept every episode."""
    lines = on_disk((line.encode() for _, line in kept_episodes(workers, played)), "episodes")
    workload = _LuckWorkload(played.game, played.agent.label)
    workers.run([workload], lines, title="luck")
    return np.concatenate([chunk.luck for chunk in workers.chunks(workload)])
