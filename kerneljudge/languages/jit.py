"""What the languages share whose compilers run in the submission's own process, and compile for a GPU alone.

With no GPU they compile all the same. A launch is then skipped while precompiling, and refused on a CPU.
"""

import ast
import re
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

from kerneljudge.build.diagnostics import SourceMap, error_report, first_error
from kerneljudge.compat.compilers import Hooks, through, when_imported, wrap
from kerneljudge.compat.imports import during_import
from kerneljudge.contract import DeviceKind, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.languages.host import Host
from kerneljudge.languages.interface import Language, imports
from kerneljudge.protocol import Failure

_WITHOUT_A_GPU = (9, 0)  # what a CPU's judge compiles for
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class LaunchRefused(RuntimeError):
    """Its argument is the language's title."""


class JitLanguage(Language):
    is_tested_on_cpu = False

    title: ClassVar[str]
    package: ClassVar[str]
    extra: ClassVar[str | None] = None  # of kerneljudge, if the package does not come with PyTorch
    hooks: ClassVar[Hooks] = Hooks()
    cache: ClassVar[str | None] = None  # its folder under the home folder, if precompiling can fill it

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.is_on_cpu = host.task.device is DeviceKind.CPU and not host.is_precompiling
        self.lacks_device = self.is_on_cpu or host.is_precompiling
        self.capability = _WITHOUT_A_GPU  # to compile for, where it lacks the device
        self.has_unwatched_kernels = False
        self._has_compiled = False
        self._compilers_error: BaseException | None = None
        self._launchers: list[tuple[Any, str]] = []

    def install(self) -> None:
        during_import(self.package, self.host.compiling)  # loading a compiler takes seconds
        for part in self.hooks.compiling:
            wrap(part, self._compile)
        for part in self.hooks.launching:
            if self.lacks_device:
                wrap(part, self.launch_without_device)
            else:
                when_imported(part, lambda holder, name: self._launchers.append((holder, name)))

    def _compile(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self._has_compiled = True
        try:
            with self.host.compiling():
                return stock(*args, **kwargs)
        except (MemoryError, OSError):
            raise
        except Exception as error:
            self._compilers_error = error
            raise

    def launch_without_device(self, _: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self.is_on_cpu:
            raise LaunchRefused(self.title)
        return self.made_up_outputs(args[0])

    def made_up_outputs(self, kernel: Any) -> Any:
        """What a launch returns while precompiling."""
        return None

    def detect(self, tree: ast.Module) -> bool:
        return imports(tree, self.package)

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None] | None:
        return self._compiling_for(capability) if capability and self.cache else None

    @contextmanager
    def _compiling_for(self, capability: tuple[int, int]) -> Iterator[None]:
        self.capability = capability
        yield

    def artifact(self) -> Path | None:
        return folder if self.cache and (folder := Path.home() / self.cache).is_dir() else None

    def restore(self, prebuilt: Path | None, artifact: Path | None) -> None:
        if self.cache and artifact:
            shutil.copytree(artifact, Path.home() / self.cache, copy_function=shutil.move, dirs_exist_ok=True)

    @contextmanager
    def observe(self, mark: Callable[[], None]) -> Iterator[None]:
        """The launchers are patched for this call alone, so that the timed calls pay nothing for it."""
        is_inside = False

        def marked(stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            nonlocal is_inside
            if is_inside:  # one launcher has called another
                return stock(*args, **kwargs)
            is_inside = True
            mark()
            try:
                return stock(*args, **kwargs)
            finally:
                mark()
                is_inside = False

        with ExitStack() as patches:
            for holder, name in self._launchers:
                patches.enter_context(mock.patch.object(holder, name, through(marked, getattr(holder, name))))
            yield

    def may_launch_unobserved(self) -> bool:
        return self.has_unwatched_kernels or (self._has_compiled and self.host.may_replay)

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, ModuleNotFoundError) and error.name == self.package and self.extra:
            message = Message("no_language", language=self.title, extra=self.extra)
            return Failure(verdict=Verdict.UNSUPPORTED, message=message)
        if isinstance(error, LaunchRefused) and error.args == (self.title,):
            return self._needs_gpu()
        if error is self._compilers_error or self.is_compile_error(error):
            reason, line = self.describe(error)
            message = Message("kernel_error", language=self.title, error=_COLOUR.sub("", reason).strip()[:2000])
            return Failure(verdict=Verdict.COMPILE_ERROR, message=message, line=line)
        return self._needs_gpu() if self.is_on_cpu and self.is_lack_of_gpu(error) else None

    def _needs_gpu(self) -> Failure:
        return Failure(verdict=Verdict.UNSUPPORTED, message=Message("language_needs_gpu", language=self.title))

    def is_compile_error(self, error: BaseException) -> bool:
        """For those that are raised outside the functions in `hooks.compiling`."""
        return False

    def is_lack_of_gpu(self, error: BaseException) -> bool:
        """Asked on a CPU, where a package has many ways to fail before it comes to a launch."""
        return passes_through(error, self.package)

    def describe(self, error: BaseException) -> tuple[str, int | None]:
        """A compile error's reason, and its line where Python's traceback does not reach that."""
        return f"{type(error).__name__}: {error}", None

    def describe_cuda(self, log: str, filename: str, code: str) -> tuple[str, int | None]:
        """The same for the log of CUDA code that the file holds as a string."""
        log = re.sub(rf"(?m)^.*?{re.escape(filename)}(?=\(\d)", "kernel.cu", log)
        if not error_report(log):
            return log, None
        return first_error(log, {"kernel.cu": code}, SourceMap(self.host.source))


def passes_through(error: BaseException, package: str) -> bool:
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(f"{module}.".startswith(f"{package}.") for module in modules)
