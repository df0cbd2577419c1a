"""Where results go, and in which format. All of it is checked before a model loads."""

from __future__ import annotations

import os
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePath
from typing import IO

from structgen.documents.io.files import check_readable, display_name
from structgen.documents.writers import EXTENSIONS, WRITERS
from structgen.documents.writers.json import Send
from structgen.errors import InputError, OptionError
from structgen.jobs.locking import leads_to, locked, release, state_path

STDOUT = "-"

_NOT_WRITTEN = (".tsv", ".xls", ".ods", ".arrow", ".gz", ".zip", ".xml", ".yaml", ".yml")


def choose_format(stated: str | None, path: str, formats: Collection[str] = WRITERS) -> str | None:
    """None where neither `--format` nor the extension says."""
    if stated is not None:
        if stated not in formats:
            raise OptionError(f"--format is {stated!r}; use {' or '.join(formats)}.")
        return stated
    extension = PurePath(path).suffix.lower()
    if extension in _NOT_WRITTEN or EXTENSIONS.get(extension) not in (None, *formats):
        offered = " or ".join(f".{each}" for each in formats)
        raise OptionError(f"This command does not write {extension} files. Use {offered}.")
    return EXTENSIONS.get(extension)


def check_destination(path: str, inputs: Iterable[str], overwrite: bool) -> None:
    """Refuse an output that cannot or must not be written. It creates and changes no file."""
    try:
        status = os.fstat(sys.stdout.fileno()) if path == STDOUT else os.stat(path)
    except (OSError, AttributeError) as error:
        if path == STDOUT:
            return
        if not isinstance(error, FileNotFoundError) or not os.path.basename(path):
            raise unwritable(path, error) from None
        try:
            tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
        except OSError as error:
            raise unwritable(path, error) from None
        return
    if stat.S_ISDIR(status.st_mode):
        raise OptionError(f"The output {path} is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        return
    for each in inputs:
        with suppress(InputError):
            if os.path.samestat(status, check_readable(each)):
                raise OptionError(f"The output is the input {display_name(each)}. Write elsewhere.")
    if path != STDOUT and not overwrite:
        raise OptionError(f"{path} exists already. Name another file, or pass --overwrite.")
    if path != STDOUT and not os.access(path, os.W_OK):
        raise unwritable(path, PermissionError(0, "Permission denied"))


@contextmanager
def sending(path: str = STDOUT, overwrite: bool = False) -> Iterator[Send]:
    """Writes and flushes. A file is opened by the first write; until then the old one stands."""
    if path == STDOUT and sys.stdout is None:
        raise OptionError("stdout is closed. Leave it open, or write to a file.")
    stream: IO[bytes] | None = sys.stdout.buffer if path == STDOUT else None
    with holding(path), ExitStack() as stack:

        def send(data: bytes) -> None:
            nonlocal stream
            try:
                if stream is None:
                    mode = "xb" if os.path.isfile(path) and not overwrite else "wb"
                    stream = stack.enter_context(open(path, mode, buffering=0))
                while data:  # an unbuffered stream may take only a part
                    data = data[stream.write(data) :]
                stream.flush()
            except BrokenPipeError:
                raise
            except OSError as error:
                raise unwritable("stdout" if path == STDOUT else path, error) from None

        yield send
        if path != STDOUT and stream is not None and not _is_in_place(path, stream):
            raise OptionError(
                f"{path} was deleted, moved or replaced during the run. Leave it alone while it "
                "is written, and run the command again."
            )


@contextmanager
def holding(path: str) -> Iterator[None]:
    """Refuses a file that a running job writes, and keeps jobs away from it meanwhile."""
    with ExitStack() as stack:
        if is_file(path):
            with suppress(OSError):  # where no lock can be made, no job has one
                stack.callback(release, locked(state_path(os.path.realpath(path)), path))
        yield


def _is_in_place(path: str, stream: IO[bytes]) -> bool:
    with suppress(OSError):
        return leads_to(path, stream.fileno())
    return False


def is_file(path: str) -> bool:
    """Whether it is a regular file or will be one, and no stream or device."""
    return path != STDOUT and (os.path.isfile(path) or not os.path.exists(path))


def unwritable(
    name: str, error: Exception, fix: str = "Check its folder, its permissions and the free space."
) -> OptionError:
    reason = str(getattr(error, "strerror", None) or error).lower()
    return OptionError(f"{name} cannot be written: {reason}. {fix}")
