"""The files that `benchmark` and `compare` both write, and the troubles that they tell."""

import csv
import re
from pathlib import Path
from typing import NamedTuple, Self

from kabale_env.support.files import PathLike, replacing, user_path, write_json, write_text
from kabale_env.support.notices import notice, notice_traceback, printable
from kabale_training.reports.remarks import footnotes
from kabale_training.reports.report import write_report
from kabale_training.reports.results import Results
from kabale_training.reports.sheets import score_sheet, shown_rows
from kabale_training.reports.tables import as_latex, as_markdown
from kabale_training.results.intervals import Estimate
from kabale_training.results.model import Scores
from kabale_training.results.ranking import warnings_of
from kabale_training.results.rows import Row

_FAILURES_SHOWN = 5
_CSV_COLUMNS = [
    *("agent", "track", "games", "runs", "steps"),
    *("win_rate", "win_rate_low", "win_rate_high"),
    *("mean_return", "mean_return_low", "mean_return_high"),
    *("shipped", "unranked", "simulated_steps"),
    *("adjusted", "adjusted_low", "adjusted_high"),
]
TABLE_START = re.compile(rb"agent,track,games|\| agent \| games|\\begin\{tabular\}\S+\nagent & ")


class Outputs(NamedTuple):
    json: Path | None
    report: Path | None
    table: Path | None

    @classmethod
    def checked(cls, *paths: PathLike | None) -> Self:
        outputs = cls(*(user_path(path) if path else None for path in paths))
        if outputs.table and outputs.table.suffix.lower() not in (".csv", ".md", ".tex"):
            raise ValueError(f"--table must end in .csv, .md or .tex, not {outputs.table.name!r}")
        return outputs

    def write(self, results: Results) -> None:
        if self.json:
            write_json(self.json, results.as_dict())
        if self.report:
            write_report(self.report, results._scores, results._more_keys)
        if self.table:
            _write_table(self.table, results._scores)


def _write_table(path: Path, scores: Scores) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        _write_csv(path, scores)
        return
    rows = shown_rows(scores)
    as_text = as_markdown if suffix == ".md" else as_latex
    write_text(path, as_text(score_sheet(scores, rows), list(footnotes(rows))) + "\n")


def _write_csv(path: Path, scores: Scores) -> None:
    with replacing(path) as file:
        writer = csv.DictWriter(file, _CSV_COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(_csv_cells, shown_rows(scores)))


def _csv_cells(row: Row) -> dict[str, object]:
    return {
        # A spreadsheet would take these signs for the start of a formula.
        "agent": re.sub(r"^(?=[-+=@])", "'", printable(row.label)),
        "track": row.track,
        "games": row.games,
        "runs": len(row.runs),
        "steps": row.steps or "",
        **_estimate_cells("win_rate", row.win_rate),
        **_estimate_cells("mean_return", row.mean_return),
        "shipped": row.shipped,
        "unranked": "; ".join(row.unranked),
        "simulated_steps": row.simulated_steps or "",
        **_estimate_cells("adjusted", row.adjusted),
    }


def _estimate_cells(name: str, estimate: Estimate | None) -> dict[str, float]:
    if estimate is None:
        return {}
    cells = {name: estimate.mean}
    if estimate.interval:
        cells[f"{name}_low"], cells[f"{name}_high"] = estimate.interval
    return cells


def tell_troubles(scores: Scores) -> None:
    for name, entry in scores.entries.items():
        if entry.failures:
            notice_traceback(entry.failures[0].traceback)
        for failure in entry.failures[:_FAILURES_SHOWN]:
            where = f"game {failure.game}, step {failure.step}"
            notice(f"{name}: {where}: {failure.error}; deal {failure.deal}")
        if entry.errors:
            notice(f"{name}: errors in {entry.errors:,} games, which count as lost")
        for warning in warnings_of(scores.setting, entry):
            notice(f"warning: {name}: {warning}")
