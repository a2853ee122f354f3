"""Types that every part of the contract builds on."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import CoreSchema, core_schema

from kerneljudge.contract.phrases import Phrase, Translatable


class Frozen(BaseModel):
    """Immutable data that survives a trip through JSON, which has no NaN or infinity."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Matching:
    """Like `Field(pattern=...)`, but its error says in words what is wanted, where pydantic's shows the pattern."""

    pattern: str
    words: str  # They follow "must be" in the message for a text that does not match.

    def __get_pydantic_core_schema__(self, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | {"pattern": self.pattern}

    def _check(self, text: str) -> str:
        if not re.fullmatch(self.pattern, text):
            raise ValueError(Phrase("must be {words}", words=self.words))
        return text


class DeviceKind(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


def _storable(text: object) -> object:
    if not isinstance(text, str):
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


# Text that a submission had a hand in. PostgreSQL refuses NUL, and UTF-8 refuses lone surrogates.
Text = Annotated[str, BeforeValidator(_storable)]


def _keeping_phrase(text: object, handler: ValidatorFunctionWrapHandler) -> object:
    storable = handler(text)
    return text if isinstance(text, Translatable) and storable == text else storable


def _plain(text: str) -> str:
    return text.plain if isinstance(text, Translatable) else text


# Text of the judge's own, which a page translates. A field of `str` would make a plain string of a phrase.
Worded = Annotated[Text, WrapValidator(_keeping_phrase), PlainSerializer(_plain)]


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())) or not line.isprintable():
        raise ValueError(Phrase("must be one line of printable text"))
    return line


def _in_utc(moment: datetime) -> datetime:
    if not 2000 <= moment.year < 3000:
        raise ValueError(Phrase("must be between the years 2000 and 2999"))
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Prose = Annotated[str, Field(max_length=20_000), BeforeValidator(_storable)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]  # a time with no zone is taken to be in UTC
