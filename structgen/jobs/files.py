"""The files of one job: its output, and those that it keeps beside it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from structgen.errors import OptionError
from structgen.jobs.locking import state_path


class JobFiles:
    def __init__(self, path: str, *, is_converted: bool) -> None:
        """`is_converted`: the format cannot be added to, so it is made from JSON Lines."""
        self.name = path
        self.is_converted = is_converted
        self.target = os.path.realpath(path)
        self.log = f"{self.target}.partial" if is_converted else self.target
        self.state = state_path(self.target)
        self.draft = self._hidden("draft")  # what is about to become the output or the log
        self.next_state = self._hidden("resume.next")  # the state that goes with a drafted log
        self.fresh = self._hidden("update")  # what an update has extracted so far
        self.kept = self._hidden("records")  # the log of a finished, converted output

    @property
    def all(self) -> list[str]:
        besides = [self.log, self.kept] if self.is_converted else []
        return [self.target, self.state, self.draft, self.next_state, self.fresh, *besides]

    @contextmanager
    def drafting(self) -> Iterator[IO[bytes]]:
        """The draft is on the disk when the block ends, with the output's permissions."""
        with open(self.draft, "wb") as sink:
            with suppress(OSError):
                shutil.copymode(self.target, self.draft)
            yield sink
            sink.flush()
            os.fsync(sink.fileno())

    @property
    def is_edited_mid_update(self) -> bool:
        """An update that stopped before converting has left no digest of the output to compare."""
        with suppress(OSError):
            is_newer = os.stat(self.target).st_mtime_ns > os.stat(self.log).st_mtime_ns
            return is_newer and os.path.exists(self.kept)
        return False

    def changed(self) -> OptionError:
        fix = "Put it back as it was"
        if os.path.exists(self.kept):
            fix = "Rename it to keep your changes, and --update writes it anew"
        return OptionError(
            f"{self.name} cannot be resumed: it has been changed since it was written. {fix}, or "
            "start again with --overwrite alone."
        )

    def _hidden(self, ending: str) -> str:
        folder, name = os.path.split(self.target)
        return os.path.join(folder, f".{name}.{ending}")


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def remove(*paths: str) -> None:
    for path in paths:
        if os.path.lexists(path):
            os.unlink(path)
