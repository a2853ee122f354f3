"""A result's messages: English text that carries its code and parameters wherever it goes.

The code is part of the text's object, so whatever hides or replaces a message does the same to its parameters.
"""

from collections.abc import Iterable
from functools import cache
from string import Formatter
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator, computed_field, model_validator

from kerneljudge.contract import codes
from kerneljudge.contract.base import Frozen, Text
from kerneljudge.contract.phrases import Joined, Phrase, Plural, Translatable

Parameters = dict[Text, int | float | Text | list[int]]
# What a template raises for parameters that are not its own.
_UNFIT = (LookupError, TypeError, ValueError, OverflowError)


class Hint(Frozen):
    """The code of a sentence that follows a message."""

    code: Text
    parameters: Parameters = {}


class Coded(Frozen):
    """A message, for programs."""

    code: Text
    parameters: Parameters = {}
    hints: list[Hint] = []


class Message(Translatable):
    """As in `Message("build_too_long", limit_s=60)`. Its text comes from the table in codes.py."""

    coded: Coded

    def __new__(cls, code: str, /, **parameters: Any) -> Self:
        return cls.of(Coded(code=code, parameters=parameters))

    @classmethod
    def of(cls, coded: Coded, text: str | None = None) -> Self:
        """`text` is for a stored message, which may come from a release with other codes or words."""
        message = str.__new__(cls, _phrase(coded) if text is None else text)
        message.coded = coded
        return message

    def __reduce__(self) -> tuple[object, tuple[Coded, str]]:
        return Message.of, (self.coded, self.plain)

    @property
    def phrase(self) -> str:
        """What a translation starts from."""
        try:
            return _phrase(self.coded)
        except _UNFIT:
            return self.plain

    def at(self, **place: Any) -> "Message":
        """Adds the parameters of one of `codes.FRAMES`. Those that are None are left out."""
        given = {name: value for name, value in place.items() if value is not None}
        return Message.of(Coded.model_validate({**dict(self.coded), "parameters": self.coded.parameters | given}))

    def with_hints(self, *hints: "Message | None") -> "Message":
        added = [Hint(code=hint.coded.code, parameters=hint.coded.parameters) for hint in hints if hint]
        return Message.of(self.coded.model_copy(update={"hints": [*self.coded.hints, *added]}))


def as_message(text: str) -> Message:
    return text if isinstance(text, Message) else Message("other", text=text)


def without_line(text: str, prefix: str) -> str:
    """For a message that is shown beside its line. One that was stored with no code starts with `prefix`."""
    if not isinstance(text, Message):
        return text.removeprefix(prefix)
    kept = {name: value for name, value in text.coded.parameters.items() if name not in ("file", "line")}
    return Message.of(text.coded.model_copy(update={"parameters": kept}), text.removeprefix(prefix))


def may_be_reported(message: Message, verdict: str) -> bool:
    """Whether a submission's own process may say this. It cannot claim a case, a call or a line either."""
    coded = message.coded
    parts: list[tuple[Coded | Hint, dict[str, codes.Template]]] = [(coded, codes.REPORTED.get(verdict, {}))]
    parts += [(hint, codes.REPORTED_HINTS) for hint in coded.hints]
    return all(part.code in table and set(part.parameters) == names_in(table[part.code]) for part, table in parts)


@cache
def names_in(template: codes.Template) -> frozenset[str]:
    """Returns the names of its parameters."""
    plural = template if isinstance(template, str) else template[1]
    return frozenset(name for _, name, _, _ in Formatter().parse(plural) if name)


def _phrase(coded: Coded) -> str:
    phrase = _sentence(coded)
    unshown = set(coded.parameters) - names_in(codes.TEMPLATES[coded.code])
    for frame in codes.FRAMES:
        if (names := names_in(frame) - {"message"}) <= unshown:
            unshown -= names
            phrase = Phrase(frame, message=phrase, **_shown(coded.parameters, names))
    return Joined([phrase, *map(_sentence, coded.hints)])


def _sentence(part: Coded | Hint) -> str:
    template = codes.TEMPLATES[part.code]
    values = _shown(part.parameters, names_in(template))
    return Phrase(template, **values) if isinstance(template, str) else Plural(*template, values.pop("count"), **values)


def _shown(parameters: Parameters, names: Iterable[str]) -> dict[str, Any]:
    return {name: codes.WORDS[name](parameters[name]) if name in codes.WORDS else parameters[name] for name in names}


def coded_of(text: str | None) -> Coded | None:
    return text.coded if isinstance(text, Message) else None


def rejoined(text: object, coded: object) -> object:
    """Puts a stored text and its code together again."""
    return Message.of(Coded.model_validate(coded), text) if coded and type(text) is str else text


def _received(value: object, handler: ValidatorFunctionWrapHandler) -> object:
    if not isinstance(value, dict):
        return value if isinstance(value, Message) else handler(value)
    coded = Coded.model_validate(value)
    try:
        return Message.of(coded)
    except _UNFIT as error:
        raise ValueError("is not a code with its parameters") from error


def _sent(text: str) -> Any:
    return text.coded.model_dump() if isinstance(text, Message) else text


# Between the processes of a judgement a message goes as its code alone, and the receiver words it.
Sent = Annotated[Text, WrapValidator(_received), PlainSerializer(_sent)]


class Explained(Frozen):
    """Has a message, whose code and parameters are written beside it."""

    if TYPE_CHECKING:  # A subclass declares the field, in its own order.
        message: str

    @computed_field(description="Stable. Null for a result of release 0.1.0")  # type: ignore[prop-decorator]
    @property
    def code(self) -> str | None:
        return coded.code if (coded := coded_of(self.message)) else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def parameters(self) -> Parameters:
        return coded.parameters if (coded := coded_of(self.message)) else {}

    @computed_field(description="The codes of the sentences that follow")  # type: ignore[prop-decorator]
    @property
    def hints(self) -> list[Hint]:
        return coded.hints if (coded := coded_of(self.message)) else []

    @model_validator(mode="before")
    @classmethod
    def _with_its_code(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and data.get("code")):
            return data
        coded = {name: data[name] for name in Coded.model_fields if name in data}
        return {**data, "message": rejoined(data.get("message"), coded)}


class Warned(Explained):
    """Has warnings too."""

    if TYPE_CHECKING:
        warnings: list[str] = []

    @computed_field(description="One for each of `warnings`")  # type: ignore[prop-decorator]
    @property
    def warning_codes(self) -> list[Coded | None]:
        return [coded_of(warning) for warning in self.warnings]

    @model_validator(mode="before")
    @classmethod
    def _with_their_codes(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        texts, found = data.get("warnings"), data.get("warning_codes")
        if not (isinstance(texts, list) and isinstance(found, list) and len(texts) == len(found)):
            return data
        return {**data, "warnings": list(map(rejoined, texts, found))}
