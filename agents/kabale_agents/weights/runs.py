"""The weights in a folder that `kabale train` wrote."""

from dataclasses import replace
from pathlib import Path

from kabale_agents.weights import Weights, fingerprints, load_weights
from kabale_env.deals.reading import read_cards
from kabale_env.games.game import Game

BEST, LAST, DEALS = "best.npz", "last.npz", "deals.txt"


def load_run(path: Path, game: Game) -> Weights:
    """A weights file, or a folder's best weights."""
    if path.is_dir():
        if run := min(path.glob("seed-*/"), default=None):
            raise ValueError(f"{path} holds a run for each seed: name one, such as {run}")
        if not (path / BEST).exists():
            is_begun = (path / "settings.toml").exists()
            cause = (
                "its training is unfinished" if is_begun else "it is not a training run's folder"
            )
            raise ValueError(f"{path} holds no {BEST} of kabale train: {cause}")
        path /= BEST
    weights, deals = load_weights(path, game), path.with_name(DEALS)
    if path.name not in (BEST, LAST):
        return weights
    if weights.deals is None and "--deals" in weights.about.get("command", "") and deals.exists():
        weights = replace(weights, deals=fingerprints(read_cards(deals, game.name)))  # version 0.2
    return replace(weights, folder=path.parent)
