"""When a request's last byte reached this host. A contest counts an upload by that, however busy the process is."""

import asyncio
import socket
import struct
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from fastapi import Request
from uvicorn.protocols.http.h11_impl import H11Protocol

from kerneljudge_app.store.models import now

_LAST_DATA_RECV = struct.Struct("=52xI")  # in Linux's `struct tcp_info`: milliseconds since data last came
_CLOCK_MONOTONIC_COARSE = 6


class Protocol(H11Protocol):
    """Gives each request its connection's socket."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {**self.app_state, "socket": transport.get_extra_info("socket")}


def stamp(state: Mapping[str, Any]) -> datetime:
    """Call it once the body is read. The kernel counts in ticks, and one is taken off so that no stamp is early."""
    if sys.platform == "linux" and (connection := state.get("socket")):
        with suppress(OSError):  # The sender has closed it.
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECV.size)
            waited_s = _LAST_DATA_RECV.unpack(info)[0] / 1000 - time.clock_getres(_CLOCK_MONOTONIC_COARSE)
            return now() - timedelta(seconds=max(waited_s, 0))
    return now()


def arrived_at(request: Request) -> datetime:
    moment: datetime = request.state.arrived_at
    return moment
