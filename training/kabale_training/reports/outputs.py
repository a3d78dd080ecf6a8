"""The files that `benchmark` and `compare` both write, and the troubles that they tell."""

import csv
import re
from pathlib import Path
from typing import NamedTuple, Self

from kabale_env.support.files import PathLike, replacing, user_path, write_json, write_text
from kabale_env.support.notices import notice, notice_traceback, printable
from kabale_training.reports.report import write_report
from kabale_training.reports.results import Results
from kabale_training.reports.sheets import score_sheet, shown_rows
from kabale_training.reports.tables import Sheet, as_latex, as_markdown
from kabale_training.results.model import Scores
from kabale_training.results.ranking import faults_of

_FAILURES_SHOWN = 5
_CSV_COLUMNS = ["agent", "track", "games", "runs", "steps"]
_CSV_COLUMNS += [
    f"{of}{end}" for of in ("win_rate", "mean_return") for end in ("", "_low", "_high")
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
        if self.table and self.table.suffix.lower() == ".csv":
            _write_csv(self.table, results._scores)
        elif self.table:
            as_text = as_markdown if self.table.suffix.lower() == ".md" else as_latex
            write_text(self.table, as_text(_for_a_paper(results._scores)) + "\n")


def _for_a_paper(scores: Scores) -> Sheet:
    headings, lines, text = score_sheet(scores, rows := shown_rows(scores))
    lines = [(row.label, *line[1:]) for row, line in zip(rows, lines, strict=True)]
    if not any(row.unranked for row in rows):
        return Sheet(headings, lines, text)
    lines = [(*line, "; ".join(row.unranked)) for row, line in zip(rows, lines, strict=True)]
    return Sheet([*headings, "unranked"], lines, (*text, len(headings)))


def _write_csv(path: Path, scores: Scores) -> None:
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_CSV_COLUMNS, "shipped", "unranked"])
        for row in shown_rows(scores):
            # A spreadsheet would take these signs for the start of a formula.
            cells: list[object] = [re.sub(r"^(?=[-+=@])", "'", printable(row.label)), row.track]
            cells += [row.games, len(row.runs), row.steps or ""]
            for mean, interval in (row.win_rate, row.mean_return or ("", None)):
                cells += [mean, *(interval or ("", ""))]
            writer.writerow([*cells, row.shipped, "; ".join(row.unranked)])


def tell_troubles(scores: Scores) -> None:
    for name, entry in scores.entries.items():
        for number, failure in enumerate(entry.failures[:_FAILURES_SHOWN]):
            notice_traceback("" if number else failure.get("traceback", ""))
            notice("{}: game {game}, step {step}: {error}; deal {deal}".format(name, **failure))
        if entry.errors:
            notice(f"{name}: errors in {entry.errors:,} games, which count as lost")
        for warning in dict.fromkeys([*entry.warnings, *faults_of(scores.setting, entry)]):
            notice(f"warning: {name}: {warning}")
