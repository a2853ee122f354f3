"""The referee's kernel gives what PyTorch's operators give. It runs as a submission, to keep to the lock on the GPU."""

import pytest

from kerneljudge import judge
from tests.samples import problem, submission

TRIALS = """
import itertools, math
from kerneljudge.devices import cuda_kernels
from kerneljudge.referee import compare

torch.manual_seed(0)
types = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
for dtype, is_wide, shape, layout in itertools.product(types, (0, 1), ((1, 1), (33, 31), (3001, 1777)), range(3)):
    want = torch.randn(shape, device="cuda", dtype=torch.float64).to(torch.float64 if is_wide else dtype)
    got = (want + torch.randn_like(want) / 10).to(dtype)
    got = got.t().contiguous().t() if layout else got
    want = want.t().contiguous().t() if layout == 2 else want
    assert cuda_kernels.can_measure(got, want)
    assert math.isclose(compare.rms(want), compare.rms(want.cpu()), rel_tol=1e-5)
    for usual in (0.1, 5):
        quick, exact = compare.quick_distance(got, want, usual), compare.distance(got.cpu(), want.cpu().double(), usual)
        assert math.isclose(quick.diff2, exact.diff2, rel_tol=1e-4), (dtype, shape, quick, exact)
        assert math.isclose(quick.worst, exact.worst, rel_tol=1e-4), (dtype, shape, quick, exact)
    for odd in (math.nan, math.inf):
        got[-1, -1] = odd
        assert compare.quick_distance(got, want, 1).mismatches == 1
print("all agree")
"""


@pytest.mark.gpu
def test_the_one_pass_measures_are_those_of_the_formulas():
    result = judge(problem(), submission(header=TRIALS), device="cuda", mode="test")
    assert (result.verdict, result.log) == ("accepted", "all agree")
