"""The options that say what to read, and how."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from structgen.cli.options import project
from structgen.documents.formats.table import FORMATS, format_named
from structgen.documents.io.files import STDIN
from structgen.documents.options import OCR_MODES, ReadOptions
from structgen.documents.reading import Inputs
from structgen.errors import InputError


@dataclass(frozen=True)
class InputOptions:
    paths: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="Files, folders or globs; `-` or none for stdin."),
    ] = None
    input_format: Annotated[
        str | None,
        Option(metavar="NAME", help=f"{', '.join(FORMATS)}.  [default: by name or first bytes]"),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="[default: UTF-8, UTF-16 or Windows-1252]")
    ] = None
    text_field: Annotated[
        str | None, Option(metavar="NAME", help="The column with a row's text.  [default: text]")
    ] = None
    id_field: Annotated[
        str | None, Option(metavar="NAME", help="The column with a row's id.  [default: id]")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook.  [default: all]")
    ] = None
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="Between the cells of a CSV.  [default: detected]")
    ] = None
    ocr: Annotated[
        str,
        Option(
            metavar="|".join(OCR_MODES),
            help="Recognise the text of pictures and of PDF pages that have none, or of all pages.",
        ),
    ] = "auto"

    def open(self, exclude: Iterable[str] = ()) -> Inputs:
        """No folder or glob picks up a path in `exclude`."""
        if not self.paths and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("There is no input. Name a file, or pipe a text in.")
        paths, options = self.paths or [STDIN], self.read_options()
        taken, own_files = project.current.get()
        return Inputs(paths, options, exclude=[*exclude, *own_files], optional=taken)

    def read_options(self) -> ReadOptions:
        return ReadOptions(
            format=format_named(self.input_format),
            encoding=self.encoding,
            text_field=self.text_field,
            id_field=self.id_field,
            sheet=self.sheet,
            delimiter=self.delimiter,
            ocr=self.ocr,
        )
