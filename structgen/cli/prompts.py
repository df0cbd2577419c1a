"""Where `generate` gets its prompts: an argument, stdin, or a file of them."""

from __future__ import annotations

import logging
import os
import stat
import sys
from collections.abc import Iterator
from itertools import chain

from structgen.documents import Document
from structgen.documents.decoding import SURROGATES, check_encoding
from structgen.documents.files import STDIN, File, check_readable, open_file
from structgen.documents.formats import detect_format, refuse_binary
from structgen.documents.jsonl import json_rows
from structgen.documents.reading import ReadOptions
from structgen.documents.rows import row_documents
from structgen.errors import InputError, OptionError

_MOST_BYTES_COUNTED = 64 * 2**20  # past this, knowing the total is not worth a pass of its own

_log = logging.getLogger("structgen")


def one_prompt(argument: str | None, encoding: str | None) -> Document:
    if argument is not None and argument != STDIN:
        if not argument:
            raise InputError("The prompt is empty. Give the model some text to continue.")
        if SURROGATES.search(argument):
            raise InputError("The prompt is not valid UTF-8. Pipe it in, and name its --encoding.")
        if os.path.isfile(argument):
            _log.warning("The prompt is the name %s. To read that file, pass --file.", argument)
        return Document(argument, id=1, source="<argument>")
    if argument is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There is no prompt. Give one, pipe one in, or name a --file of them.")
    if encoding is not None:
        check_encoding(encoding)
    with open_file(STDIN, encoding) as file:
        refuse_binary(file)
        text = file.read().removesuffix("\n")  # as `echo` adds it
    if not text.strip():
        raise InputError("There is no prompt: stdin is empty. Give one, or name a --file of them.")
    return Document(text, id=1, source=file.name)


class PromptFile:
    """Read as far as needed. Building it refuses a file that cannot work at all."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        status = check_readable(path)
        self.may_stall = not stat.S_ISREG(status.st_mode)
        self._rest = _read(path, options)
        self._first = next(self._rest)
        self.count: int | None = None
        if path != STDIN and not self.may_stall and status.st_size <= _MOST_BYTES_COUNTED:
            with open_file(path, options.encoding) as file:
                self.count = sum(1 for _ in file.lines())

    def __iter__(self) -> Iterator[Document]:
        return chain([self._first], self._rest)


def _read(path: str, options: ReadOptions) -> Iterator[Document]:
    with open_file(path, options.encoding) as file:
        # Naming a field says that it holds rows, even if the first of them is broken.
        implied = "jsonl" if options.names_fields else None
        if detect_format(file, options.format or implied) == "jsonl":
            yield from _rows(file, options)
        elif options.names_fields:
            raise OptionError("--text-field and --id-field are for JSON Lines. Drop them.")
        else:
            yield from _lines(file)


def _rows(file: File, options: ReadOptions) -> Iterator[Document]:
    rows, opening = json_rows(file), []
    for row in rows:
        opening.append(row)
        if row.error is None:
            break
    field = options.text_field or ("prompt" if any(r.key("prompt") for r in opening) else "text")
    return row_documents(chain(opening, rows), file.name, field, options.id_field)


def _lines(file: File) -> Iterator[Document]:
    for number, line in file.lines():
        source = f"{file.name}:{number}"
        try:
            text = file.decode(line, f"{file.name}, line {number}")
        except InputError as error:
            yield Document("", id=number, source=source, error=str(error))
        else:
            yield Document(text, id=number, source=source)
