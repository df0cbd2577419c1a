"""Files become documents, lazily. `READERS` has one entry for each format."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from structgen.documents.decoding import check_encoding
from structgen.documents.document import Document
from structgen.documents.files import STDIN, File, check_readable, display_name, open_file
from structgen.documents.formats import detect_format, format_by_name
from structgen.documents.jsonl import json_rows
from structgen.documents.rows import row_documents
from structgen.errors import InputError, OptionError

_MOST_BYTES_COUNTED = 64 * 2**20  # past this, knowing the total is not worth a pass of its own


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    text_field: str | None = None
    id_field: str | None = None
    sheet: str | None = None
    delimiter: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *READERS):
            raise OptionError(f"--input-format is {self.format!r}; use {' or '.join(READERS)}.")
        if self.encoding is not None:
            check_encoding(self.encoding)

    @property
    def names_fields(self) -> bool:
        return self.text_field is not None or self.id_field is not None


@dataclass(frozen=True)
class Reader:
    read: Callable[[File, ReadOptions], Iterator[Document]]
    count_rows: Callable[[File], int] | None = None  # None: the file is one document


def _read_text(file: File, options: ReadOptions) -> Iterator[Document]:
    yield Document(file.read(), id=file.name, source=file.name)


def _read_jsonl(file: File, options: ReadOptions) -> Iterator[Document]:
    return row_documents(json_rows(file), file.name, options.text_field, options.id_field)


READERS = {
    "text": Reader(_read_text),
    "jsonl": Reader(_read_jsonl, lambda file: sum(1 for _ in file.lines())),
}


class Inputs:
    """The documents of several files, in order. Building it refuses what cannot work at all.

    That is a file that is missing, a field that a file's rows lack, or having no usable file.
    Otherwise a bad file or row is one document with an `error`.
    """

    def __init__(
        self, paths: Sequence[str], options: ReadOptions, *, exclude: Iterable[str] = ()
    ) -> None:
        self.files = list(paths)
        if paths.count(STDIN) > 1:
            raise OptionError("stdin can be read only once. Give `-` once.")
        self._sources = [_Source(path, options) for path in paths]
        usable = False
        for source in self._sources:
            if not (usable and source.is_plainly_text):
                source.probe()
                usable = usable or source.fault is None
        if not usable:
            others = " No other input can be read either." if len(paths) > 1 else ""
            raise InputError(f"{self._sources[0].fault}{others}")
        if options.names_fields and not any(source.has_rows for source in self._sources):
            raise OptionError(
                "--text-field and --id-field are for rows, and no input has any. Drop them, or "
                "pass --input-format jsonl."
            )

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(source.documents() for source in self._sources)

    @property
    def is_one_document(self) -> bool:
        return len(self._sources) == 1 and not self._sources[0].has_rows

    @property
    def may_stall(self) -> bool:
        """Whether the next document can be long in coming, as it can through a pipe."""
        return any(source.has_rows and not source.can_reopen for source in self._sources)

    def count(self) -> int | None:
        """None if it cannot be told, or not cheaply."""
        size = sum(source.size for source in self._sources if source.has_rows)
        if self.may_stall or size > _MOST_BYTES_COUNTED:
            return None
        return sum(source.count() for source in self._sources)


class _Source:
    def __init__(self, path: str, options: ReadOptions) -> None:
        status: os.stat_result = check_readable(path)
        self.size = status.st_size
        self.can_reopen = path != STDIN and stat.S_ISREG(status.st_mode)
        self.is_plainly_text = (options.format or format_by_name(path)) == "text"
        self.fault: str | None = None
        self._path = path
        self._options = options
        self._reader: Reader | None = None
        self._begun: Iterator[Document] | None = None

    @property
    def has_rows(self) -> bool:
        return self._reader is not None and self._reader.count_rows is not None

    def probe(self) -> None:
        """Read up to the first document. Only a pipe stays open, as there may be many files."""
        documents = self._read()
        try:
            first = next(documents)
        except InputError as error:
            self.fault = str(error)
            self._begun = iter([self._failed(error)])
            return
        if self.can_reopen:
            documents.close()
        else:
            self._begun = chain([first], documents)

    def documents(self) -> Iterator[Document]:
        try:
            yield from self._begun or self._read()
        except InputError as error:
            yield self._failed(error)

    def count(self) -> int:
        if self.fault is None and self._reader and self._reader.count_rows:
            with suppress(InputError), open_file(self._path, self._options.encoding) as file:
                return self._reader.count_rows(file)
        return 1

    def _read(self) -> Generator[Document, None, None]:
        options = self._options
        # Naming a field says that a pipe holds rows, even if the first of them is broken.
        implied = "jsonl" if options.names_fields and not self.can_reopen else None
        with open_file(self._path, options.encoding) as file:
            self._reader = READERS[detect_format(file, options.format or implied)]
            yield from self._reader.read(file, options)

    def _failed(self, error: InputError) -> Document:
        name = display_name(self._path)
        return Document("", id=name, source=name, error=str(error))
