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
from kabale_training.analysis.solving import SOLVER_NAME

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
    def free(
        cls,
        given_id: str | None,
        root: Path | None,
        overwrite: bool,
        game: str,
        options: dict[str, Any],
        agent: str,
    ) -> Self:
        """Fails before the games are played, not after."""
        rules = "-".join(f"{name}{value}" for name, value in options.items() if name != "passes")
        name = re.sub(r"[^a-z0-9]+", "-", f"{game}-{rules}-{agent}".lower()).strip("-")
        dataset_id = given_id or f"kabale/{name}-v0"
        if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id, re.ASCII):
            raise ValueError(f"a dataset id looks like kabale/my-games-v0, not {dataset_id!r}")
        target = cls(dataset_id, path := (root or Path(get_dataset_path(""))) / dataset_id)
        if path.exists() and not (path / "data" / "metadata.json").exists():
            raise ValueError(f"{path} exists and is no Minari dataset")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists: choose another --id, or add --overwrite")
        check_writable(path.with_name(f"{path.name}.check"))
        if (target.draft / _REPLACED).exists() and not path.exists():
            shutil.move(target.draft / _REPLACED, path)
        shutil.rmtree(target.draft, ignore_errors=True)
        return target

    @property
    def root(self) -> Path:
        return self.path.parents[self.id.count("/")]

    @property
    def draft(self) -> Path:
        """Always the same folder, so that the next run clears what a killed one left."""
        return self.root / f".draft-{self.id.replace('/', '.')}"


@contextlib.contextmanager
def _minari_root(folder: Path) -> Iterator[None]:
    """Minari takes its folder only from the environment."""
    before = os.environ.get(_ROOT_VARIABLE)
    os.environ[_ROOT_VARIABLE] = str(folder.resolve())
    try:
        yield
    finally:
        del os.environ[_ROOT_VARIABLE]
        os.environ.update({} if before is None else {_ROOT_VARIABLE: before})


def _buffer(env: gym.Env[Any, Any], episode: Episode) -> Any:
    options = {"deal": episode.deal}
    observation, info = env.reset(options=options)
    observations, rewards, terminations, _, infos = zip(
        *map(env.step, episode.actions), strict=True
    )
    truncations = np.zeros(len(rewards), bool)
    truncations[-1] = not terminations[-1]  # the agent gave up
    return EpisodeBuffer(
        options=options,
        observations=np.array([observation, *observations]),
        actions=np.array(episode.actions),
        rewards=np.array(rewards),
        terminations=np.array(terminations),
        truncations=truncations,
        infos={key: np.array([step[key] for step in (info, *infos)]) for key in info},
    )


def write_dataset(
    target: Target, game: str, options: dict[str, Any], agent: str, episodes: Iterable[Episode]
) -> tuple[int, int]:
    """Build the dataset aside, then put it in place. Returns its episodes and steps."""
    knows = "all" if agent == SOLVER_NAME or options.get("open_cards") else "seen"
    how = "with every card known" if knows == "all" else "from the observation alone"
    # d3rlpy needs a time limit. No game reaches this one, as it makes progress under 100 times.
    longest = 2 * CARDS * options.get("stall_limit", Options.stall_limit)
    env = gym.make(find_game(game).env_id, max_episode_steps=longest, **options)
    (dataset_id, path), draft = target, target.draft
    buffers = (_buffer(env, episode) for episode in episodes if episode.actions)
    draft.mkdir()
    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        warnings.filterwarnings("ignore", r"`\w+` is set to None")  # the author is not ours to name
        with _minari_root(draft):
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env=env,
                algorithm_name=agent,
                description=f"{rules_in_words(game, options)}. Played by {agent}, {how}.",
                data_format="hdf5",
            )
            while some := list(islice(buffers, _EPISODES_AT_ONCE)):
                dataset.update_dataset_from_buffer(some)
            dataset.storage.update_metadata({"knows": knows, "kabale_format": 1})
            totals = int(dataset.total_episodes), int(dataset.total_steps)
        if not totals[0]:
            raise ValueError("there is no game to record")
        with _minari_root(target.root):
            namespace = dataset_id.rpartition("/")[0]
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
        if path.exists():
            shutil.move(path, draft / _REPLACED)
        shutil.move(draft / dataset_id, path)
    return totals
