"""Running the app on uvicorn. No other module touches uvicorn.

It has no setting that drops a stalled client or keeps the exit code after a signal, so its server
and its HTTP protocol are subclassed. Their methods are not a public interface: pyproject.toml
admits only the releases that this module was tested with.
"""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from structgen.serving.http import limits
from structgen.serving.http.errors import log
from structgen.serving.http.listener import cannot_listen


class Server(uvicorn.Server):
    """SIGTERM or Ctrl-C finishes what is in flight. A further Ctrl-C interrupts that."""

    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                interface="asgi3",
                lifespan="off",
                http=_Connection,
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
            raise cannot_listen(host, port, error) from None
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


class _Connection(H11Protocol):
    """uvicorn would keep a stalled client's connection for ever, and wait for it at shutdown."""

    _dropping: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unsent byte calls pause_writing
        self._close_when_idle()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._close_when_idle()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._dropping = self.loop.call_later(limits.PATIENCE, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._dropping is not None:
            self._dropping.cancel()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for timer in filter(None, (self._dropping, self.timeout_keep_alive_task)):
            timer.cancel()

    def _should_upgrade(self) -> bool:
        """Never: Java and curl offer HTTP/2, and uvicorn would log advice to install WebSockets."""
        return False

    def _close_when_idle(self) -> None:
        """uvicorn's idle timer starts only after an answer, and any byte stops it. Restart it."""
        is_idle = self.cycle is None or self.cycle.response_complete
        if is_idle and self.timeout_keep_alive_task is None:
            close = self.timeout_keep_alive_handler
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, close)
