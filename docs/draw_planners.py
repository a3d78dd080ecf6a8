"""Draw images/planners.png from the shipped results: python docs/draw_planners.py."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from kabale_training.results.rows import Row, leading_rows
from kabale_training.results.shipped import shipped_scores

TASK = "KlondikeDraw3"
PICTURE = Path(__file__).with_name("images") / "planners.png"
# The tracks that are drawn, each with its legend and its colour.
TRACKS = {
    "search": ("plans over the unseen cards", "#1f5fbf"),
    "hand-made features": ("looks ahead on the known cards", "#c7761a"),
    "no learning": ("does not plan", "#777777"),
}


def milliseconds(row: Row) -> float:
    return 1000 * (row.runs[0].seconds_per_game or 0)


def draw(path: Path) -> None:
    scores = shipped_scores(TASK)
    rows = leading_rows(scores)
    best_rate = max(row.win_rate.mean for row in rows)
    figure = Figure(figsize=(7, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for track, (legend, colour) in TRACKS.items():
        of_track = [row for row in rows if row.track == track]
        times = [milliseconds(row) for row in of_track]
        rates = [row.win_rate.mean for row in of_track]
        axes.scatter(times, rates, s=16, color=colour, label=legend)
        for row, time, rate in zip(of_track, times, rates, strict=True):
            axes.plot([time, time], row.win_rate.interval or (rate, rate), color=colour, lw=1)
            # The strongest planners lie close together, so the best is labelled on the other side.
            is_above = rate == best_rate or track == "no learning"
            axes.annotate(
                f"{row.label}\n{rate:.1%}",
                (time, rate),
                xytext=(0, 8 if is_above else -8),
                textcoords="offset points",
                ha="center",
                va="bottom" if is_above else "top",
                fontsize="small",
            )

    title = f"{TASK}: {scores.setting.games:,} deals, with 95% intervals"
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set(xscale="log", xlabel="milliseconds a game, on one core", ylabel="games won")
    axes.margins(x=0.08, y=0.2)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower left", ncols=len(TRACKS), frameon=False, fontsize="small")
    figure.savefig(path)


if __name__ == "__main__":
    draw(PICTURE)
