"""A JSONL log of finished work, from which a long benchmark resumes."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

Row = TypeVar("Row", bound=BaseModel)


def read_log(log: Path, kind: type[Row]) -> list[Row]:
    lines = log.read_text().splitlines() if log.exists() else []
    return [kind.model_validate_json(line) for line in lines]


def append_to_log(log: Path, row: BaseModel) -> None:
    with log.open("a") as file:
        print(row.model_dump_json(), file=file)
