import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.contract import Precision
from kerneljudge.devices.layout import is_dense
from kerneljudge.referee import compare
from kerneljudge.referee.tolerance import Tolerance

INF, NAN = math.inf, math.nan
seeded = settings(max_examples=60, derandomize=True, deadline=None)


@seeded
@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1e-30, 1.0, 1e30]), st.sampled_from([7, 1 << 20]))
def test_the_measures_are_their_formulas_at_any_scale_and_chunk_size(seed, count, scale, chunk):
    generator = torch.Generator().manual_seed(seed)
    want = torch.randn(count, generator=generator) * scale
    got = want + torch.randn(count, generator=generator) * scale / 100
    error, exact = (got.double() - want.double()).abs(), want.double()
    relative = error / (exact.abs() + exact.square().mean().sqrt())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compare, "_CHUNK", chunk)
        found = compare.distance(got, want)
    assert found.diff2 == pytest.approx(float(error.norm() / exact.norm()), rel=1e-4)
    assert found.worst == pytest.approx(float(relative.max()), rel=1e-4)
    assert (found.worst_index, found.mismatches) == (int(relative.argmax()), 0)


@pytest.mark.parametrize(
    ("got", "want", "mismatches"),
    [([1, NAN, -INF], [1, NAN, -INF], 0), ([1, NAN], [1, 2], 1), ([1, 2], [1, NAN], 1), ([1, INF], [1, -INF], 1)],
)
def test_nan_and_infinities_must_match_by_position(got, want, mismatches):
    found = compare.distance(torch.tensor(got, dtype=torch.float32), torch.tensor(want, dtype=torch.float64))
    assert (found.mismatches, found.mismatch_index, found.diff2) == (mismatches, mismatches, 0)


def test_the_rest_is_still_compared_beside_a_nan():
    assert compare.distance(torch.tensor([NAN, 3.0]), torch.tensor([NAN, 2.0])).diff2 == pytest.approx(0.5)


def test_a_value_too_large_for_the_outputs_type_may_overflow():
    want = torch.tensor([1e6, 1.0], dtype=torch.float64)
    assert compare.distance(want.half(), want).mismatches == 0


@pytest.mark.parametrize("scale", [0.0, 1e-20])
def test_a_tiny_output_is_no_excuse(scale):
    want = torch.full((8,), scale, dtype=torch.float64)
    assert compare.distance(torch.full((8,), 1e-12), want).diff2 > 1e6
    assert compare.distance(want.float(), want).diff2 < 1e-7


def test_a_scalar_near_zero_by_chance_is_judged_on_its_usual_size():
    pairs = [(torch.tensor(value), torch.tensor(value, dtype=torch.float64)) for value in (1.0, -1.0)]
    tolerance = Tolerance.derive("output", Precision.FP32, pairs)
    want = torch.tensor(1e-6, dtype=torch.float64)
    assert tolerance.judge(torch.tensor(1.1e-6), want, against_oracle=True)[1] is None
    assert "[]: got 0.01" in tolerance.judge(torch.tensor(0.01), want, against_oracle=True)[1]


def test_a_limit_is_ten_times_the_references_error_or_the_floor():
    assert Tolerance("output", Precision.FP32, 1, 1e-7, 1e-3).limits(against_oracle=True) == (3e-5, 1e-2)
    assert Tolerance("output", Precision.BF16, 1, 0, 0).limits(against_oracle=True) == (1e-2, 6e-2)
    assert Tolerance("output", Precision.FP32, 1, 1e-3, 1e-3).limits(against_oracle=False) == (0.011, 0.011)


@seeded
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 9)), max_size=3))
def test_strides_are_dense_when_they_touch_each_place_once(dimensions):
    shape, strides = tuple(size for size, _ in dimensions), tuple(stride for _, stride in dimensions)
    places = torch.arange(100).as_strided(shape, strides).flatten().tolist()
    assert is_dense(shape, strides) == (sorted(places) == list(range(len(places))))
