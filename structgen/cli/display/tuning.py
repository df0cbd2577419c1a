"""The report of `tune`, for people."""

from __future__ import annotations

import shlex

from rich.console import Console

from structgen.cli.display.messages import printable
from structgen.cli.display.progress import duration
from structgen.cli.display.tables import line, table
from structgen.tuning.outline import Grid, Heading, outline
from structgen.tuning.report import TuningReport

_USUAL_PRECISION = 0.95


def show_tuning(report: TuningReport, folder: str, console: Console) -> None:
    console.print(
        line(f"Tuned {folder} for {report.schema} in {duration(report.seconds)}.", "bold")
    )
    for part in outline(report):
        if isinstance(part, Heading):
            console.print()
            console.print(line(part.text, "bold"))
        elif isinstance(part, Grid):
            cells = table(part.words, part.figures)
            for row in part.rows:
                cells.add_row(*map(line, row))
            console.print(cells)
        else:
            console.print(line(part))
    advice = (
        "Label more rows and tune again, or try it as it is" if report.helps is False else "Next"
    )
    console.print(f"\n{advice}:", style="bold")
    console.print(f"  {_next_command(report, folder)}", soft_wrap=True)


def _next_command(report: TuningReport, folder: str) -> str:
    command = f"structgen extract INPUT --model {printable(shlex.quote(folder))}"
    offered = [at.precision for at in report.acceptance if at.accepted]
    usual = [precision for precision in offered if precision <= _USUAL_PRECISION]
    return f"{command} --precision {max(usual):g}" if usual else command
