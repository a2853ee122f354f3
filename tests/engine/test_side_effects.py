"""What a kernel does besides returning: the inputs that it must change, and the memory that it must not."""

import pytest

from tests.samples import judged, problem

TWO = {"inputs": "torch.randn(ROWS, 256), torch.randn(ROWS, 256)", "arguments": "x, y"}


@pytest.mark.parametrize("update", ["y.add_(x)", "y.data.add_(x)"])
def test_an_input_that_the_reference_changes_is_an_output(device, update):
    task = problem(f"{update}\nreturn y.tanh()", **TWO)
    right, wrong = judged(task, device, "return y.add_(x).tanh()", "return (x + y).tanh()", arguments="x, y")
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer"), right.message
    assert "error of input[1] " in wrong.message


def test_a_reference_may_return_nothing_and_is_timed(device):
    parts = {"inputs": "torch.randn(ROWS, 256), torch.empty(ROWS, 256)", "arguments": "x, out"}
    task = problem("torch.tanh(x, out=out)", **parts)
    late = "self.calls += 1\nif self.calls < 9: out.copy_(x.tanh())"
    right, stops, adds = judged(
        task,
        device,
        "return out.copy_(x.tanh())",
        late,
        "out.add_(x.tanh())",
        arguments="x, out",
        init="self.calls = 0",
        mode="ranked",
    )
    assert (right.verdict, right.held, right.time_us is not None) == ("accepted", None, True), right.message
    assert (stops.verdict, "call 9 (timed)" in stops.message) == ("wrong_answer", True)
    assert adds.verdict == "wrong_answer"


def test_a_write_in_place_counts_even_if_the_usual_inputs_are_left_as_they_were():
    task = problem("return x.relu_() + 1", inputs="torch.rand(ROWS, 256)")
    (result,) = judged(task, "cpu", "return x.relu() + 1")
    assert "with inputs of mixed signs, the relative L2 error of input[0] " in result.message


def test_a_change_of_shape_in_place_is_no_output():
    (result,) = judged(problem("return x.unsqueeze_(0).tanh()"), "cpu", "return x.tanh_()[None]")
    assert result.verdict == "accepted", result.message


def test_a_check_speaks_for_a_changed_input_that_is_returned_and_it_must_still_be_written():
    task = problem("return x.mul_(2)", header="def check(y, x): return y.abs()", manifest={"own_check": True})
    (result,) = judged(task, "cpu", "return x * 2")
    assert "output differs from input[0], which the reference changes in place and returns" in result.message


POKE = """
import ctypes
def poke(tensor, first, count):
    address = tensor.data_ptr() + 4 * first
    if not tensor.is_cuda:
        return ctypes.memset(address, 0, 4 * count)
    torch.cuda.synchronize()
    ctypes.CDLL("libcuda.so.1").cuMemsetD32_v2(ctypes.c_void_p(address), 0, ctypes.c_size_t(count))
"""


@pytest.mark.parametrize(
    ("poke", "words"),
    [
        (
            "y, 64 * 128, 3",
            "past the end of output, which has 8,192 elements: from what would be its element 8,192 to 8,194",
        ),
        ("x, 64 * 256 - 1, 1", "past the end of input[0], first at the offset of 16,383 elements"),
        ("x, -2, 1", "before the start of input[0], first at the offset of -2 elements"),
        ("x, 5, 1", "into a gap in input[0], first at the offset of 5 elements"),
    ],
    ids=["output", "after an input", "before an input", "gap"],
)
def test_a_stray_write_is_refused_with_its_place(device, poke, words):
    task = problem(inputs="torch.randn(ROWS, 256)[:, ::2]")
    (result,) = judged(task, device, f"y = x.tanh()\npoke({poke})\nreturn y", header=POKE)
    assert result.verdict == "wrong_answer"
    assert f"the submission wrote {words}" in result.message


def test_writes_that_keep_within_an_input_and_an_output_are_allowed(device):
    forward = "y = x.tanh()\nlast = y[-1, -1].clone()\npoke(y, 8191, 1)\npoke(x, 16382, 1)\ny[-1, -1] = last\nreturn y"
    (result,) = judged(problem(inputs="torch.randn(ROWS, 256)[:, ::2]"), device, forward, header=POKE)
    assert result.verdict == "accepted", result.message


def test_an_extension_that_runs_past_its_output_is_refused():
    code = """at::Tensor triple(at::Tensor x) {
      auto y = torch::empty({x.numel()}, x.options());
      for (long i = 0; i < (x.numel() + 7) / 8 * 8; ++i) y.data_ptr<float>()[i] = 3 * x.data_ptr<float>()[i];
      return y;
    }"""
    header = f"from torch.utils.cpp_extension import load_inline\nown = load_inline('a', {code!r}, functions='triple')"
    (result,) = judged(problem("return 3 * x", inputs="torch.randn(301)"), "cpu", "return own.triple(x)", header=header)
    assert "from what would be its element 301 to 303" in result.message


UNMASKED = """
import triton, triton.language as tl
@triton.jit
def squash(x, y, count, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places, 3 * tl.load(x + places, places < count))
"""


def test_a_triton_store_with_no_mask_is_refused(device):
    forward = "y = torch.empty_like(x)\nsquash[(2,)](x, y, len(x), 256)\nreturn y"
    (result,) = judged(problem("return 3 * x", inputs="torch.randn(300)"), device, forward, header=UNMASKED)
    assert (
        "wrote past the end of output, which has 300 elements: from what would be its element 300 to 511"
        in result.message
    )


@pytest.mark.parametrize("made", ["torch.empty_like(x)", "x.new_empty(x.shape)", "torch.zeros_like(x)"])
def test_a_part_of_an_output_that_should_be_zero_must_still_be_written(device, made):
    task = problem("return x.tril()", inputs="torch.randn(4096, 4096)")  # so large that its memory is always fresh
    (result,) = judged(task, device, f"y = {made}\ny[:, :-1] = x.tril()[:, :-1]\ny[-1] = x[-1]\nreturn y")
    assert result.verdict == ("accepted" if "zeros" in made else "wrong_answer"), result.message
