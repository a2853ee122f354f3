"""A typed client for the HTTP API. It needs none of the engine's or the service's packages."""

from kerneljudge.client.accounts import Accounts
from kerneljudge.client.contests import Contests
from kerneljudge.client.judging import Judging
from kerneljudge.client.organizing import Organizing
from kerneljudge.client.transport import ClientError

__all__ = ["Client", "ClientError"]


class Client(Accounts, Judging, Contests, Organizing):
    """`Client(url, token)`, for use in a `with` block."""
