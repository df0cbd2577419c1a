"""The messages of a chat, as they are typed or piped in."""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib import import_module

from structgen.documents.io.decoding import SURROGATES
from structgen.documents.io.files import STDIN, check_readable
from structgen.errors import InputError

END, EXIT = "end", "exit"

_MULTILINE_SEND = "!!"


class Keyboard:
    def __init__(self, multiline: bool) -> None:
        check_readable(STDIN)
        self.terminal = sys.stdin.isatty()
        self._sends = _MULTILINE_SEND if multiline else ""
        self._ended = False
        self._edits = False
        if self.terminal and sys.stdout.isatty():  # a line editor draws on stdout
            with suppress(ImportError):
                import_module("readline")  # `input` then has arrow keys, history and long lines
                self._edits = True

    @property
    def hint(self) -> str:
        sends = f"{self._sends} on a line of its own" if self._sends else "A blank line"
        return f"{sends} sends, {END} starts a new session, {EXIT} or Ctrl-D leaves."

    def message(self) -> str:
        """The next message, `END` or `EXIT`. A command counts only as a message's first line."""
        lines: list[str] = []
        while not self._ended:
            line = self._line("... " if lines else ">>> ")
            if line is None:
                self._ended = True
                if self.terminal:  # Ctrl-D leaves, whereas the end of a pipe sends what is left
                    return EXIT
            elif lines:
                if line.strip() == self._sends:
                    break
                lines.append(line)
            elif line.strip() in (END, EXIT):
                return line.strip()
            elif line.strip() not in ("", self._sends):
                lines.append(line)
        if any(map(SURROGATES.search, lines)):
            raise InputError("The message is not valid UTF-8, so it was not sent. Convert it.")
        return "\n".join(lines) or EXIT

    def _line(self, mark: str) -> str | None:
        if self._edits:
            try:
                return input(mark)
            except UnicodeDecodeError as error:
                return error.object.decode(errors="surrogateescape")
            except EOFError:
                self.show("\n")
                return None
        self.show(mark)
        if not (data := sys.stdin.buffer.readline()):
            self.show("\n")
            return None
        return data.decode("utf-8-sig", "surrogateescape").removesuffix("\n").removesuffix("\r")

    def show(self, text: str) -> None:
        """Only on a terminal. In a pipe, prompts and spacing would garble the messages."""
        if self.terminal and sys.stderr is not None:
            with suppress(OSError):
                sys.stderr.write(text)
                sys.stderr.flush()
