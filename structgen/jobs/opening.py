"""Choose where records go: a stream, or a file that a later run can go on with."""

from __future__ import annotations

import errno
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from structgen.errors import OptionError
from structgen.jobs import output
from structgen.jobs.destination import Destination, Stream
from structgen.jobs.resumable import ResumableFile

_NO_PLACE_FOR_STATE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG)

_log = logging.getLogger("structgen")


@contextmanager
def open_destination(
    path: str, *, is_parquet: bool, overwrite: bool, resume: bool
) -> Iterator[Destination]:
    """A run that ends before its first record leaves everything as it was."""
    is_file = path != output.STDOUT and (os.path.isfile(path) or not os.path.exists(path))
    if resume and not is_file:
        raise OptionError("--resume goes on with a file, not with a stream. Name it with -o.")
    if is_parquet and path == output.STDOUT and sys.stdout is not None and sys.stdout.isatty():
        raise OptionError("Parquet is not for a terminal. Name a file with -o.")
    with ExitStack() as stack:
        destination: Destination | None = None
        try:
            if is_file:
                destination = stack.enter_context(
                    ResumableFile(path, is_parquet=is_parquet, overwrite=overwrite, resume=resume)
                )
        except OSError as error:
            if resume or error.errno not in _NO_PLACE_FOR_STATE:
                raise output.unwritable(f"The resume state of {path}", error) from None
            output.check_destination(path, [], overwrite)
            _log.warning("No file can be made beside %s, so this job cannot be resumed.", path)
        if destination is None:
            send = stack.enter_context(output.sending(path, overwrite))
            destination = stack.enter_context(closing(Stream(send)))
        yield destination
