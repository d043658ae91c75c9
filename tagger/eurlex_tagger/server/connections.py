"""Connections that a silent client cannot hold open. Uvicorn's own wait for ever."""

import socket
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

SILENT_SECONDS, STOPPING_SECONDS = 30, 3


class Connection(H11Protocol):
    """It is cut when an unfinished request falls silent, and soon after the signal to stop."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        # Send at once. Otherwise an answer's body waits 40 ms for the client to acknowledge the
        # headers. Asyncio does not set this for a listener from `socket.create_server`.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.silence = self.loop.call_later(SILENT_SECONDS, self._cut_if_unfinished)

    def data_received(self, data: bytes) -> None:
        self.silence.cancel()
        self.silence = self.loop.call_later(SILENT_SECONDS, self._cut_if_unfinished)
        super().data_received(data)

    def _cut_if_unfinished(self) -> None:
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.abort()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(STOPPING_SECONDS, self.transport.abort)
