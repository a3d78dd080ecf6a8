"""What scoring reads from the folders that `kabale train` writes."""

import csv
import re
from dataclasses import replace
from pathlib import Path

from kabale_agents.weights import Weights, fingerprints, load_weights
from kabale_env.deals.reading import read_cards
from kabale_env.games.game import Game

BEST, LAST, PROGRESS, DEALS = "best.npz", "last.npz", "progress.csv", "deals.txt"


def seed_folders(folder: Path) -> dict[Path, int]:
    """The runs that `--seeds` made in it, in the order of their seeds."""
    matches = {path: re.fullmatch(r"seed-(\d+)", path.name) for path in folder.glob("seed-*/")}
    seeds = {path: int(match[1]) for path, match in matches.items() if match}
    return dict(sorted(seeds.items(), key=lambda pair: pair[1]))


def load_run(path: Path, game: Game) -> Weights:
    """A weights file, or a folder's best weights. Those in a run's folder get its curve."""
    if path.is_dir():
        if runs := list(seed_folders(path)):
            raise ValueError(f"{path} holds a run for each seed: name one, such as {runs[0]}")
        if not (path / BEST).exists():
            raise ValueError(f"{path} holds no {BEST}: it is not a training run's folder")
        path /= BEST
    weights, progress, deals = load_weights(path, game), *map(path.with_name, (PROGRESS, DEALS))
    if path.name not in (BEST, LAST) or not progress.exists():
        return weights
    if weights.deals is None and "--deals" in weights.about.get("command", "") and deals.exists():
        weights = replace(weights, deals=fingerprints(read_cards(deals, game.name)))  # version 0.2
    return replace(weights, curve=_curve(progress))


def _curve(path: Path) -> list[dict[str, float]]:
    try:
        return [
            {"steps": int(row["steps"])}
            | {name: float(row[name]) for name in ("win_rate", "mean_return") if row.get(name)}
            for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
