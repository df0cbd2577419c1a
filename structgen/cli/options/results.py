"""The parameters of the commands that make something of stored results."""

from typing import Annotated

from typer import Argument, Option

from structgen.cli.options.task import SCHEMA_HELP

Results = Annotated[
    str, Argument(metavar="RESULTS", help="Records from `extract`, as JSON Lines; `-` for stdin.")
]
SchemaName = Annotated[str, Option("--schema", "-s", metavar="NAME", help=SCHEMA_HELP)]
OutputPath = Annotated[
    str, Option("--output", "-o", metavar="FILE", help="[default: stdout]", show_default=False)
]
