"""`structgen extract`: documents in, values or records out."""

import sys
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from structgen.cli import output
from structgen.cli.bursts import bursts
from structgen.cli.messages import console
from structgen.cli.options import ModelOptions, TaskOptions
from structgen.cli.progress import tracking
from structgen.cli.summary import Summary
from structgen.documents.files import STDIN
from structgen.documents.reading import READERS, Inputs, ReadOptions
from structgen.documents.writing import WRITERS, ValueWriter
from structgen.errors import InputError, OptionError
from structgen.extraction.extractor import Extractor
from structgen.extraction.result import Result


@dataclass(frozen=True)
class InputOptions:
    paths: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="Text or JSON Lines files; `-` or none for stdin."),
    ] = None
    input_format: Annotated[
        str | None, Option(metavar="|".join(READERS), help="[default: by name or first line]")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="[default: UTF-8, UTF-16 or Windows-1252]")
    ] = None
    text_field: Annotated[
        str | None, Option(metavar="NAME", help="The field with a row's text.  [default: text]")
    ] = None
    id_field: Annotated[
        str | None, Option(metavar="NAME", help="The field with a row's id.  [default: id]")
    ] = None

    def open(self) -> Inputs:
        if not self.paths and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("There is no input. Name a file, or pipe a text in.")
        options = ReadOptions(self.input_format, self.encoding, self.text_field, self.id_field)
        return Inputs(self.paths or [STDIN], options)


@dataclass(frozen=True)
class OutputOptions:
    path: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="[default: stdout]", show_default=False),
    ] = output.STDOUT
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing FILE.")] = False
    format: Annotated[
        str | None, Option(metavar="|".join(WRITERS), help="[default: by FILE's extension]")
    ] = None
    min_confidence: Annotated[
        float | None, Option(metavar="X", help="Mark results less sure than X (0 to 1) for review.")
    ] = None
    explain: Annotated[bool, Option("--explain", help="Show each field's evidence.")] = False

    def __post_init__(self) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise OptionError(
                f"--min-confidence is {self.min_confidence:g}; use 0 to 1, as in 0.8."
            )


def extract(task: TaskOptions, source: InputOptions, to: OutputOptions, model: ModelOptions) -> int:
    """Extract a value from each document.

    One plain document prints its value as JSON; anything else prints one record a line, in input
    order. Exits with 1 if a result is truncated or failed, and with 2 if nothing could run.
    """
    chosen = output.choose_format(to.format, to.path)
    output.check_destination(to.path, [*(source.paths or [STDIN]), *task.files], to.overwrite)
    screen = _explainer() if to.explain else None
    with output.sending(to.path, to.overwrite) as send, output.prints_to_stderr():
        task.check()
        inputs = source.open()
        extractor = task.extractor(model.load())

        bare = inputs.is_one_document and chosen in (None, "json")
        writer = ValueWriter(send) if bare else WRITERS[chosen or "jsonl"](send)
        summary = Summary(to.min_confidence)
        with (
            closing(writer),
            closing(_results(extractor, inputs)) as running,
            tracking(running, inputs.count()) as results,
        ):
            for result in results:
                record = result.to_record()
                if to.min_confidence is not None:
                    record["needs_review"] = summary.needs_review(result)
                writer.write(record)
                summary.add(result)
                if screen is not None:
                    screen(result)
    if inputs.is_one_document:
        summary.tell_of_one()
    else:
        summary.tell_of_many()
    return summary.exit_code


def _results(extractor: Extractor[Any], inputs: Inputs) -> Generator[Result[Any], None, None]:
    for documents in bursts(inputs) if inputs.may_stall else [inputs]:
        yield from extractor.map(documents)


def _explainer() -> Callable[[Result[Any]], None]:
    from structgen.cli.explain import explain

    screen = console(stderr=not sys.stdout.isatty())
    screen.file = screen.file  # stays there when prints are sent to stderr
    return lambda result: explain(result, screen)
