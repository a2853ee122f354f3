"""From an uploaded file to something that can be called with one call's inputs."""

import ast
import faulthandler
import importlib
import inspect
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import IO, Any, cast

from kerneljudge.build import archive
from kerneljudge.constant_weights import WeightVariation
from kerneljudge.contract import Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.submission import MAIN_FILE, Submission, SubmissionFormat
from kerneljudge.languages import private_tmp
from kerneljudge.languages.host import Host
from kerneljudge.player.failures import FailureFound, explain, print_traceback
from kerneljudge.protocol import Failure, Loading
from kerneljudge.reference import REFERENCE_FILE, construct, run_as_module
from kerneljudge.sandbox import ChannelClosed

DEFAULT_ENTRY = "ModelNew"
_NOT_ENTRIES = ("get_inputs", "get_init_inputs", "main")


@contextmanager
def running_submission(host: Host) -> Iterator[None]:
    """From here on a failure is the submission's, and is reported to the supervisor."""
    for language in host.languages.values():
        language.install()
    sys.argv = [MAIN_FILE]
    faulthandler.enable(all_threads=False)  # a crash in a kernel's host code then logs the line that called it
    host.tell(Loading())
    try:
        yield
    except ChannelClosed:
        raise
    except BaseException as error:
        failure = explain(error, host)
        if not failure.from_build:
            try:
                print_traceback(error, host)
            except Exception as trouble:  # the submission may have closed or replaced stderr
                host.log_fallback("the traceback was not printed", trouble)
        host.tell(failure)


def parse(submission: Submission) -> ast.Module:
    """The statements of all its Python files. Only the main one must be valid, since another may never be imported."""
    body = _parse_main(submission.source).body if submission.format is SubmissionFormat.PYTHON else []
    for path, text in submission.other_files.items():
        if path.endswith(".py"):
            with suppress(SyntaxError, RecursionError, MemoryError):  # importing it reports that
                body += ast.parse(text).body
    return ast.Module(body, type_ignores=[])


def _parse_main(source: str) -> ast.Module:
    try:
        compile(source, MAIN_FILE, "exec", dont_inherit=True)  # some errors are found only after parsing
        return ast.parse(source)
    except SyntaxError as error:
        hint = None
        if re.search(r"^\s*```", source, re.MULTILINE):
            hint = Message("markdown_fence")
        elif 'extern "C"' in source and "load_inline" not in source:
            hint = Message("looks_like_cpp")
        message, line = Message("syntax_error", error=error.msg[:2000]).with_hints(hint), error.lineno or None
    except (RecursionError, MemoryError):
        message, line = Message("nested_too_deeply"), None
    raise FailureFound(Failure(verdict=Verdict.INVALID, message=message, line=line))


def restore(host: Host, prebuilt: Mapping[str, str], packed: IO[bytes] | None) -> None:
    """Gives each language what was built ahead for it."""
    artifacts = {}
    if packed:
        unpacked = Path(tempfile.mkdtemp())
        archive.unpack(packed, unpacked)
        artifacts = {folder.name: folder for folder in unpacked.iterdir()}
    for name, language in host.languages.items():
        language.restore(Path(prebuilt[name]) if name in prebuilt else None, artifacts.get(name))


def load_entry(host: Host, reference: ModuleType) -> Callable[..., Any]:
    """Runs the submission's main file, and returns the class or function that is to be called."""
    for language in host.languages.values():
        if entry := language.load(reference):
            return entry
    if "/tmp" in host.source:
        private_tmp.install()
    _save_other_files(host.submission)
    # The file starts with the reference's names, as under KernelBench. They are this process's own copies.
    names = {name: value for name, value in vars(reference).items() if not name.startswith("__")}
    names.pop(DEFAULT_ENTRY, None)
    return _find_entry(host, run_as_module(MAIN_FILE, host.submission.source, names), names)


def _save_other_files(submission: Submission) -> None:
    """Puts them beside the main file, in the working folder, from where it can import and open them."""
    for name, text in submission.saved_files.items():
        if name not in (MAIN_FILE, REFERENCE_FILE):  # `reference` is always the problem's own
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
    if submission.other_files:
        sys.path.insert(0, str(Path.cwd()))
        importlib.invalidate_caches()


def _find_entry(host: Host, module: ModuleType, inherited: Mapping[str, object]) -> Callable[..., Any]:
    """A problem that names its own default entry takes ModelNew too."""
    chosen, default = host.submission.entry, host.task.manifest.entry or DEFAULT_ENTRY
    for name in [chosen] if chosen else [default, DEFAULT_ENTRY]:
        found: Callable[..., Any] | None = vars(module).get(name)
        if callable(found) and (chosen or found is not inherited.get(name)):
            return found
    if host.task.manifest.adapter and not chosen:
        adapter: Any = inherited[host.task.manifest.adapter]
        return cast(Callable[..., Any], adapter(module))
    name = chosen or default
    tree = ast.parse(host.submission.source)
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    others = [node.name for node in definitions if not _is_kernel(host, node) and node.name not in _NOT_ENTRIES]
    if others:
        options = " or ".join(f"--entry {other[:100]}" for other in others[-3:])
        message = Message("other_entry", entry=name, options=options)
    else:
        message = Message("no_entry", entry=name)
    raise FailureFound(Failure(verdict=Verdict.INVALID, message=message))


def _is_kernel(host: Host, node: ast.FunctionDef | ast.ClassDef) -> bool:
    words = [word for language in host.languages.values() for word in language.entry_decorators]
    decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
    return any(all(word not in decorator for word in words) for decorator in decorators)


def make_model(
    host: Host,
    entry: Callable[..., Any],
    arguments: list[Any],
    inputs: int,
    device: str,
    variation: WeightVariation | None = None,
) -> Any:
    """A class is constructed. A function gets the inputs, then as many of the constructor's arguments as it needs."""
    if inspect.isclass(entry):
        return construct(entry, arguments, host.task, device, variation)
    adapted = next(filter(None, (language.adapt(entry) for language in host.languages.values())), None)
    call = adapted or entry
    written = inspect.unwrap(entry) if adapted else entry
    if not inspect.isfunction(written):
        return call
    required = written.__code__.co_argcount - len(written.__defaults__ or ())
    extra = arguments[: max(required - inputs, 0)]
    return lambda *given: call(*given, *extra)
