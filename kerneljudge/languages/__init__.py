"""What a submission may be written in, beyond plain PyTorch. These run in the player's process.

A language is one module, one row of `LANGUAGES` and a submission in self_tests/, which `kerneljudge doctor` judges.
Its `install` hooks the language's compiler before the submission is loaded, and its `explain` turns that compiler's
exceptions into a failure. Within `observe`, `mark` is called before and after each launch of the submission's own code.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from kerneljudge.languages import jax, load_inline, triton
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Failure


class Language(Protocol):
    def install(self, host: Host) -> None: ...

    def observe(self, host: Host, mark: Callable[[], None]) -> AbstractContextManager[None]: ...

    def explain(self, error: BaseException, source: str) -> Failure | None: ...


LANGUAGES: tuple[Language, ...] = (load_inline, triton, jax)
