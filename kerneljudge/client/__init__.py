"""A typed client for the HTTP API. It needs none of the engine's or the service's packages."""

from kerneljudge.client.asynchronous import AsyncClient
from kerneljudge.client.plain import Client
from kerneljudge.client.transport import ClientError

__all__ = ["AsyncClient", "Client", "ClientError"]
