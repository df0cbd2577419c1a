"""Only one run may write an output. The lock is on the resume state beside it."""

from __future__ import annotations

import errno
import io
import logging
import os
import sys
from contextlib import suppress

from structgen.errors import OptionError

_log = logging.getLogger("structgen")


def state_path(output: str) -> str:
    folder, name = os.path.split(output)
    return os.path.join(folder, f".{name}.resume")


def leads_to(path: str, descriptor: int) -> bool:
    """Whether an open file still has this name."""
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    return False


def release(file: io.FileIO) -> None:
    """A state that nothing was written to is removed."""
    with file, suppress(OSError):
        if not os.fstat(file.fileno()).st_size:
            os.unlink(file.name)


def locked(path: str, output_name: str) -> io.FileIO:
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
        if leads_to(path, file.fileno()):  # the run that held the lock may have removed the file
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
