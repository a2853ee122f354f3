"""Types that every part of the contract builds on."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Frozen(BaseModel):
    """Immutable data that survives a trip through JSON, which has no NaN or infinity."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DeviceKind(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


def _storable(text: object) -> object:
    if not isinstance(text, str):
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


# Text that a submission had a hand in. PostgreSQL refuses NUL, and UTF-8 refuses lone surrogates.
Text = Annotated[str, BeforeValidator(_storable)]
