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
    `torch.nn.Module` class, or a `functools.partial` of one with keyword arguments, and `deals` a
    list of deal lines. `seeds` trains one run for each, side by side, in `out/seed-0` and so on.
    `callback(figures)` is called after each validation of a single run, and stops it by returning
    true. After Ctrl-C the runs are saved, and then the KeyboardInterrupt is raised. Calls on
    several threads take turns.
    """
    with needs_extra("train"):
        from kabale_training.learning.planning import Order, planned_runs
        from kabale_training.learning.running import run_here, run_on_workers

    folder = user_path(out)
    is_group = seeds is not None or bool(resume and seed_folders(folder))
    if callback and (ray or is_group):
        raise ValueError(
            "a callback follows one run in this process: give seed, and no seeds or ray"
        )
    flags = {name: value for name, value in settings.items() if value is not None}
    flags["game"] = game
    if options:
        flags["options"] = dict(options)
    if isinstance(flags.get("init"), Path):  # which never means a built-in agent
        flags["init"] = str(user_path(flags["init"]).absolute())
    order = Order(
        flags=flags,
        out=folder,
        config=user_path(config) if config else None,
        resume=resume,
        overwrite=overwrite,
        seeds=seeds,
        is_for_cluster=bool(ray),
    )
    with planned_runs(order) as plans:
        if ray or is_group:
            run_on_workers(plans, folder, ray)
        else:
            run_here(plans[0], callback)
    run = RunPath(folder)
    run.policy = plans[0].users_class
    return run
