"""Learning curves on the validation deals."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kabale_env.jit import Array
from kabale_env.run_record import Point
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import replacing
from kabale_env.support.notices import notice, printable
from kabale_training.results.model import Setting

with needs_extra("train"):
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

_SHORT_LABEL = 24  # characters, of which three labels fit side by side


def draw_curves(
    path: Path, setting: Setting, methods: Mapping[str, Sequence[list[Point]]], creator: str = ""
) -> None:
    """A method's line is the mean of its runs, and its band their range.

    The path's suffix chooses the format, and `creator` goes into the file's metadata.
    """
    measure = "mean_return" if setting.is_for_money else "win_rate"
    figure = Figure(figsize=(7, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    lines = []
    labels = []
    for label, curves in methods.items():
        steps, values = on_shared_steps(curves, measure)
        if not len(steps):
            notice(f"{label} has no mean curve: one of its runs ends before another begins")
        [line] = axes.plot(steps / 1e6, values.mean(axis=0), marker=".")
        low = values.min(axis=0)
        high = values.max(axis=0)
        axes.fill_between(steps / 1e6, low, high, color=line.get_color(), alpha=0.2, lw=0)
        lines.append(line)
        labels.append(printable(f"{label}, {len(curves)} runs" if len(curves) > 1 else label))

    axes.set_title(setting.rules_in_words, loc="left", fontsize="medium")
    axes.set(xlabel="million steps")
    if setting.is_for_money:
        axes.set(ylabel="money a game, on validation deals")
    else:
        axes.set(ylabel="validation deals won", ylim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    columns = 3 if all(len(label) <= _SHORT_LABEL for label in labels) else 1
    legend = figure.legend(lines, labels, loc="outside lower left", ncols=columns, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    # Publishers refuse the Type 3 fonts that Matplotlib puts in a PDF by default.
    with rc_context({"pdf.fonttype": 42}), replacing(path, "wb") as file:
        figure.savefig(file, format=path.suffix[1:].lower(), metadata={"Creator": creator})


def on_shared_steps(curves: Sequence[list[Point]], measure: str) -> tuple[Array, Array]:
    """The steps of the validations that lie within every run's curve, and `values[run, step]`."""
    first = max(curve[0].steps for curve in curves)
    last = min(curve[-1].steps for curve in curves)
    steps = np.unique([point.steps for curve in curves for point in curve])
    steps = steps[(first <= steps) & (steps <= last)]
    values = []
    for curve in curves:
        measured = np.array([getattr(point, measure) for point in curve], float)
        values.append(np.interp(steps, [point.steps for point in curve], measured))
    return steps, np.array(values)
