"""An output that appears whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from structgen.documents.writers.json import Send
from structgen.jobs import output


@contextmanager
def saving(path: str, overwrite: bool) -> Iterator[Send]:
    if not output.is_file(path):
        with output.sending(path, overwrite) as send:
            yield send
        return
    with output.holding(path), _drafting(path, overwrite) as send:
        yield send


@contextmanager
def _drafting(path: str, overwrite: bool) -> Iterator[Send]:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".structgen-{secrets.token_hex(4)}.draft")
    try:
        with open(draft, "xb") as file:

            def write(data: bytes) -> None:
                try:
                    file.write(data)
                except OSError as error:  # or it would be taken for a temporary file's
                    raise output.unwritable(path, error) from None

            yield write
            file.flush()
            os.fsync(file.fileno())
        output.check_destination(path, [], overwrite)  # again: it may have appeared since
        with suppress(OSError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise output.unwritable(path, error) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)
