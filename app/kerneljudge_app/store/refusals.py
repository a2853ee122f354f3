"""Why the store will not do something. Each message is a sentence for whoever asked."""

from kerneljudge.contract.phrases import Phrase, as_phrase

_NEEDS_A_TOKEN = Phrase("This needs a token, in the header `Authorization: Bearer <token>`.")


class Refusal(Exception):
    """As in `NotFound("There is no problem {slug}.", slug=slug)`. With an f-string the site could not translate it."""

    def __init__(self, reason: str, /, **values: object) -> None:
        self.reason = as_phrase(reason, **values)
        super().__init__(self.reason)


class Invalid(Refusal, ValueError):
    pass


class Conflict(Refusal):
    """It cannot be done as things stand."""


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    """It does not exist, or whoever asked may not know of it."""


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
