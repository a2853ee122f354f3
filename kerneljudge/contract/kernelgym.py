"""What KernelGYM's reward client sends, and what it reads."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from kerneljudge.contract.base import Frozen, Matching
from kerneljudge.contract.batch import Item
from kerneljudge.contract.kernelbench import GAPS, KernelExecResult
from kerneljudge.contract.problem import bare_problem
from kerneljudge.contract.result import Result, Verdict
from kerneljudge.contract.service import State
from kerneljudge.contract.submission import check_entry, decode_source

_ERROR_CODES = {
    Verdict.WRONG_ANSWER: "CORRECTNESS_ERROR",
    Verdict.TIME_LIMIT: "TIMEOUT_ERROR",
    Verdict.MEMORY_LIMIT: "RESOURCE_ERROR",
}
_Code = Annotated[str, Field(max_length=100_000), AfterValidator(decode_source)]


class GymTask(Frozen):
    """Other keys are ignored. The judge chooses its own numbers of trials, and finds the backend by itself."""

    task_id: Annotated[str, Field(max_length=100), Matching(r"^[^\x00-\x1f\x7f]+$", "one line of text")]
    reference_code: _Code
    kernel_code: _Code
    entry_point: Annotated[str, Field(max_length=90), AfterValidator(check_entry)] = "Model"
    timeout: float = Field(default=300, gt=0, description="The answer comes within half of it, done or not")
    reference_backend: Literal["pytorch", "torch_compile"] | None = None

    @property
    def item(self) -> Item:
        reference = self.reference_code
        if self.entry_point != "Model":
            reference += f"\n\nModel = {self.entry_point}\n"
        manifest = bare_problem("inline", reference).manifest.model_copy(update={"torch_compile": True})
        return Item(
            name=self.task_id,
            source=self.kernel_code,
            reference=reference,
            entry=f"{self.entry_point}New",
            manifest=manifest if self.reference_backend == "torch_compile" else None,
        )


class GymResult(Frozen):
    """Times are in milliseconds, or -1."""

    task_id: str
    status: Literal["pending", "processing", "completed", "failed", "cancelled"]
    compiled: bool = False
    correctness: bool = False
    decoy_kernel: bool = Field(default=False, description="The outputs are right, and no custom kernel ran")
    reference_runtime: float = -1
    kernel_runtime: float = -1
    speedup: float = Field(default=0, description="0 for a time that is too short to be believed")
    metadata: dict[str, Any] = {}
    error_message: str | None = None
    error_code: str | None = None

    @classmethod
    def of(cls, task_id: str, state: State, result: Result | None) -> Self:
        if result is None:
            if state is State.CANCELLED:
                return cls(task_id=task_id, status="cancelled", error_message="The task was cancelled.")
            return cls(task_id=task_id, status="pending" if state is State.QUEUED else "processing")
        found = KernelExecResult.of(result, excessive_speedup=None)
        known: dict[str, Any] = {"task_id": task_id, "metadata": found.metadata}
        if result.verdict in GAPS:
            return cls(**known, status="failed", error_message=result.message, error_code="SYSTEM_ERROR")
        known |= {"status": "completed", "compiled": found.compiled, "correctness": found.correctness}
        if not found.correctness:
            code = _ERROR_CODES.get(result.verdict, "RUNTIME_ERROR" if found.compiled else "COMPILATION_ERROR")
            return cls(**known, error_message=result.message, error_code=code)
        custom = result.custom_kernels
        if result.time_us and result.baseline_us:
            baseline_us = (result.metrics and result.metrics.compiled_us) or result.baseline_us
            known |= {"kernel_runtime": result.time_us / 1000, "reference_runtime": baseline_us / 1000}
            known["speedup"] = 0 if result.held else baseline_us / result.time_us
            if custom and custom.share is not None:
                found.metadata["custom_kernel_cuda_time_in_profiling_us"] = custom.share * result.time_us
                found.metadata["total_kernel_run_time_in_profiling_us"] = result.time_us
        return cls(**known, decoy_kernel=custom is not None and custom.ran is False)
