"""`train`: the settings, folder and loop of a run, and the algorithms that it can run."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kabale_agents.loading.trained import RunPath
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import PathLike, user_path
from kabale_training.results.folders import seed_folders


def train(
    game: str,
    out: PathLike,
    *,
    options: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    seeds: Sequence[int] | None = None,
    ray: str | None = None,
    callback: Callable[[dict[str, Any]], Any] | None = None,
    **settings: Any,
) -> Path:
    """Train an agent, as `kabale train` does. Returns the folder, which `benchmark` takes as is.

    The other keywords are the command's flags and the settings of its TOML file, such as
    `minutes=5`, `policy="cards"` or `learning_rate=0.001`. `policy` may also be your own
    `torch.nn.Module` class, or a `functools.partial` of one with keyword arguments. `seeds` trains
    one run for each, side by side, in `out/seed-0` and so on. `callback(figures)` is called after
    each validation of a single run, and stops it by returning true. After Ctrl-C the runs are
    saved, and then the KeyboardInterrupt is raised.
    """
    with needs_extra("train"):
        from kabale_training.learning.planning import planned_runs
        from kabale_training.learning.running import run_here, run_on_workers

    given = {"game": game, "options": options and dict(options), **settings}
    if callback and (ray or seeds or (resume and seed_folders(user_path(out)))):
        raise ValueError(
            "a callback follows one run in this process: give seed, and no seeds or ray"
        )
    if given.get("deals") is not None:
        given["deals"] = str(user_path(given["deals"]))
    if isinstance(given.get("init"), Path):  # which never means a built-in agent
        given["init"] = str(user_path(given["init"]).absolute())
    given = {name: value for name, value in given.items() if value is not None}
    folder = RunPath(user_path(out))
    config_file = user_path(config) if config else None
    with planned_runs(given, user_path(out), config_file, resume, overwrite, seeds) as plans:
        if ray or plans[0].folder.path != folder:
            run_on_workers(plans, user_path(out), ray)
        else:
            run_here(plans[0], callback)
    folder.policy = plans[0].network
    return folder
