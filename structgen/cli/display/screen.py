"""A model's text on its way out: as it is into a pipe or a file, and harmless on a terminal."""

from __future__ import annotations

import sys
from pathlib import Path

from structgen.cli.display.messages import printable
from structgen.documents.writers.json import Send
from structgen.jobs.output import STDOUT


def is_terminal(path: str = STDOUT) -> bool:
    return sys.stdout.isatty() if path == STDOUT else Path(path).is_char_device()


class Screen:
    def __init__(self, send: Send, terminal: bool) -> None:
        self.terminal = terminal
        self._send = send
        self._held = ""  # a carriage return, which is harmless only if a line feed follows
        self._in_line = False

    def write(self, text: str) -> None:
        if not text:
            return
        self._in_line = not text.endswith("\n")
        if self.terminal:
            text = (self._held + text).replace("\r\n", "\n")
            self._held = "\r" if text.endswith("\r") else ""
            text = printable(text.removesuffix("\r"))
        self._send(text.encode(errors="replace"))

    def end_line(self) -> None:
        if self._in_line:
            self.write("\n")
