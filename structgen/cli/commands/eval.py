"""`structgen eval`: how often a schema, a model and its examples are right on labelled rows."""

import json
from contextlib import closing
from typing import Annotated

from typer import Argument, Option

from structgen.cli import exits
from structgen.cli.display.messages import console, prints_to_stderr
from structgen.cli.display.progress import tracking
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.task import TaskOptions
from structgen.evaluation import Evaluation
from structgen.jobs import output


def evaluate(
    path: Annotated[
        str,
        Argument(
            metavar="LABELLED",
            help='JSON Lines of {"id", "text", "expected"}, or a table with a column for each '
            "field; `-` for stdin.",
        ),
    ],
    task: TaskOptions,
    model: ModelOptions,
    worst: Annotated[int, Option(min=0, metavar="N", help="How many bad rows to show.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> int:
    """Measure precision, recall and F1 on labelled rows.

    Also shows validity, speed, accuracy by confidence and the worst rows. Rows that serve as
    examples are left out. Exits with 1 if a result is truncated or failed, however high the F1.
    """
    task = task.for_model(model)
    with prints_to_stderr():
        evaluation = Evaluation(task.check(model), path)
        with (
            closing(evaluation.start(task.load(model))) as running,
            tracking(running, len(evaluation.labels)) as results,
        ):
            report = evaluation.report(results)
    if as_json:
        text = json.dumps(report.to_dict(worst), ensure_ascii=False, indent=2) + "\n"
    else:
        from structgen.cli.display.report import show_report

        screen = console(stderr=False)
        with screen.capture() as captured:
            show_report(report, worst, screen)
        text = captured.get()
    with output.sending(output.STDOUT, overwrite=False) as send:
        send(text.encode(errors="backslashreplace"))
    return exits.OK if report.validity["ok"] == len(report.rows) else exits.INCOMPLETE
