"""uvicorn would keep a stalled client's connection for ever, and wait for it at shutdown."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from structgen.serving.http import limits


class Connection(H11Protocol):
    _dropping: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # even a few unsent bytes keep it from closing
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
        """Java's client and curl offer HTTP/2, and uvicorn would advise installing WebSockets."""
        return False

    def _close_when_idle(self) -> None:
        """uvicorn's own timer runs only from an answer to the next byte."""
        is_idle = self.cycle is None or self.cycle.response_complete
        if is_idle and self.timeout_keep_alive_task is None:
            close = self.timeout_keep_alive_handler
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, close)
