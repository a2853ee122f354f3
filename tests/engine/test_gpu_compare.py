"""The referee's quicker ways give what PyTorch's usual ones do. They run as a submission, to keep to the GPU's lock."""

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

TRANSPOSED = """
import copy
from torch import nn
from kerneljudge.referee import oracle

def uses_cudnn(layer, *shape):
    x, seen = torch.randn(shape, device="cuda", dtype=torch.float64), []
    widened = oracle.widen(copy.deepcopy(layer.cuda()))
    widened.register_forward_pre_hook(lambda *_: seen.append(torch.backends.cudnn.enabled))
    torch.testing.assert_close(widened(x), layer.double()(x), rtol=1e-12, atol=1e-12)
    try:
        widened(x.float())
    except RuntimeError:
        assert torch.backends.cudnn.enabled
    else:
        raise AssertionError("the call that was meant to fail did not")
    return seen[0]

assert not uses_cudnn(nn.ConvTranspose1d(3, 4, 5, stride=3, output_padding=2, bias=False), 3, 17)
assert not uses_cudnn(nn.ConvTranspose2d(3, 4, (2, 3), padding=1, dilation=2, output_padding=1), 2, 3, 9, 8)
assert not uses_cudnn(nn.ConvTranspose3d(3, 4, 3, stride=(1, 2, 3)), 2, 3, 5, 6, 7)
assert uses_cudnn(nn.ConvTranspose2d(4, 4, 3, groups=2), 2, 4, 9, 8)
oracle._MOST_COLUMN_BYTES = 9 * 8 * 4 * 3 * 3 * 8
assert not uses_cudnn(nn.ConvTranspose2d(3, 4, 3), 2, 3, 9, 8)
assert uses_cudnn(nn.ConvTranspose2d(3, 4, 3), 2, 3, 9, 9)
print("all agree")
"""


@pytest.mark.gpu
def test_the_oracle_convolves_without_cudnn_where_there_is_room_and_gives_the_same():
    result = judge(problem(), submission(header=TRANSPOSED), device="cuda", mode="test")
    assert (result.verdict, result.log) == ("accepted", "all agree")


@pytest.mark.gpu
def test_the_one_pass_measures_are_those_of_the_formulas():
    result = judge(problem(limits={"run_s": 300}), submission(header=TRIALS), device="cuda", mode="test")
    assert (result.verdict, result.log) == ("accepted", "all agree")
