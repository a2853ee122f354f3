"""A typed client for the HTTP API. It needs none of the engine's or the service's packages."""

from kerneljudge.client.http import Client, ClientError

__all__ = ["Client", "ClientError"]
