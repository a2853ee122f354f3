"""A language's life, in the order that it is lived. Each step but `detect` has a default that does nothing."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from kerneljudge.protocol import Failure

if TYPE_CHECKING:
    from kerneljudge.languages.host import Host


class Language(ABC):
    """Each process that runs a submission makes one of every language, since a file may mix them."""

    # Submissions by name, which `kerneljudge doctor` judges. Each doubles a vector of 4,096 floats.
    self_tests: ClassVar[Mapping[str, str]] = {}
    # Whether a CPU's judge runs those too. It need not, where a language gets no time there and is slow to load.
    is_tested_on_cpu: ClassVar[bool] = True
    # Whether its code runs on a CPU in an interpreter, for which tensors must claim to be on a GPU.
    is_interpreted_on_cpu: ClassVar[bool] = False
    # Whether it compiles the same code whatever a float's value is, so that precompiling may make one up.
    ignores_float_values: ClassVar[bool] = False
    # Words in a decorator that leave a function fit to be the entry. Any other decorator marks a kernel.
    entry_decorators: ClassVar[tuple[str, ...]] = ()

    def __init__(self, host: "Host") -> None:
        self.host = host

    @staticmethod
    def prebuild(folder: Path) -> None:
        """Fills the folder with what all submissions share. It is run once for a toolchain, with no device."""
        return

    def install(self) -> None:
        """Hooks the compiler, before the file is read. All compiling must happen within `host.compiling()`."""
        return

    @abstractmethod
    def detect(self, tree: ast.Module) -> bool:
        """Whether the file seems to use the language. This steers the work, and never decides a verdict."""

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None] | None:
        """The context in which the file is run with no device, or None if nothing can be compiled that way.

        `capability` is that of the GPU to compile for, and None on a CPU.
        """
        return None

    def artifact(self) -> Path | None:
        """The folder that precompiling filled. It goes to this submission's players alone."""
        return None

    def restore(self, prebuilt: Path | None, artifact: Path | None) -> None:
        """Puts what was built ahead where the compiler will find it, in a player. `prebuilt` is read-only."""
        return

    def load(self, reference: ModuleType) -> Callable[..., Any] | None:
        """The entry of a submission whose main file is in this language and not in Python. None for any other."""
        return None

    def adapt(self, entry: Callable[..., Any]) -> Callable[..., Any] | None:
        """Wraps an entry function that does not take and return PyTorch's tensors. None if it is not this one's."""
        return None

    def allows_watching_operators(self) -> bool:
        """Whether a call may be run under a dispatch mode without changing how later calls run."""
        return True

    def observe(self, mark: Callable[[], None]) -> AbstractContextManager[None]:
        """Within this, `mark` is called before and after each launch of the submission's own kernels."""
        return nullcontext()

    def may_launch_unobserved(self) -> bool:
        """Whether it has loaded kernels of its own in a way that `observe` misses. This goes by what has happened.

        It decides a verdict, so it must not read the source.
        """
        return False

    def explain(self, error: BaseException) -> Failure | None:
        """Words an exception of the language's compiler. None for any other exception."""
        return None

    def faulty_line(self, error: BaseException) -> int | None:
        """The line of `host.source` that an exception is about, where Python's traceback does not reach it."""
        return None


def imports(tree: ast.Module, package: str) -> bool:
    names = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return any(name.partition(".")[0] == package for name in names)
