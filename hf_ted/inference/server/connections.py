"""Closing a connection that never finishes a request. uvicorn's own timer stops at the first byte."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 30


class TimedConnection(H11Protocol):
    """From the connection's start and from each answer, the next request's headers must be whole in time, however
    they trickle in. That also ends a refused request whose body keeps coming."""

    header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self.header_timer = self.loop.call_later(HEADER_SECONDS, self._close_unless_answering)

    def _stop_timer(self) -> None:
        if self.header_timer is not None:
            self.header_timer.cancel()

    def _close_unless_answering(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
