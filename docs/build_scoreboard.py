"""Print scoreboard.md, from the shipped results and those in entries/: make docs."""

import html
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kabale_env.tasks import BUDGET, TASKS, Task
from kabale_training.scoring.claims import read_results
from kabale_training.scoring.shipped import shipped_standings
from kabale_training.scoring.shown import is_for_money, setting_in_words, singles_of
from kabale_training.scoring.standings import Standings

ENTRIES = Path(__file__).with_name("entries")
# An agent's track is the first whose word it uses.
TRACKS = {
    "search": "search",
    "hand-made features": "hand-made features",
    "a language model": "language models",
    "raw cards": "raw cards",
    "a fixed rule": "no learning",
    "chance": "no learning",
}
AT_BUDGET = ", at the budget"
HEAD = """# Scoreboard

One table for each [task](tasks.md), by [track](agents.md#tracks). Brackets hold 95% intervals.
A row named `--policy P` is the mean of the runs of `kabale train TASK --policy P --seeds 0,1,2`,
and its interval counts both seeds and deals. The other rows are the
[built-in agents](agents.md#the-built-in-agents). Times are one worker's, on
[this machine](figures.md). `make docs` builds the page from the results that the package ships,
and [`benchmarks/baselines.py`](../benchmarks/baselines.py) remakes those."""
FOOT = """## Adding an entry

1. Score your agent on all of the task's deals, with three seeds if it learns. Give it
   [`uses`](agents.md#writing-one), which decides its track.

   ```
   kabale benchmark TASK --agent AGENT --json docs/entries/NAME.json --episodes NAME.jsonl
   ```

2. Run `make docs`, and open a pull request with the results file and this page.
3. Link your code and the episodes file in the request. We check the claim with
   `kabale compare docs/entries/NAME.json NAME.jsonl`, and read the code for
   [what a replay cannot prove](tasks.md#checking-a-claim)."""


def standings_of(task: Task) -> Standings:
    standings = shipped_standings(task.name)
    for path in sorted(ENTRIES.glob("*.json")):
        entry = read_results(path)
        if entry is None or "task" not in entry.about:
            raise ValueError(f"{path} holds no results of a task")
        if entry.about["task"] == task.name:
            standings.add(entry, path.stem)
    return standings


def rows_of(summary: dict[str, Any]) -> Iterator[tuple[str, float, list[str]]]:
    results = {result["agent"]: result for result in summary["results"]}
    for entry in [*summary.get("groups", ()), *singles_of(summary)]:
        runs = [results[agent] for agent in entry["agents"]]
        track = next((name for word, name in TRACKS.items() if word in runs[0]["uses"]), "other")
        steps = max(run.get("training", {}).get("steps") or 0 for run in runs)
        track += AT_BUDGET * (len(runs) >= 3 and 0 < steps <= BUDGET)
        rate, (low, high) = entry["win_rate"], entry["win_rate_ci95"]
        cells = [f"{rate:.1%} ({100 * low:.1f}–{100 * high:.1f})"]
        if is_for_money(summary):
            rate, (low, high) = entry["mean_return"], entry["mean_return_ci95"]
            cells.insert(0, f"{rate:+.2f} ({low:+.2f} to {high:+.2f})")
        games, milliseconds = runs[0]["games"], 1000 * runs[0]["seconds_per_game"]
        cells += [f"{games:,}" + ", partial" * (games < summary["games"])]
        cells += [
            f"{steps / 1e6:.1f}" if steps else "",
            f"{milliseconds:.{int(milliseconds < 10)}f}",
        ]
        name = html.escape(entry["label"]).translate(
            {ord(sign): f"&#{ord(sign)};" for sign in "|*_`[\\\n"}
        )
        yield track, rate, [f"<code>{name}</code>", *cells]


def section(task: Task) -> str:
    standings = standings_of(task)
    summary = standings.summary()
    rows, ceiling = list(rows_of(summary)), summary["ceiling"]
    best = {track: max(score for own, score, _ in rows if own == track) for track, _, _ in rows}
    rows.sort(key=lambda row: (-best[row[0]], -row[1]))
    headings = ["track", "agent", *["money a game"] * is_for_money(summary), "won", "deals"]
    lines = [[*headings, "million steps of training", "ms a game"], ["---"] * (len(headings) + 2)]
    lines += [[track, *cells] for track, _, cells in rows]
    low, high = (f"{100 * end:.1f}" for end in ceiling["winnable_ci95"])
    rules = setting_in_words(summary).removeprefix(f"{task.name} (").removesuffix(")")
    rules += "" if task.help else ", with no direct moves and no pruning"
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return (
        f"## {task.name}\n\n{rules}. The ceiling: with every card known, "
        f"{ceiling['winnable'] / summary['games']:.1%} ({low}–{high}) of the deals can be won.\n\n"
        f"{table}"
    )


def scoreboard() -> str:
    return "\n\n".join([HEAD, *map(section, TASKS), FOOT]) + "\n"


if __name__ == "__main__":
    print(scoreboard(), end="")
