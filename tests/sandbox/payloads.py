"""Runs inside the sandboxes of these tests."""

from pydantic import BaseModel


class Code(BaseModel):
    text: str


def run(channel):
    exec(channel.receive(Code).text, {})
