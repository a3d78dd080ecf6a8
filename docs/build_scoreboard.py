"""Print scoreboard.md, from the shipped results and those in entries/: make docs."""

from pathlib import Path

from kabale_env.options import rules_in_words
from kabale_env.tasks import TASKS, Task
from kabale_training.reports.sheets import measure_of, percent, signed
from kabale_training.reports.tables import as_markdown, sheet_of
from kabale_training.results.joining import add_scores, joined
from kabale_training.results.model import Scores
from kabale_training.results.rows import leading_rows
from kabale_training.results.shipped import shipped_scores
from kabale_training.results.writing import record_of

ENTRIES = Path(__file__).with_name("entries")
HEAD = """# Scoreboard

One table for each [task](tasks.md), by [track](agents.md#tracks), on all its 10,000 deals. Brackets
hold 95% intervals. Lower-case names are the [built-in agents](agents.md#the-built-in-agents). The
others are means over three seeds at the budget of 2 million steps:

| row | trained by |
|---|---|
| PPO-cards-2M, PPO-MLP-2M | `kabale train TASK --policy cards --seeds 0,1,2`; the same with `mlp` |
| plain-PPO-2M, PQN-2M, MaskablePPO-2M | the [examples](own-algorithm.md#examples) |

Times are one worker's, on [this machine](figures.md). `make docs` builds this page from the shipped
results, which [`benchmarks/baselines.py`](../benchmarks/baselines.py) remakes."""
FOOT = """## Adding an entry

1. Score your agent at the task, with three seeds if it learns. Give it
   [`uses`](agents.md#writing-one), which decides its track. An [unranked](tasks.md#ranking) result
   is refused.

   ```
   kabale benchmark TASK --agent AGENT --json docs/entries/NAME.json --episodes NAME.jsonl
   kabale compare runs/NAME --json docs/entries/NAME.json    # or this, for your own algorithm
   ```

2. Run `make docs`, and open a pull request with the results file and this page.
3. Link your code and any episodes file in the request, so that we can
   [check the claim](tasks.md#checking-a-claim)."""


def scores_of(task: Task) -> Scores:
    scores = shipped_scores(task.name)
    for path in sorted(ENTRIES.glob("*.json")):
        entry = joined([path])
        for row in leading_rows(entry):
            if row.unranked:
                raise ValueError(f"{path}: {row.label} is unranked: {'; '.join(row.unranked)}")
        if entry.setting.task == task.name:
            add_scores(scores, entry, path.stem)
    return scores


def section(task: Task) -> str:
    scores = scores_of(task)
    setting, ceiling = scores.setting, record_of(scores)["ceiling"]
    rows = sorted(leading_rows(scores), key=lambda row: -measure_of(setting, row).mean)
    tracks = [row.track for row in rows]
    rows.sort(key=lambda row: tracks.index(row.track))
    if unranked := [row.label for row in rows if row.unranked]:
        raise ValueError(f"{task.name}: the shipped {unranked[0]} is unranked")
    times = [1000 * (row.runs[0].seconds_per_game or 0) for row in rows]
    columns = {
        "track": [row.track for row in rows],
        "agent": [row.label for row in rows],
        "money a game": [signed(row.mean_return) * setting.is_for_money for row in rows],
        "won": [percent(row.win_rate) for row in rows],
        "steps": [f"{row.steps / 1e6:.1f}M" * (row.steps > 0) for row in rows],
        "ms a game": [f"{time:.{int(time < 10)}f}" for time in times],
    }
    low, high = (f"{100 * end:.1f}" for end in ceiling["winnable_ci95"])
    rules = rules_in_words(setting.game, setting.options)
    rules += "" if task.help else ", with no direct moves and no pruning"
    return (
        f"## {task.name}\n\n{rules}. With every card known, "
        f"{ceiling['winnable'] / setting.games:.1%} ({low}–{high}) of the deals can be won.\n\n"
        + as_markdown(sheet_of(columns, "agent"))
    )


def scoreboard() -> str:
    return "\n\n".join([HEAD, *map(section, TASKS), FOOT]) + "\n"


if __name__ == "__main__":
    print(scoreboard(), end="")
