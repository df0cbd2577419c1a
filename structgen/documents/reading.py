"""Files, folders, globs and stdin become documents, lazily."""

from __future__ import annotations

import io
import os
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from structgen.documents.document import Document
from structgen.documents.formats.table import FORMATS, format_by_name, format_named
from structgen.documents.io.files import stamp_of
from structgen.documents.io.limits import MIB
from structgen.documents.io.listing import Listing
from structgen.documents.options import ReadOptions
from structgen.documents.sources import Source
from structgen.errors import InputError, OptionError, StructgenError

__all__ = ["Inputs", "ReadOptions", "read"]

_MOST_FILES_PROBED = 100  # more are opened only while none of them is usable
# Past these, knowing the total is not worth a pass of its own.
_MOST_FILES_COUNTED = 2000
_MOST_BYTES_COUNTED = 64 * MIB


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *more_paths: str | os.PathLike[str],
    text_field: str | None = None,
    id_field: str | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    ocr: Literal["auto", "always", "never"] = "auto",
) -> Generator[Document, None, None]:
    """The documents in files, folders, globs or stdin ("-"), lazily and in a stable order.

    A table gives one for each row. A bad file or row gives one with an `error`, which
    `Extractor.map` turns into a failed result. The call itself raises `InputError` or
    `OptionError` if a path is missing, a named table lacks its column, or nothing can be read.
    """
    options = ReadOptions(
        None, encoding, text_field, id_field, sheet, delimiter, are_keywords=True, ocr=ocr
    )
    try:
        options = replace(options, format=format_named(input_format))
        inputs = Inputs(map(_path, [*_one_or_many(paths), *more_paths]), options)
    except StructgenError as error:
        raise type(error)(options.worded(str(error))) from None
    return (
        each if each.error is None else replace(each, error=options.worded(each.error))
        for each in inputs
    )


def _one_or_many(paths: object) -> Iterable[object]:
    is_one = isinstance(paths, str | bytes | io.IOBase)
    return paths if isinstance(paths, Iterable) and not is_one else [paths]


def _path(given: object) -> str:
    if not isinstance(given, str | os.PathLike) or "\0" in (path := os.fsdecode(given)):
        raise InputError(f"{given!r:.40} is not a path. Name a file, a folder or a glob.")
    return path


class Inputs:
    """The documents of several files, in order.

    Building it raises if a path is missing, a named file's rows lack the text field, an option
    applies to no file, or no file is usable. Any other bad file or row gives one document with an
    `error`. No folder or glob picks up a path in `exclude`. The `optional` options need
    apply to no file.
    """

    def __init__(
        self,
        paths: Iterable[str],
        options: ReadOptions,
        *,
        exclude: Iterable[str] = (),
        optional: Container[str] = (),
    ) -> None:
        self._options = options
        self._listing = listing = Listing(paths, exclude)
        self.files = [path for path in listing.paths if path not in listing.faults]
        self._stamps = [hash(stamp_of(path)) for path in self.files]
        self._probed: dict[int, Source] = {}  # the rest are not kept, as there may be millions
        self._probe()
        self._check_options(optional)

    def __iter__(self) -> Iterator[Document]:
        for index in range(len(self._listing.paths)):
            yield from self._source(index).documents()

    @property
    def is_one_document(self) -> bool:
        """False for a folder or glob of one file too, so that the form of the output is stable."""
        listing = self._listing
        return len(listing.paths) == len(listing.named) == 1 and not self._probed[0].has_rows

    @property
    def may_stall(self) -> bool:
        """Whether the next document can be long in coming: through a pipe, or from a scan."""
        formats = map(self._format, range(len(self._listing.paths)))
        if any(name is not None and FORMATS[name].may_hold_scans for name in formats):
            return True
        return any(source.has_rows and source.is_pipe for source in self._probed.values())

    def rewritten(self) -> list[str]:
        """The files that have been written to since they were listed. One may be moved away."""
        stamps = zip(self.files, map(stamp_of, self.files), self._stamps, strict=True)
        return [path for path, now, then in stamps if now is not None and hash(now) != then]

    def count(self) -> int | None:
        """None if it cannot be told, or not cheaply."""
        opened, cost = [], 0
        for index, path in enumerate(self._listing.paths):
            if path not in self._listing.faults and self._may_have_rows(index):
                opened.append(index)
                with suppress(OSError):
                    cost += os.path.getsize(path) * FORMATS[self._format(index) or "csv"].slowness
                too_slow = len(opened) > _MOST_FILES_COUNTED or cost > _MOST_BYTES_COUNTED
                if too_slow or path in self._listing.pipes:
                    return None
        return len(self._listing.paths) + sum(self._source(each).count() - 1 for each in opened)

    def _probe(self) -> None:
        """Find a usable file, and try the options on the tables that were named."""
        listing, usable = self._listing, False
        for index, path in enumerate(listing.paths):
            named = path in listing.named
            affordable = len(self._probed) < _MOST_FILES_PROBED or path in listing.pipes
            if usable and not (named and affordable and self._may_have_rows(index)):
                continue
            source = self._probed[index] = self._source(index)
            source.probe(keep=not usable)
            if named and isinstance(source.fault, OptionError):
                raise source.fault
            usable = usable or source.fault is None
        if not usable and (fault := self._probed[0].fault):
            others = " No other input can be read either." if len(listing.paths) > 1 else ""
            raise type(fault)(f"{fault}{others}")

    def _check_options(self, optional: Container[str]) -> None:
        formats = set(map(self._format, range(len(self._listing.paths))))
        for option, purpose in (
            ("text_field", "rows"),
            ("id_field", "rows"),
            ("sheet", "Excel workbooks"),
            ("delimiter", "CSV and TSV files"),
        ):
            applies = any(name is None or option in FORMATS[name].options for name in formats)
            if getattr(self._options, option) is not None and not (applies or option in optional):
                flag = f"--{option.replace('_', '-')}"
                raise OptionError(
                    f"{flag} is for {purpose}, and the input has none. Drop it, or name the "
                    "format with --input-format."
                )

    def _source(self, index: int) -> Source:
        listing, path = self._listing, self._listing.paths[index]
        return self._probed.get(index) or Source(
            path, self._options, is_pipe=path in listing.pipes, fault=listing.faults.get(path)
        )

    def _format(self, index: int) -> str | None:
        """As far as it is known without opening another file."""
        probed = self._probed[index].format if index in self._probed else None
        return probed or self._options.format or format_by_name(self._listing.paths[index])

    def _may_have_rows(self, index: int) -> bool:
        if index in self._probed and self._probed[index].fault is not None:
            return False
        return (name := self._format(index)) is None or FORMATS[name].has_rows
