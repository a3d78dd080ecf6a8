"""Learning curves on the validation deals."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kabale_env.support.extras import needs_extra
from kabale_env.support.files import replacing
from kabale_env.support.notices import printable
from kabale_training.results.model import Point, Setting

with needs_extra("train"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter


def draw_curves(
    path: Path, setting: Setting, methods: Mapping[str, Sequence[list[Point]]], comment: str = ""
) -> None:
    """A method's line is the mean of its runs, and its band their range."""
    measure = "mean_return" if setting.is_for_money else "win_rate"
    figure = Figure(figsize=(7, 4.4), dpi=110, layout="constrained")
    axes, lines = figure.subplots(), {}
    for label, curves in methods.items():
        end = min(curve[-1].steps for curve in curves)
        steps = np.unique(
            [point.steps for curve in curves for point in curve if point.steps <= end]
        )
        points = (np.array([(p.steps, getattr(p, measure)) for p in c], float) for c in curves)
        values = np.array([np.interp(steps, *curve.T) for curve in points])
        [line] = axes.plot(steps / 1e6, values.mean(axis=0), marker=".")
        band = values.min(axis=0), values.max(axis=0)
        axes.fill_between(steps / 1e6, *band, color=line.get_color(), alpha=0.2, lw=0)
        lines[line] = printable(label) + f", {len(curves)} runs" * (len(curves) > 1)
    axes.set_title(setting.rules_in_words, loc="left", fontsize="medium")
    axes.set(xlabel="million steps", ylabel="money a game, on validation deals")
    if measure == "win_rate":
        axes.set(ylabel="validation deals won", ylim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    columns = 3 if max(map(len, lines.values())) < 25 else 1
    legend = figure.legend(
        lines, lines.values(), loc="outside lower left", ncols=columns, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    with replacing(path, "wb") as file:
        figure.savefig(file, format="png", metadata={"Comment": comment})
