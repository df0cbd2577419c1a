"""Choose where records go: a stream, or a file that a later run can go on with."""

from __future__ import annotations

import errno
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from structgen.documents.writers import FORMATS
from structgen.errors import OptionError
from structgen.jobs import output
from structgen.jobs.destination import Destination, Stream
from structgen.jobs.files import JobFiles
from structgen.jobs.resumable import ResumableFile
from structgen.jobs.updating import Update, UpdatedFile

_NO_PLACE_FOR_STATE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG)

_log = logging.getLogger("structgen")


@contextmanager
def open_destination(
    path: str, format: str | None, *, overwrite: bool, resume: bool, update: Update | None
) -> Iterator[Destination]:
    """A run that ends before its first record leaves everything as it was."""
    is_file = output.is_file(path)
    going_on = update.flag if update else "--resume" * resume
    if going_on and not is_file:
        raise OptionError(f"{going_on} goes on with a file, not with a stream. Name it with -o.")
    is_converted = format is not None and FORMATS[format].convert is not None
    if is_converted and path == output.STDOUT and sys.stdout is not None and sys.stdout.isatty():
        raise OptionError(f"The format {format} is not for a terminal. Name a file with -o.")
    files = JobFiles(path, is_converted=is_converted)
    with ExitStack() as stack:
        destination: Destination | None = None
        try:
            if update is not None:
                destination = stack.enter_context(UpdatedFile(files, update, overwrite=overwrite))
            elif is_file:
                resumable = ResumableFile(files, overwrite=overwrite, resume=resume)
                destination = stack.enter_context(resumable)
        except OSError as error:
            if going_on or error.errno not in _NO_PLACE_FOR_STATE:
                raise output.unwritable(f"The resume state of {path}", error) from None
            output.check_destination(path, [], overwrite)
            _log.warning("No file can be made beside %s, so this job cannot be resumed.", path)
        if destination is None:
            send = stack.enter_context(output.sending(path, overwrite))
            destination = stack.enter_context(closing(Stream(send)))
        yield destination
