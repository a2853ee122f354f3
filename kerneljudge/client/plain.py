"""The client whose calls block."""

from kerneljudge.client.accounts import Accounts
from kerneljudge.client.contests import Contests
from kerneljudge.client.judging import Judging
from kerneljudge.client.organizing import Organizing


class Client(Accounts, Judging, Contests, Organizing):
    """`Client(url, token)`, for use in a `with` block."""
