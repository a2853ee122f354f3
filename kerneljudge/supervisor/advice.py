"""Warnings: what a contestant should know that does not change the verdict."""

from kerneljudge.contract import Timing

NO_CUSTOM_KERNEL = "No custom kernel ran: the file loaded no extension and launched no Triton kernel."
CAUGHT_BUILD_FAILURE = "The file caught the build's exception, and had no kernel of its own left to run."
INTERPRETED = "Without a GPU, Triton runs in its interpreter. The outputs were checked, but not timed or ranked."
JUDGED_ALONE = "The host ran out of memory during a first attempt, so the file was judged again, alone."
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
