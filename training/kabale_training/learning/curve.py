"""The picture of a run's learning curve."""

from collections.abc import Sequence
from pathlib import Path

from kabale_env.support.extras import needs_extra
from kabale_env.support.files import replacing
from kabale_training.intervals import wilson_interval
from kabale_training.learning.run_folder import Validation

with needs_extra("train"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter


def draw_curve(path: Path, title: str, history: Sequence[Validation]) -> None:
    millions = [point.steps / 1e6 for point in history]
    low, high = zip(*(wilson_interval(point.won, point.games) for point in history), strict=True)
    figure = Figure(figsize=(7, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.fill_between(millions, low, high, color="#1f7a4d", alpha=0.18, lw=0, label="95% interval")
    wins = [point.win_rate for point in history]
    axes.plot(
        millions, wins, "o-", color="#1f7a4d", ms=4, label=f"{history[-1].games:,} validation deals"
    )
    axes.set(
        title=title, xlabel="millions of steps", ylabel="games won", xlim=(0, None), ylim=(0, None)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", frameon=False)
    with replacing(path, "wb") as file:
        figure.savefig(file, format="png")
