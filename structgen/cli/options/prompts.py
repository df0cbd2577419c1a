"""Where `generate` gets its prompts: an argument, stdin, or a file of them."""

from __future__ import annotations

import logging
import os
import stat
import sys
from collections.abc import Iterator
from itertools import chain

from structgen.documents import Document
from structgen.documents.formats.rows.fields import MAX_ROW_LENGTH, row_documents, too_long
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.decoding import SURROGATES, check_encoding
from structgen.documents.io.files import STDIN, File, check_readable, open_file
from structgen.documents.options import ReadOptions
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
        if file.start.strip() or file.encoding is None:
            detect_format(file, "text")  # refuses other kinds of file by name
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
                if detect_format(file, options.format) in ("text", "jsonl"):
                    self.count = sum(not line.isspace() for line in file.lines(MAX_ROW_LENGTH))

    def __iter__(self) -> Iterator[Document]:
        return chain([self._first], self._rest)


def _read(path: str, options: ReadOptions) -> Iterator[Document]:
    with open_file(path, options.encoding) as file:
        # Naming a field says that it holds rows, even if the first of them is broken.
        names_fields = options.text_field is not None or options.id_field is not None
        kind = detect_format(file, options.format, expects_rows=names_fields)
        if kind in ("json", "jsonl"):
            yield from _rows(file, options)
        elif FORMATS[kind].has_rows:
            yield from FORMATS[kind].read(file, options)
        elif kind not in ("text", "xml"):  # a prompt may well begin with a tag
            raise InputError(
                f"{file.name} is {FORMATS[kind].kind}, which holds no list of prompts. Give one "
                "prompt a line, or a table."
            )
        elif names_fields:
            raise OptionError("--text-field and --id-field are for rows. Drop them.")
        else:
            yield from _lines(file)


def _rows(file: File, options: ReadOptions) -> Iterator[Document]:
    rows, opening = jsonl_rows(file), []
    for row in rows:
        opening.append(row)
        if row.error is None:
            break
    field = options.text_field or ("prompt" if any(r.key("prompt") for r in opening) else "text")
    return row_documents(chain(opening, rows), file.name, field, options.id_field)


def _lines(file: File) -> Iterator[Document]:
    for number, line in enumerate(file.lines(MAX_ROW_LENGTH), 1):
        source, place = f"{file.name}:{number}", f"{file.name}, line {number}"
        try:
            if len(line) > MAX_ROW_LENGTH:
                raise too_long(place)
            if text := file.checked(line.strip(), place):
                yield Document(text, id=number, source=source)
        except InputError as error:
            yield Document("", id=number, source=source, error=str(error))
