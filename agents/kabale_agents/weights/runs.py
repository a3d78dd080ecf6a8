"""The weights in a folder that `kabale train` wrote."""

from dataclasses import replace
from pathlib import Path

from kabale_agents.weights import Weights, fingerprints, load_weights
from kabale_env.deals.reading import read_cards
from kabale_env.games.game import Game
from kabale_env.run_record.folder import ABOUT, BEST, DEALS, LAST, files_of_run, read_stored_run

# A run goes on after it has saved its best weights, so its folder knows these better.
_OF_THE_WHOLE_RUN = ("settings", "steps", "simulated_steps", "resumes", "finished", "curve")


def load_run(path: Path, game: Game) -> Weights:
    """A weights file, or a folder's best weights. They carry the record of their whole run."""
    if path.is_dir():
        path = _best_weights_in(path)
    weights = load_weights(path, game)
    folder = path.parent
    if path.name not in (BEST, LAST) or path.name not in files_of_run(folder):
        return weights

    stored = read_stored_run(folder)
    latest = {name: getattr(stored.record, name) for name in _OF_THE_WHOLE_RUN}
    run = weights.about.run.model_copy(update=latest)
    weights = replace(weights, about=weights.about.model_copy(update={"run": run}), folder=folder)
    if weights.deals is None and DEALS in stored.files and (folder / DEALS).exists():
        # The weights of version 0.2 did not list their deals.
        weights = replace(weights, deals=fingerprints(read_cards(folder / DEALS, game.name)))
    return weights


def _best_weights_in(folder: Path) -> Path:
    if run := min(folder.glob("seed-*/"), default=None):
        raise ValueError(f"{folder} holds a run for each seed: name one, such as {run.as_posix()}")
    if (folder / BEST).exists():
        return folder / BEST
    if BEST in files_of_run(folder):
        cause = "its training is unfinished"
    elif (folder / ABOUT).exists():
        cause = "the run of an algorithm of your own is scored by its run.score"
    else:
        cause = "it is not a training run's folder"
    raise ValueError(f"{folder} holds no {BEST} of kabale train: {cause}")
