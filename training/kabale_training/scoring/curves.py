"""The learning curves of the trained agents in some results."""

from pathlib import Path
from typing import Any

import numpy as np

from kabale_env.support.extras import needs_extra
from kabale_env.support.files import replacing
from kabale_env.support.notices import notice, printable
from kabale_training.scoring.shown import is_for_money, setting_in_words, singles_of

with needs_extra("train"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter


def draw_curves(path: Path, summary: dict[str, Any], comment: str) -> None:
    """A group's line is the mean of its runs, and its band their range."""
    measure = "mean_return" if is_for_money(summary) else "win_rate"
    figure = Figure(figsize=(7, 4.4), dpi=110, layout="constrained")
    axes, lines = figure.subplots(), {}
    for label, curves in _curves_by_method(summary).items():
        end = min(curve[-1]["steps"] for curve in curves)
        steps = np.unique([p["steps"] for curve in curves for p in curve if p["steps"] <= end])
        points = (np.array([(p["steps"], p.get(measure, np.nan)) for p in c]) for c in curves)
        values = np.array([np.interp(steps, *curve.T) for curve in points])
        [line] = axes.plot(steps / 1e6, values.mean(axis=0), marker=".")
        band = values.min(axis=0), values.max(axis=0)
        axes.fill_between(steps / 1e6, *band, color=line.get_color(), alpha=0.2, lw=0)
        lines[line] = printable(label) + f", {len(curves)} seeds" * (len(curves) > 1)
    axes.set_title(setting_in_words(summary), loc="left", fontsize="medium")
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


def _curves_by_method(summary: dict[str, Any]) -> dict[str, list[list[dict[str, float]]]]:
    curves = {r["agent"]: r.get("training", {}).get("curve") for r in summary["results"]}
    methods = [*summary.get("groups", ()), *singles_of(summary)]
    found = {method["label"]: [curves[agent] for agent in method["agents"]] for method in methods}
    drawn = {label: runs for label, runs in found.items() if all(runs)}
    if not drawn:
        raise ValueError("--curves: no result has a learning curve; runs of kabale train have one")
    shipped = {result["agent"] for result in summary["results"] if "shipped" in result}
    if missing := [label for label in found if label not in drawn and label not in shipped]:
        notice(f"no learning curve for {', '.join(missing)}")
    return drawn
