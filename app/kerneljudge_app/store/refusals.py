"""Why the store will not do something. Each message is a sentence for whoever asked."""


class Refusal(Exception):
    pass


class Invalid(Refusal, ValueError):
    pass


class Conflict(Refusal):
    """It cannot be done as things stand."""


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    """It does not exist, or whoever asked may not know of it."""


class Unauthenticated(Refusal):
    def __init__(self, reason: str = "This needs a token, in the header `Authorization: Bearer <token>`.") -> None:
        super().__init__(reason)


class Unavailable(Refusal):
    """The service cannot do its work at present."""


class TooLarge(Refusal):
    pass


class TooMany(Refusal):
    def __init__(self, reason: str, retry_s: float) -> None:
        super().__init__(reason)
        self.retry_s = retry_s
