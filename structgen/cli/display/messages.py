"""What the commands say on stderr. It quotes users' text, so it is never markup or escapes."""

from __future__ import annotations

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console

# Controls, line separators, overrides of the writing direction, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with all that a terminal would act on spelt out, except tabs and line feeds."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Write one line. A job goes on when nobody listens to stderr any more."""
    if sys.stderr is not None:
        with suppress(OSError):
            sys.stderr.write(re.sub(r"\s*\n\s*", " ", printable(message)) + "\n")
            sys.stderr.flush()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def console(*, stderr: bool) -> Console:
    """A Rich console that takes strings as they are."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def showing_warnings() -> Iterator[None]:
    logger, handler = logging.getLogger("structgen"), _Warnings()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(f"Warning: {message}")


def prints_to_stderr() -> redirect_stdout[TextIO]:
    """A `print` in a user's schema file or validator must not end up among the results."""
    return redirect_stdout(sys.stderr)
