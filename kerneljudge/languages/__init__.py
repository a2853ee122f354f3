"""What a submission may be written in, beyond plain PyTorch. These run in the player's process.

A language is one module and one row of `LANGUAGES`. Its `install` hooks the language's compiler before the submission
is loaded, and its `explain` turns that compiler's exceptions into a failure.
"""

from typing import Protocol

from kerneljudge.languages import load_inline, triton
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Failure


class Language(Protocol):
    def install(self, host: Host) -> None: ...

    def explain(self, error: BaseException, source: str) -> Failure | None: ...


LANGUAGES: tuple[Language, ...] = (load_inline, triton)
