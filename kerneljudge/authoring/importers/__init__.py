"""Problems from other formats: one module for each. They read text, and run none of it outside the sandbox."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from kerneljudge.authoring.importers import flashinfer, gpu_mode, gpucodeforces, kernelbench, mlu_ops
from kerneljudge.authoring.importers.imported import Imported, Skipped
from kerneljudge.authoring.shrinking import shrink_for_cpu, shrink_for_gpu
from kerneljudge.contract import ProblemError

__all__ = ["Imported", "Skipped", "find_imports"]


def find_imports(
    source: Path, *, reference: Path | None = None, gpu_gib: float | None = None
) -> dict[Path, Callable[[], Imported]]:
    """Each problem in `source`, with a function that reads it or raises `ProblemError`.

    `reference` is for an mlu-ops case file. With `gpu_gib`, sizes are shrunk to fit a card with that much memory.
    """
    for listed in (gpu_mode, flashinfer) if reference is None else ():
        if paths := listed.find(source):
            if gpu_gib:
                raise ProblemError(
                    "These problems list their own sizes, which cannot be shrunk. Remove the large cases."
                )
            return {path: partial(listed.read, path) for path in paths}
    if source.suffix.lower() == ".json":
        if reference is None:
            raise ProblemError("An mlu-ops case file holds no code. Give a file that defines Model, with --reference.")
        if gpu_gib:
            raise ProblemError("The sizes of an mlu-ops case file cannot be shrunk. Edit its shapes.")
        return {source: partial(mlu_ops.read, source, reference)}
    if reference:
        raise ProblemError("--reference is for an mlu-ops case file, whose name ends in .json.")
    for importer in (gpucodeforces, kernelbench):
        if paths := importer.find(source):
            return {path: partial(_read_and_fit, importer.read, path, gpu_gib) for path in paths}
    raise ProblemError(
        f"{source} holds no problem that can be imported. Give a KernelBench file, level or checkout, a GPUCodeForces "
        "folder (with *torchcode.py or *_torch.py), a folder with GPU MODE's task.yml, FlashInfer-Bench's definitions/ "
        "or SOL-ExecBench's definition.json, or an mlu-ops case file (.json)."
    )


def _read_and_fit(read: Callable[[Path], Imported], path: Path, gpu_gib: float | None) -> Imported:
    found = read(path)
    problem, for_cpu = shrink_for_cpu(found.package.problem)
    problem, for_gpu = shrink_for_gpu(problem, gpu_gib) if gpu_gib else (problem, [])
    return Imported(found.package.model_copy(update={"problem": problem}), [*found.notes, *for_cpu, *for_gpu])
