"""`structgen export`: results as a table, with people's corrections."""

import glob
import os
import sys
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

from typer import Option

from structgen.cli import exits
from structgen.cli.display.changes import tell_if_unfinished
from structgen.cli.display.messages import count, prints_to_stderr, say
from structgen.cli.display.progress import working
from structgen.cli.options.results import OutputPath, Results, SchemaName
from structgen.cli.options.task import named_schema, schema_files
from structgen.documents.io.files import STDIN
from structgen.documents.writers import EXTENSIONS, FORMATS
from structgen.errors import OptionError
from structgen.jobs import output

if TYPE_CHECKING:
    from structgen.exporting.export import Outcome


def export(
    results: Results,
    schema_name: SchemaName,
    *,
    path: OutputPath = output.STDOUT,
    format: Annotated[
        str | None, Option(metavar="|".join(FORMATS), help="[default: by FILE's extension]")
    ] = None,
    corrections: Annotated[
        list[str] | None,
        Option(
            metavar="LABELLED",
            help="Rows whose values replace the records', such as the review page exports. "
            "Repeatable.",
        ),
    ] = None,
    explode: Annotated[
        str | None,
        Option(metavar="FIELD", help="Write a row for each item of this list, as in order.lines."),
    ] = None,
    allow_missing: Annotated[
        bool,
        Option(
            "--allow-missing",
            help="Allow null in any field of a correction.  [default: if the records have such "
            "nulls]",
        ),
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> int:
    """Write results as a workbook or another table, with corrections.

    Loads no model. Exits with 1 if a correction could not be applied, though every row is
    written, and with 2 if nothing was written.
    """
    from structgen.exporting.export import Export
    from structgen.exporting.saving import saving

    chosen, given = _format(format, path), [results, *(corrections or ())]
    if explode is not None and chosen == "xlsx":
        raise OptionError(
            "A workbook has a sheet for each list of objects. Leave out --explode, or write .csv."
        )
    if given.count(STDIN) > 1:
        raise OptionError("stdin can be read only once. Name the results, or the corrections.")
    in_folder = glob.glob(os.path.join(glob.escape(schema_name), "*"))  # if it is a tuned one
    output.check_destination(path, [*given, *schema_files(schema_name), *in_folder], overwrite)
    with saving(path, overwrite) as send, prints_to_stderr(), working("Exporting"):
        task = Export(named_schema(schema_name), chosen, corrections or (), explode, allow_missing)
        outcome = task.run(results, path, send)
    tell_if_unfinished(results)
    return _tell(outcome, path)


def _format(stated: str | None, path: str) -> str:
    if stated is not None:
        chosen = output.choose_format(stated, path, FORMATS)
    else:
        chosen = "jsonl" if path == output.STDOUT else EXTENSIONS.get(PurePath(path).suffix.lower())
    if chosen is None:
        offered = ", ".join(f".{name}" for name in FORMATS)
        raise OptionError(f"The name {path} tells no format. End it with one of {offered}.")
    if (require := FORMATS[chosen].require) is not None:
        require()
        if path == output.STDOUT and sys.stdout is not None and sys.stdout.isatty():
            raise OptionError(f"A .{chosen} file is not for a terminal. Name a file with -o.")
    return chosen


def _tell(outcome: "Outcome", path: str) -> int:
    review = outcome.review
    faults = review.faults if review else []
    for fault in faults:
        say(f"Not applied: {fault}")
    rows = count(outcome.records, "record")
    if outcome.rows != outcome.records:
        rows = f"{count(outcome.rows, 'row')} for {rows}"
    if review:
        rows += f": {', '.join(f'{n:,} {word}' for word, n in sorted(review.counts.items()))}"
    if path != output.STDOUT or review:
        left = f" {count(len(faults), 'correction')} could not be applied." * bool(faults)
        say(f"Wrote {'stdout' if path == output.STDOUT else path}, with {rows}.{left}")
    return exits.INCOMPLETE if faults else exits.OK
