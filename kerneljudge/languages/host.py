"""What a language knows of the judgement, and may ask of the supervisor."""

import shutil
import tempfile
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from pydantic import BaseModel

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract.submission import Submission
from kerneljudge.devices.layout import Layout
from kerneljudge.languages import LANGUAGES
from kerneljudge.languages.interface import Language
from kerneljudge.protocol import MAX_FALLBACK_LENGTH, BuildExtension, Built, Compiling, Fallback, Task
from kerneljudge.sandbox import Channel


class BuildFailed(RuntimeError):
    """A `RuntimeError`, as PyTorch's own is, for the files that catch it."""


class Host:
    def __init__(self, supervisor: Channel, task: Task, submission: Submission, layout: Layout | None) -> None:
        """`layout` is None while precompiling, when there is no device and so no arena."""
        self.task = task
        self.submission = submission
        self.source = submission.text  # all its files. A failure's line is one of these
        self.layout = layout
        self.is_precompiling = layout is None
        self.foreign_bytes: int | None = 0  # what a call allocates outside PyTorch, or None if that is unknown
        self.may_replay = False  # a CUDA graph or torch.compile is in use, and they launch past every language's hooks
        self._folder = f"{Path.cwd()}/"  # where the files are saved
        self._supervisor = supervisor
        self._lock = threading.RLock()  # a submission may compile on several threads
        self._compilers = 0
        self.languages: dict[str, Language] = {row.name: row.load()(self) for row in LANGUAGES}

    def line_of(self, filename: str | None, line: int | None) -> int | None:
        """The line of `source` for a frame's file and line. None if the file is not the submission's."""
        path = (filename or "").removeprefix(self._folder)
        return self.submission.line_in_text(path, line) if line and path in self.submission.files else None

    def tell(self, message: BaseModel, fds: Sequence[int] = ()) -> None:
        with self._lock:
            self._supervisor.send(message, fds)

    def log_fallback(self, what: str, error: BaseException | None = None) -> None:
        """Writes a line in the supervisor's log. This process's own output belongs to the contestant."""
        cause = f": {traceback.format_exception_only(error)[-1].strip()}" if error else ""
        self.tell(Fallback(reason=ascii(what + cause)[1:-1][:MAX_FALLBACK_LENGTH]))

    def build(self, request: BuildRequest) -> Path | None:
        """Has a builder compile a library. While precompiling, the build is only started and this returns None."""
        with self._lock, nullcontext() if self.is_precompiling else self.compiling():
            self._supervisor.send(BuildExtension(request=request))
            if error := self._supervisor.receive(Built).error:
                raise BuildFailed(f"Error building extension '{request.name}': {error}")
            return None if self.is_precompiling else self._take_library(request.name)

    def _take_library(self, name: str) -> Path:
        """Saves the library that came with the supervisor's last message, in a folder of its own."""
        path = Path(tempfile.mkdtemp(), f"{name}.so")
        with open(self._supervisor.take_fd(), "rb") as library, path.open("wb") as copy:
            library.seek(0)
            shutil.copyfileobj(library, copy)
        return path

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Tells the supervisor that the time within is spent compiling."""
        self.start_compiling()
        try:
            yield
        finally:
            self.end_compiling()

    def start_compiling(self) -> None:
        """Compilers may overlap, as when torch.compile calls Triton's. The supervisor hears of the outermost."""
        with self._lock:
            self._compilers += 1
            if self._compilers == 1:
                self.tell(Compiling(active=True))

    def end_compiling(self) -> None:
        with self._lock:
            self._compilers -= 1
            if self._compilers == 0:
                self.tell(Compiling(active=False))
