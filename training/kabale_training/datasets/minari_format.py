"""Episodes as a Minari dataset."""

import contextlib
import os
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.episodes import Episode
from kabale_env.games import find_game
from kabale_env.options import Options, rules_in_words
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import check_writable
from kabale_env.support.locks import locked_beside
from kabale_training.analysis.solving import SOLVER_NAME
from kabale_training.datasets.recording import DatasetRequest

with needs_extra("dataset"):
    import h5py  # noqa: F401  # Minari would only fail later
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

_ROOT_VARIABLE = "MINARI_DATASETS_PATH"
_EPISODES_AT_ONCE = 200
_REPLACED = ".replaced"


class Target(NamedTuple):
    """Where a dataset goes."""

    id: str
    path: Path

    @classmethod
    def named(cls, given_id: str | None, root: Path | None, request: DatasetRequest) -> Self:
        dataset_id = given_id or _default_id(request)
        if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id, re.ASCII):
            raise ValueError(f"a dataset id looks like kabale/my-games-v0, not {dataset_id!r}")
        return cls(dataset_id, (root or Path(get_dataset_path(""))) / dataset_id)

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """No other run writes this dataset during the block. Fails before any game is played."""
        with locked_beside(self.path):
            self.clear_draft()
            if self.path.exists() and not (self.path / "data" / "metadata.json").exists():
                raise ValueError(f"{self.path} exists and is no Minari dataset")
            if self.path.exists() and not overwrite:
                raise ValueError(f"{self.path} exists: choose another --id, or add --overwrite")
            check_writable(self.path.with_name(f"{self.path.name}.check"))
            yield

    def clear_draft(self) -> None:
        """A run that was stopped just as it replaced a dataset has left that in its draft."""
        if (self.draft / _REPLACED).exists() and not self.path.exists():
            shutil.move(self.draft / _REPLACED, self.path)
        shutil.rmtree(self.draft, ignore_errors=True)

    @property
    def root(self) -> Path:
        return self.path.parents[self.id.count("/")]

    @property
    def draft(self) -> Path:
        """Always the same folder, so that the next run clears what a killed one left."""
        return self.root / f".draft-{self.id.replace('/', '.')}"


def _default_id(request: DatasetRequest) -> str:
    rules = [f"{name}{value}" for name, value in request.options.items() if name != "passes"]
    words = "-".join([request.game, *rules, request.agent]).lower()
    name = re.sub(r"[^a-z0-9]+", "-", words).strip("-")
    return f"kabale/{name}-v0"


@contextlib.contextmanager
def _minari_root(folder: Path) -> Iterator[None]:
    """Minari takes its folder only from the environment."""
    before = os.environ.get(_ROOT_VARIABLE)
    os.environ[_ROOT_VARIABLE] = str(folder.resolve())
    try:
        yield
    finally:
        if before is None:
            del os.environ[_ROOT_VARIABLE]
        else:
            os.environ[_ROOT_VARIABLE] = before


def _buffer(env: gym.Env[Any, Any], episode: Episode) -> Any:
    options = {"deal": episode.deal}
    first_observation, first_info = env.reset(options=options)
    steps = [env.step(action) for action in episode.actions]
    observations, rewards, terminations, _, infos = zip(*steps, strict=True)
    truncations = np.zeros(len(steps), bool)
    truncations[-1] = not terminations[-1]  # the agent gave up
    return EpisodeBuffer(
        options=options,
        observations=np.array([first_observation, *observations]),
        actions=np.array(episode.actions),
        rewards=np.array(rewards),
        terminations=np.array(terminations),
        truncations=truncations,
        infos={key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info},
    )


def write_dataset(
    target: Target, request: DatasetRequest, episodes: Iterable[Episode]
) -> tuple[int, int]:
    """Build the dataset aside, then put it in place. Returns its episodes and steps."""
    target.draft.mkdir()
    try:
        with _minari_root(target.draft):
            games, steps = _create(target.id, request, episodes)
        if not games:
            raise ValueError("there is no game to record")
        _put_in_place(target)
    finally:
        target.clear_draft()
    return games, steps


def _create(
    dataset_id: str, request: DatasetRequest, episodes: Iterable[Episode]
) -> tuple[int, int]:
    options = request.options
    agent = request.agent
    knows_all = agent == SOLVER_NAME or options.get("open_cards")
    how = "with every card known" if knows_all else "from the observation alone"
    # d3rlpy needs a time limit. No game reaches this one, as it makes progress under 100 times.
    longest = 2 * CARDS * options.get("stall_limit", Options.stall_limit)
    env = gym.make(find_game(request.game).env_id, max_episode_steps=longest, **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"`\w+` is set to None")  # the author is not ours to name
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env=env,
            algorithm_name=agent,
            description=f"{rules_in_words(request.game, options)}. Played by {agent}, {how}.",
            data_format="hdf5",
        )
    buffers = (_buffer(env, episode) for episode in episodes if episode.actions)
    while some := list(islice(buffers, _EPISODES_AT_ONCE)):
        dataset.update_dataset_from_buffer(some)
    dataset.storage.update_metadata({"knows": "all" if knows_all else "seen", "kabale_format": 1})
    return int(dataset.total_episodes), int(dataset.total_steps)


def _put_in_place(target: Target) -> None:
    namespace = target.id.rpartition("/")[0]
    with _minari_root(target.root):
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
    if target.path.exists():
        shutil.move(target.path, target.draft / _REPLACED)
    shutil.move(target.draft / target.id, target.path)
