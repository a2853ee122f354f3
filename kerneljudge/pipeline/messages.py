"""What a result tells a contestant beside the findings themselves."""

from kerneljudge.contract import Timing, Verdict

NO_CUSTOM_KERNEL = "No custom kernel ran: forward called no extension and launched no Triton kernel."
NO_COMPILER = (
    "The file builds an extension, and this judge lacks a C++ compiler or ninja. Its operator can install g++, or set "
    "CXX; ninja comes with kerneljudge's `worker` extra."
)
NO_NVCC = (
    "The file builds CUDA code, and this judge lacks nvcc or a CUDA build of PyTorch. Its operator can install "
    "kerneljudge's `worker` extra again, which brings nvcc, or set CUDA_HOME to a toolkit of PyTorch's own release."
)
OLD_NVCC = (
    "The file builds CUDA code, and this judge's nvcc {version} cannot compile for compute capability {major}.{minor}. "
    "Its operator can unset CUDA_HOME, or set it to a toolkit of PyTorch's own release."
)
UNCONFINED = (
    "This host offers no sandbox, so the file ran with your own rights, and its verdict could have been forged."
)
COPIED_WEIGHTS = (
    "Made from the reference's seed, the model had other weights and was wrong. It passed with the reference's weights "
    "copied in, by name and then by shape."
)
CAUGHT_BUILD_FAILURE = "The file caught the build's exception, and had no kernel of its own left to run."
INTERPRETED = (
    "Without a GPU, Triton and Pallas run in their interpreters. The outputs were checked, but not timed or ranked."
)
JUDGED_ALONE = "The host ran out of memory during a first attempt, so the file was judged again, alone."
JUDGED_ON_EMPTY_DEVICE = "A first attempt failed beside other work on the device, so the file was judged again, alone."
UNDER_MPS = (
    "This GPU is shared through MPS, where times can be faked. The outputs were checked, but not timed or ranked."
)


def on_timing(case: str, timing: Timing) -> list[str]:
    warnings = []
    if timing.blocking:
        warnings.append(
            "The submission synchronises, or uses a stream that does not wait for the default one, so it was timed in "
            "blocking mode, where its time on the host counts. Without that, only time on the GPU would."
        )
    if timing.copy_us:
        warnings.append(
            f"In case {case!r}, about {timing.copy_us:,.1f} µs of each call went on copying outputs to the referee. "
            "A new, dense tensor from PyTorch's allocator needs no copy; a buffer that is kept between calls does."
        )
    return warnings


def on_disturbance(cause: str) -> str:
    return f"{cause} The times may be far off, so they are not ranked."


def on_dropping(flags: list[str]) -> str:
    return f"Flags for another GPU, or for an older C++ than PyTorch needs, were left out: {' '.join(flags)[:500]}"


def on_holding(case: str) -> str:
    return (
        f"In {case}, the time is less than the device's memory needs to read the inputs and write the outputs. That "
        "can be honest, so an organizer will review it before it is ranked."
    )


def on_hidden_case(verdict: Verdict) -> str:
    fault = " This is not the submission's fault." if verdict is Verdict.JUDGE_ERROR else ""
    return f"A hidden case ended in {verdict}. Its details are shown to organizers alone.{fault}"
