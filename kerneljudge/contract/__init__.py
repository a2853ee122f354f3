"""What the engine, the service and the client agree on: problems, submissions and results. Data only, no torch."""

from kerneljudge.contract.base import DeviceKind, Frozen
from kerneljudge.contract.folders import ProblemError, bundled_folder, bundled_problems, load_problem
from kerneljudge.contract.problem import Case, Limits, Manifest, Measure, Precision, Problem
from kerneljudge.contract.result import (
    Build,
    CaseResult,
    Check,
    CustomKernels,
    Environment,
    Phase,
    Result,
    Timing,
    Verdict,
    Withheld,
)
from kerneljudge.contract.submission import MAX_SOURCE_BYTES, Mode, UnusableSubmission, check_entry, decode_source

__all__ = [
    "MAX_SOURCE_BYTES",
    "Build",
    "Case",
    "CaseResult",
    "Check",
    "CustomKernels",
    "DeviceKind",
    "Environment",
    "Frozen",
    "Limits",
    "Manifest",
    "Measure",
    "Mode",
    "Phase",
    "Precision",
    "Problem",
    "ProblemError",
    "Result",
    "Timing",
    "UnusableSubmission",
    "Verdict",
    "Withheld",
    "bundled_folder",
    "bundled_problems",
    "check_entry",
    "decode_source",
    "load_problem",
]
