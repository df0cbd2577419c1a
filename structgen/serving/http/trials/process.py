"""The server's side of a trial."""

from __future__ import annotations

import json
import os
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from structgen.engines import Engine
from structgen.engines.local import LocalEngine
from structgen.errors import ModelError
from structgen.processes import child_environment

_FIRST_TRY = 0.1  # of the time limit; most schemas need less
_SHORT_AT_ONCE = 64
_LONG_AT_ONCE = min(max((os.cpu_count() or 1) // 2, 2), 16)
_EVERY_BYTE = [b"", *(bytes([byte]) for byte in range(256))]


class Trials:
    def __init__(self, engine: Engine | None, seconds: float) -> None:
        pieces, eos = _EVERY_BYTE, [0]  # a hosted engine has no vocabulary here to try
        if isinstance(engine, LocalEngine):
            vocabulary = engine.tokenizer.vocabulary
            pieces, eos = vocabulary.token_bytes, list(vocabulary.eos)
        self._setting = (pieces, eos)
        # A trial first gets a short time limit. Only those that exceed it queue for the full one.
        self._lanes = [
            (threading.BoundedSemaphore(_SHORT_AT_ONCE), _FIRST_TRY * seconds),
            (threading.BoundedSemaphore(_LONG_AT_ONCE), seconds),
        ]
        self._lock = threading.Lock()
        self._worker: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def run(self, step: str, *arguments: Any, briefly: bool = False) -> str | None:
        """What a step of `rehearsal` objects to. Raises `TimeoutError` if it was cut off."""
        for turn, seconds in self._lanes[:1] if briefly else self._lanes:
            with turn:
                reply = self._ask(json.dumps([seconds, step, *arguments]))
            if reply.endswith(b"\n"):
                objection: str | None = json.loads(reply)
                return objection
        raise TimeoutError

    def start(self) -> None:
        with self._lock:
            self._control()

    def close(self) -> None:
        if self._worker is not None:
            (process, control), self._worker = self._worker, None
            control.close()
            process.kill()
            process.wait()

    def _ask(self, line: str) -> bytes:
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rb") as replies:
            with theirs:
                self._hand_over(theirs)
            with suppress(OSError):
                ours.sendall(line.encode() + b"\n")
                return replies.readline()
        return b""

    def _hand_over(self, channel: socket.socket) -> None:
        with self._lock:
            try:
                self._send(channel)
            except OSError:  # it was killed a moment ago
                self.close()
                self._send(channel)

    def _send(self, channel: socket.socket) -> None:
        control = self._control()
        socket.send_fds(control, [b"."], [channel.fileno()])
        # macOS can lose a socket that its sender closes before the other side has taken it.
        if not control.recv(1):
            raise ConnectionResetError

    def _control(self) -> socket.socket:
        if self._worker is not None:
            return self._worker[1]
        control, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # The worker forks, and a thread pool would not survive that.
                env=child_environment() | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the server to handle
            )
        self._worker = process, control
        with suppress(OSError):
            control.sendall(pickle.dumps(self._setting))
            if control.recv(1):
                return control
        self.close()
        raise ModelError(
            f"The process that tries schemas did not start (exit code {process.returncode}). Free "
            f"some memory, and check that {os.path.basename(sys.executable)} can import structgen."
        )
