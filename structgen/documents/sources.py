"""One path, and the reader that its format calls for."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

from structgen.documents.document import Document
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.files import File, display_name, open_file
from structgen.documents.options import ReadOptions
from structgen.errors import InputError, StructgenError

_log = logging.getLogger("structgen")


class Source:
    """The documents of one file. A fault ends them with one more document, which has an `error`."""

    def __init__(
        self, path: str, options: ReadOptions, *, is_pipe: bool = False, fault: str | None = None
    ) -> None:
        self.is_pipe = is_pipe
        self.format: str | None = None  # known once it has been opened
        self.fault: StructgenError | None = None if fault is None else InputError(fault)
        self._path = path
        self._name = display_name(path)
        self._options = options
        self._begun: Iterator[Document] | None = None

    @property
    def has_rows(self) -> bool:
        return self.format is not None and FORMATS[self.format].has_rows

    def probe(self, *, keep: bool) -> None:
        """Read the first document, or set `fault`. With `keep`, reading goes on from there."""
        if self.fault is not None:
            return
        documents = self._read()
        try:
            first = next(documents)
        except StopIteration:
            self.fault = InputError(f"{self._name} holds no documents. Check that it was saved.")
        except StructgenError as error:
            self.fault = type(error)(str(error))  # without the frames, which hold the file's data
        else:
            if keep or self.is_pipe:
                self._begun = chain([first], documents)
            else:
                documents.close()

    def documents(self) -> Iterator[Document]:
        begun, self._begun = self._begun, None
        try:
            if self.fault is not None:
                raise self.fault
            for document in begun or self._read():
                for gap in document.not_read:
                    _log.warning("%s", gap)
                yield document
        except StructgenError as error:
            yield Document("", id=self._name, source=self._name, error=str(error))

    def count(self) -> int:
        """How many documents there are. Not for a pipe, which it would use up."""
        with suppress(StructgenError), open_file(self._path, self._options.encoding) as file:
            known = FORMATS[self._detect(file)].quick_count(file)
            return known or sum(1 for _ in Source(self._path, self._options).documents())
        return 1

    def _read(self) -> Generator[Document, None, None]:
        try:
            with open_file(self._path, self._options.encoding) as file:
                self.format = self._detect(file)
                yield from FORMATS[self.format].read(file, self._options)
        except StructgenError:
            raise
        except Exception as error:  # a file that trips a parser must not end a long job
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(
                f"{self._name} cannot be read ({reason:.200}). Open it and save it again."
            ) from error

    def _detect(self, file: File) -> str:
        options = self._options
        if self.is_pipe and options.delimiter is not None:
            return detect_format(file, options.format or "csv")
        # Naming a field says that a pipe holds rows, even if the first of them is broken.
        names_fields = options.text_field is not None or options.id_field is not None
        return detect_format(file, options.format, expects_rows=self.is_pipe and names_fields)
