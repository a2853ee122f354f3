import triton
import triton.language as tl


@triton.jit
def twice(x):
    at = x + tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(at, 2 * tl.load(at))


def ModelNew(x):
    twice[(x.numel() // 1024,)](x)
    return x
