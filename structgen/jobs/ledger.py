"""The resume state: a file of JSON lines that grows with its output, and the lock on its job.

The first line is the job's identity. Each record then has a line, written before the record
itself, by which it can be told whole from torn. A last line says that the job is finished.
"""

from __future__ import annotations

import io
import json
import os
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from structgen.documents import Document
from structgen.documents.records import check_version, text_digest
from structgen.documents.writers.json import Record
from structgen.errors import InputError
from structgen.extraction.result import Status
from structgen.jobs import digests
from structgen.jobs.identity import Identity, columns_for
from structgen.jobs.locking import locked, release

# Raise it with any change to these lines, the digests or the bytes of an output format.
STATE_VERSION = 4

_TAIL_BYTES = 128
_BLOCK = 2**20
_FIRST_FIELD_LACKING = {1: "doubts", 2: "doubts", 3: "text_digest"}


class Entry(NamedTuple):
    size: int  # of the record's bytes in the output
    crc: int
    place: str  # the two digests of its document
    content: str
    status: Status
    needs_review: bool
    error: str | None
    doubts: Sequence[str] = ()  # since version 3
    text_digest: str | None = None  # since version 4; "" if there was no text
    is_gone: bool = False  # an update kept it, though its document is no longer among the inputs

    @classmethod
    def about(cls, document: Document) -> Entry:
        """With the document's digests, and nothing of a record yet."""
        own = text_digest(document.text) if document.text else ""
        return cls(0, 0, *digests.of_document(document), "ok", False, None, (), own)

    @classmethod
    def of(cls, record: Record, document: Document | None) -> Entry:
        doubts = {each.get("doubt") for each in record.get("fields", {}).values()} - {None}
        return cls.about(document or Document(""))._replace(
            status=record["status"],
            needs_review=record.get("needs_review", False),
            error=record["error"],
            doubts=sorted(doubts),
        )

    def sized(self, data: bytes) -> Entry:
        return self._replace(size=len(data), crc=zlib.crc32(data))


class Ledger:
    """Everything goes through one descriptor, because closing any other would drop the lock."""

    def __init__(self, path: str, output_name: str) -> None:
        self.path = path
        self._file = locked(path, output_name)
        self._kept = 0
        self.version = STATE_VERSION  # that of the file, once its `identity` has been read

    def close(self) -> None:
        release(self._file)

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def identity(self) -> Identity | None:
        """None if no job got as far as stating one."""
        with self._reading(0) as lines:
            header = parsed(lines.readline())
            self._kept = lines.tell()
        if not isinstance(header, dict):
            return None
        identity = _identity(header, self.path, "Start again: --overwrite.")
        self.version = header["format_version"]
        return identity

    def ending(self) -> dict[str, Any] | None:
        with self._reading(0) as lines:
            return ending_of(lines)

    def entries(self) -> Generator[Entry, None, None]:
        """The entries after the `identity`. Asking for the next one marks the last as kept."""
        with self._reading(self._kept) as lines:
            for line in lines:
                parts = parsed(line)
                if not (isinstance(parts, list) and len(parts) == self._width):
                    return
                yield Entry(*parts)
                self._kept += len(line)

    def begin(self, identity: Identity) -> None:
        self._file.truncate(0)
        self.version = STATE_VERSION
        write_all(self._file, *state_lines(identity, (), False))
        os.fsync(self._file.fileno())

    def replace_with(self, path: str) -> None:
        """By copying, since a new file would not have the lock."""
        self._file.truncate(0)
        with open(path, "rb") as state:
            while block := state.read(_BLOCK):
                write_all(self._file, block)
        os.fsync(self._file.fileno())
        self.version, self._kept = STATE_VERSION, self.size

    def drop_unkept(self) -> None:
        self._file.truncate(self._kept)

    def add(self, entry: Entry) -> None:
        self._append(entry[: self._width])

    def finish(self, digest: str | None = None) -> None:
        """`digest` is for a converted file, whose bytes the entries do not describe."""
        self._append({"finished": True, "digest": digest})
        os.fsync(self._file.fileno())

    @property
    def _width(self) -> int:
        lacking = _FIRST_FIELD_LACKING.get(self.version)
        return Entry._fields.index(lacking) if lacking else len(Entry._fields)

    def _append(self, data: object) -> None:
        write_all(self._file, _line(data))

    def _reading(self, start: int) -> io.BufferedReader:
        self._file.seek(start)
        return open(self._file.fileno(), "rb", closefd=False)


def state_lines(identity: Identity, entries: Iterable[Entry], is_finished: bool) -> Iterator[bytes]:
    """A whole state."""
    yield _line({"format_version": STATE_VERSION, **vars(identity)})
    yield from map(_line, entries)
    if is_finished:
        yield _line({"finished": True, "digest": None})


def ending_of(state: IO[bytes]) -> dict[str, Any] | None:
    """The last line, if it says that the job is finished."""
    state.seek(max(0, state.seek(0, os.SEEK_END) - _TAIL_BYTES))
    last = parsed(b"".join(state.readlines()[-1:]))
    return last if isinstance(last, dict) and last.get("finished") is True else None


def peek(path: str) -> tuple[Identity | None, set[int]]:
    """The identity and the records' checksums, without the lock: the job may still be running."""
    with open(path, "rb") as lines:
        if not isinstance(header := parsed(lines.readline()), dict):
            return None, set()
        identity = _identity(header, path, "Delete it.")
        entries = (each for each in map(parsed, lines) if isinstance(each, list))
        # The inputs' digests say nothing of a document that was no longer among them.
        entries = (each for each in entries if each[Entry._fields.index("is_gone") :] != [True])
        return identity, {crc for entry in entries for crc in entry[1:2] if isinstance(crc, int)}


def _identity(header: dict[str, Any], path: str, fix: str) -> Identity:
    check_version(header, STATE_VERSION, f"The resume state {path}")
    settings, inputs = header.get("settings"), header.get("inputs")
    if not (isinstance(settings, dict) and isinstance(inputs, dict)):
        raise InputError(f"The resume state {path} is damaged. {fix}")
    has_doubts = header["format_version"] > 1
    columns = header.get("columns") or columns_for(settings, has_doubts=has_doubts)
    return Identity(settings, inputs, header.get("shape"), columns)


def _line(data: object) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode() + b"\n"


def write_all(file: io.FileIO, data: bytes) -> None:
    while data:  # a nearly full disk may take only a part
        data = data[file.write(data) :]


def parsed(line: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(line) if line.endswith(b"\n") else None
    return None
