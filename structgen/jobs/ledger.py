"""The resume state: a file of JSON lines that only grows, and the lock on its job.

The first line is the job's identity. Each record then has a line, written before the record
itself, by which it can be told whole from torn. A last line says that the job is finished.
"""

from __future__ import annotations

import errno
import io
import json
import logging
import os
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from structgen.documents.records import check_version
from structgen.errors import InputError, OptionError
from structgen.extraction.result import Status
from structgen.jobs.identity import Identity

# Raise it with any change to these lines, the digests or the bytes of an output format.
STATE_VERSION = 4

_TAIL_BYTES = 128

_log = logging.getLogger("structgen")


class Entry(NamedTuple):
    size: int  # of the record's bytes in the output
    crc: int
    place: str  # the two digests of its document
    content: str
    status: Status
    needs_review: bool
    error: str | None
    doubts: Sequence[str] = ()  # since version 3


class Ledger:
    """Everything goes through one descriptor, because closing any other would drop the lock."""

    def __init__(self, path: str, output_name: str) -> None:
        self.path = path
        self._file = _locked(path, output_name)
        self._kept = 0
        self.version = STATE_VERSION  # that of the file, once its `identity` has been read

    def close(self) -> None:
        with self._file, suppress(OSError):
            if not self.size:
                os.unlink(self.path)

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def identity(self) -> Identity | None:
        """None if no job got as far as stating one."""
        with self._reading(0) as lines:
            header = _parsed(lines.readline())
            self._kept = lines.tell()
        if not isinstance(header, dict):
            return None
        identity = _identity(header, self.path, "Start again: --overwrite.")
        self.version = header["format_version"]
        return identity

    def ending(self) -> dict[str, Any] | None:
        """The last line, if it says that the job is finished."""
        with self._reading(max(0, self.size - _TAIL_BYTES)) as lines:
            last = _parsed(b"".join(lines.readlines()[-1:]))
        return last if isinstance(last, dict) and last.get("finished") is True else None

    def entries(self) -> Generator[Entry, None, None]:
        """The entries after the `identity`. Asking for the next one marks the last as kept."""
        with self._reading(self._kept) as lines:
            for line in lines:
                parts = _parsed(line)
                if not (isinstance(parts, list) and len(parts) == self._width):
                    return
                yield Entry(*parts)
                self._kept += len(line)

    def begin(self, identity: Identity) -> None:
        self._file.truncate(0)
        self.version = STATE_VERSION
        self._append({"format_version": STATE_VERSION, **vars(identity)})
        os.fsync(self._file.fileno())

    def drop_unkept(self) -> None:
        self._file.truncate(self._kept)

    def add(self, entry: Entry) -> None:
        self._append(entry[: self._width])

    def finish(self, digest: str | None = None) -> None:
        """`digest` is for a Parquet file, whose bytes the entries do not describe."""
        self._append({"finished": True, "digest": digest})
        os.fsync(self._file.fileno())

    @property
    def _width(self) -> int:
        return len(Entry._fields) if self.version > 2 else Entry._fields.index("doubts")

    def _append(self, data: object) -> None:
        write_all(self._file, json.dumps(data, separators=(",", ":")).encode() + b"\n")

    def _reading(self, start: int) -> io.BufferedReader:
        self._file.seek(start)
        return open(self._file.fileno(), "rb", closefd=False)


def state_path(output: str) -> str:
    folder, name = os.path.split(output)
    return os.path.join(folder, f".{name}.resume")


def peek(path: str) -> tuple[Identity | None, set[int]]:
    """The identity and the records' checksums, without the lock: the job may still be running."""
    with open(path, "rb") as lines:
        if not isinstance(header := _parsed(lines.readline()), dict):
            return None, set()
        identity = _identity(header, path, "Delete it.")
        entries = (each for each in map(_parsed, lines) if isinstance(each, list))
        return identity, {crc for entry in entries for crc in entry[1:2] if isinstance(crc, int)}


def _identity(header: dict[str, Any], path: str, fix: str) -> Identity:
    check_version(header, STATE_VERSION, f"The resume state {path}")
    settings, inputs = header.get("settings"), header.get("inputs")
    if not (isinstance(settings, dict) and isinstance(inputs, dict)):
        raise InputError(f"The resume state {path} is damaged. {fix}")
    return Identity(settings, inputs)


def write_all(file: io.FileIO, data: bytes) -> None:
    while data:  # a nearly full disk may take only a part
        data = data[file.write(data) :]


def _parsed(line: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(line) if line.endswith(b"\n") else None
    return None


def _locked(path: str, output_name: str) -> io.FileIO:
    while True:
        file = io.FileIO(path, "a+")
        try:
            _lock(file)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                file.close()
                raise OptionError(
                    f"Another run is writing {output_name}. Wait for it, or name another file."
                ) from None
            _log.warning("%s cannot be locked. Do not run two jobs on it at once.", output_name)
        with suppress(FileNotFoundError):  # the run that held the lock may have removed the file
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                return file
        file.close()


def _lock(file: io.FileIO) -> None:
    """The lock ends with this process, however that ends, and no forked child inherits it."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
