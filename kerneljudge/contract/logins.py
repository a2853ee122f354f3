"""Logging the command line in through a browser."""

from datetime import datetime

from pydantic import Field

from kerneljudge.contract.base import Frozen


class LoginRequest(Frozen):
    secret: str = Field(description="Collects the token. Show it to nobody")
    code: str = Field(description="For the user to type on the page")
    page: str
    expires_at: datetime
