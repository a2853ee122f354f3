"""A payload that tries what it is told to, for the trials of the sandbox's promises."""

from kerneljudge.contract import Frozen
from kerneljudge.sandbox.channel import Channel


class Attempt(Frozen):
    code: str


def main(caller: Channel) -> None:
    exec(caller.receive(Attempt).code, {})
