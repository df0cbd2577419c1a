"""The socket, and uvicorn on it."""

from __future__ import annotations

import errno
import logging
import os
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from structgen.errors import OptionError
from structgen.serving.http import limits
from structgen.serving.http.connection import Connection
from structgen.serving.http.errors import log

_OPEN_FILES = 10_240  # the most that macOS gives


def bind(host: str, port: int) -> socket.socket:
    """Takes the port, but refuses connections until the server runs on it."""
    try:
        options = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(options, key=lambda o: o[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
    except (OSError, UnicodeError):
        raise OptionError(f"--host {host!r} is no address. Use one such as 127.0.0.1.") from None
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise _cannot_listen(host, port, error) from None
    return listener


def allow_many_connections() -> None:
    """The usual 256 or 1,024 open files would run out in a flood, before it could get its 429s."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """SIGTERM or Ctrl-C finishes what is in flight. A further Ctrl-C interrupts that."""

    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                interface="asgi3",
                lifespan="off",
                http=Connection,
                ws="none",
                log_config=None,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=limits.KEEP_ALIVE,
            )
        )
        logging.getLogger("uvicorn.access").disabled = True  # it would hold query strings
        self._listener = listener

    def run_until_stopped(self, on_ready: Callable[[], object]) -> None:
        try:
            self._listener.listen(self.config.backlog)
        except OSError as error:  # another server took the port while the model was loading
            host, port = self._listener.getsockname()[:2]
            raise _cannot_listen(host, port, error) from None
        self._on_ready = on_ready
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own would raise the signal again at the end, and spoil the exit code."""
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # a forward pass is not worth waiting for
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self.server_state.tasks:
            log.info("Finishing the requests in flight. Ctrl-C drops them.")
        await super().shutdown(sockets)


def _cannot_listen(host: str, port: int, error: OSError) -> OptionError:
    option = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
    return OptionError(
        f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}."
    )
