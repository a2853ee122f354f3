"""The people whom an organizer lists for a contest."""

from pydantic import Field

from kerneljudge.contract.base import Frozen


class Person(Frozen):
    id: str = Field(description="As the roster gives it, such as a student's number")
    name: str
    email: str | None
    user: str | None = Field(description="Their account. Null until they sign in with that address")
    team: str | None = Field(description="The one that they are in, if any")
    page: str | None = Field(default=None, description="Sets the password of an account that was just made for them")


class Roster(Frozen):
    revision: str = Field(description="Changes with each file that changes the roster")
    people: list[Person]
