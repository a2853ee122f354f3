"""The exceptions by which the store and the use cases refuse a request. Each message is a sentence for the user."""

from kerneljudge.contract.phrases import Phrase, as_phrase

_NEEDS_A_TOKEN = Phrase("This needs a token, in the header `Authorization: Bearer <token>`.")


class Refusal(Exception):
    """A refused request.

    Raise it as in `NotFound("There is no problem {slug}.", slug=slug)`. The site could not translate an f-string.
    """

    def __init__(self, reason: str, /, **values: object) -> None:
        self.reason = as_phrase(reason, **values)
        super().__init__(self.reason)


class Invalid(Refusal, ValueError):
    pass


class Conflict(Refusal):
    """The request cannot be carried out in the present state of things."""


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    """The thing does not exist, or the user may not know that it does."""


class Unauthenticated(Refusal):
    def __init__(self, reason: str = _NEEDS_A_TOKEN, /, **values: object) -> None:
        super().__init__(reason, **values)


class Unavailable(Refusal):
    """The service cannot do its work at present."""


class TooLarge(Refusal):
    pass


class TooMany(Refusal):
    def __init__(self, reason: str, /, retry_s: float, **values: object) -> None:
        super().__init__(reason, **values)
        self.retry_s = retry_s
