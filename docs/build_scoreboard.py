"""Print scoreboard.md, from the shipped results and those in entries/: make docs."""

from pathlib import Path

from kabale_env.options import rules_in_words
from kabale_env.tasks import TASKS, Task
from kabale_training.reports.cells import percent, signed, steps_in_brief
from kabale_training.reports.sheets import measure_of
from kabale_training.reports.tables import as_markdown, sheet_of
from kabale_training.results.intervals import Estimate
from kabale_training.results.joining import add_scores, joined
from kabale_training.results.model import DEAL_VERDICTS, Scores
from kabale_training.results.rows import Row, leading_rows, proven_verdicts
from kabale_training.results.shipped import shipped_scores
from kabale_training.results.writing import ceiling_of

ENTRIES = Path(__file__).with_name("entries")
HEAD = """# Scoreboard

Each [task](tasks.md) has one table, ordered by [track](tasks.md#tracks). Every score is on the
task's 10,000 test deals, and the brackets hold its 95% interval.

- `random`, `greedy`, `heuristic`, `ppo`, `cards`, `td` and `search` are the
  [built-in agents](agents.md#the-built-in-agents).
- `expectimax` and `rollout` are the [examples that plan](planning.md).
- `PPO-cards-2M` and `PPO-MLP-2M` are means over `kabale train TASK --policy cards --seeds 0,1,2`,
  and over the same with `mlp`. `2M` is the budget of 2 million steps.
- `plain-PPO-2M`, `PQN-2M` and `MaskablePPO-2M` are means over three seeds of the
  [examples that learn](own-algorithm.md#examples).

[Simulated steps](planning.md#simulation-is-counted) are those that a planner tries out before it
moves. Times are those of one worker on [this machine](figures.md).

![Win rate against the time a game, for each planner at KlondikeDraw3](images/planners.png)

`make docs` builds this page and its picture from the shipped results, which
`benchmarks/baselines.py` remakes."""
FOOT = """## Adding an entry

Score your agent at the task, with three seeds if it learns. Give it [`uses`](tasks.md#tracks),
which decides its track. An [unranked](tasks.md#ranking) result is refused.

```
kabale benchmark TASK --agent AGENT --json docs/entries/NAME.json --episodes NAME.jsonl
kabale compare runs/NAME --json docs/entries/NAME.json    # or this, for your own algorithm
```

Then run `make docs`, and open a pull request with the results file and this page. Link your code
and any episodes file in the request, so that we can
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


def rows_by_track(scores: Scores) -> list[Row]:
    """The best first. A track's rows stand together, at the place of its best."""
    rows = sorted(leading_rows(scores), key=lambda row: -measure_of(scores.setting, row).mean)
    tracks = [row.track for row in rows]
    return sorted(rows, key=lambda row: tracks.index(row.track))


def milliseconds(row: Row) -> str:
    time = 1000 * (row.runs[0].seconds_per_game or 0)
    return f"{time:.1f}" if time < 10 else f"{time:,.0f}"


def table(scores: Scores) -> str:
    rows = rows_by_track(scores)
    for row in rows:
        if row.unranked:
            raise ValueError(f"{scores.setting.task}: the shipped {row.label} is unranked")
    columns = {"track": [row.track for row in rows], "agent": [row.label for row in rows]}
    if scores.setting.is_for_money:
        columns["money a game"] = [signed(row.mean_return) for row in rows]
    columns["won"] = [percent(row.win_rate) for row in rows]
    columns["training steps"] = [steps_in_brief(row.steps) for row in rows]
    columns["simulated steps a game"] = [steps_in_brief(row.simulated_steps) for row in rows]
    columns["ms a game"] = [milliseconds(row) for row in rows]
    return as_markdown(sheet_of(columns, "agent"))


def section(task: Task) -> str:
    scores = scores_of(task)
    rules = rules_in_words(scores.setting.game, scores.setting.options)
    if not task.help:
        rules += ", with no direct moves and no pruning"
    verdicts = proven_verdicts(scores)
    ceiling = ceiling_of([verdicts.count(verdict) for verdict in DEAL_VERDICTS])
    winnable = Estimate(ceiling["winnable"] / len(verdicts), ceiling["winnable_ci95"])
    about = f"{rules}. With every card known, {percent(winnable)} of the deals can be won."
    return f"## {task.name}\n\n{about}\n\n{table(scores)}"


def scoreboard() -> str:
    return "\n\n".join([HEAD, *map(section, TASKS), FOOT]) + "\n"


if __name__ == "__main__":
    print(scoreboard(), end="")
