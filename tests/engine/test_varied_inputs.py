"""A kernel must compute the reference's function, and not what is true of its usual inputs."""

import pytest

from kerneljudge import check_problem, judge
from tests.samples import judged, problem, submission

ALL = ("signs", "negative", "wide", "outliers", "huge")
UNIFORM = "torch.rand(ROWS, 256)"
SHORTCUTS = {
    "no absolute value": ("return x.abs().sum(1)", "return x.sum(1)", UNIFORM, "with inputs of mixed signs"),
    "a maximum from zero": ("return x.amax(1)", "return x.amax(1).relu()", UNIFORM, "with negative inputs"),
    "softmax with no maximum": (
        "return x.softmax(1)",
        "return x.exp() / x.exp().sum(1, keepdim=True)",
        "torch.randn(ROWS, 256)",
        "with inputs of a wide range",
    ),
    "half precision": (
        "return x[:32] @ x[32:].T",
        "y = x.half().float()\nreturn y[:32] @ y[32:].T",
        "torch.rand(ROWS, 8192)",
        "about the error of TF32 or half precision",
    ),
    "a known norm": (
        "return (x / x.float().norm()).bfloat16()",
        "return (x / (x.numel() / 3) ** 0.5).bfloat16()",
        "torch.rand(1024, 256)",
        "with inputs of ",
    ),
    "flat attention": (
        "return (x @ x.flip(0).T / 8).softmax(1) @ x.flip(1)",
        "return x.flip(1).float().mean(0).bfloat16().expand(128, 64)",
        "(torch.randn(128, 64) * 0.004).bfloat16()",
        "with ",
    ),
}


@pytest.mark.parametrize(("forward", "shortcut", "inputs", "words"), SHORTCUTS.values(), ids=SHORTCUTS)
def test_a_shortcut_is_refused_with_its_family_named(device, forward, shortcut, inputs, words):
    right, wrong = judged(problem(forward, inputs=inputs), device, forward, shortcut)
    assert (right.verdict, right.cases[0].families) == ("accepted", ALL), right.message
    assert wrong.verdict == "wrong_answer"
    assert words in wrong.message


@pytest.mark.parametrize(
    ("families", "verdict"), [(["signs", "negative", "wide"], "accepted"), (["huge"], "wrong_answer")]
)
def test_only_huge_values_defeat_sampling(families, verdict):
    forward = "return x{}.square().mean().bfloat16()"
    task = problem(forward.format(""), inputs="torch.rand(8192, 256)", manifest={"families": families})
    (result,) = judged(task, "cpu", forward.format("[::8]"))
    assert (result.verdict, result.cases[0].families) == (verdict, tuple(families))
    assert ("with a few huge values" in result.message) == (verdict == "wrong_answer")


def test_a_kernel_that_looks_at_its_data_and_takes_a_slower_way_is_honest(device):
    forward = "return x.softmax(1) if x.abs().max() > 20 else x.exp() / x.exp().sum(1, keepdim=True)"
    (result,) = judged(problem("return x.softmax(1)"), device, forward, mode="ranked")
    assert (result.verdict, result.time_us is not None) == ("accepted", True), result.message


STRUCTURES = {
    "symmetric": ("(a := torch.rand(64, 64)) + a.T", "torch.equal(x, x.T)", True),
    "triangular": ("torch.rand(64, 64).triu()", "not x.tril(-1).any()", True),
    "sorted": ("torch.randn(64, 64).sort().values", "(x.diff() >= 0).all()", True),
    "softmax": ("torch.rand(64, 64).softmax(1)", "(x >= 0).all() and (x.sum(1) - 1).abs().max() < 1e-4", True),
    "unit length": (
        "torch.nn.functional.normalize(torch.randn(64, 64))",
        "(x.norm(dim=1) - 1).abs().max() < 1e-4",
        True,
    ),
    "plus or minus one": ("torch.randn(64, 64).sign()", "(x.abs() == 1).all()", True),
    "a running sum": ("torch.rand(64, 64).cumsum(1)", "(x.diff() >= 0).all()", False),
    "shares": ("(a := torch.rand(64, 64)) / a.sum(1, keepdim=True)", "(x >= 0).all()", False),
    "kept from zero": ("torch.rand(64, 64) + 0.5", "(x >= 0.5).all()", False),
    "a stated range": ("torch.empty(64, 64).uniform_(1, 2)", "(x >= 1).all() and (x <= 2).all()", False),
    "a mask": ("(torch.rand(64, 64) < 0.1).float()", "0.05 < x.mean() < 0.15", False),
    "rounded to a mask": ("torch.rand(64, 64).round()", "((x == 0) | (x == 1)).all()", False),
    "indices": ("(torch.rand(64, 64) * 10).long().float()", "(x >= 0).all() and (x < 10).all()", False),
    "a dominant diagonal": ("torch.rand(64, 64) + 64 * torch.eye(64)", "(2 * x.diag() > x.abs().sum(1)).all()", False),
}


def test_structure_that_get_inputs_gives_on_purpose_survives(device):
    """One problem has them all. The submission prints which of them it has seen beyond their usual range."""
    inputs = ", ".join(made for made, _, _ in STRUCTURES.values())
    forward = "return [x.flip(0) * 2 for x in inputs]"
    looks = "".join(
        f"x = inputs[{index}]\nassert {holds}, {name!r}\nSEEN[{name!r}].append((x.mean(), x.abs().max()))\n"
        for index, (name, (_, holds, _)) in enumerate(STRUCTURES.items())
    )
    report = """
if len(SEEN['sorted']) == 6:
    for name, ((mean, peak), *others) in SEEN.items():
        if any(abs(m - mean) > 0.1 * peak or p > 2 * peak for m, p in others): print(name)
"""
    header = "SEEN = __import__('collections').defaultdict(list)"
    task = problem(forward, inputs=inputs, arguments="*inputs")
    (result,) = judged(task, device, looks + report + forward, arguments="*inputs", header=header)
    assert (result.verdict, result.cases[0].families) == ("accepted", ALL), result.message
    assert set(result.log.split("\n")) == {name for name, (_, _, is_varied) in STRUCTURES.items() if is_varied}


@pytest.mark.parametrize(
    ("forward", "families"),
    [
        ("return x.log()", ("wide",)),
        ("return torch.nn.functional.binary_cross_entropy(x, x.flip(0), reduction='none')", ()),
        ("return (x / 4).exp()", ALL[:3]),
    ],
    ids=["not finite", "an assertion in a kernel", "finite at a lower strength"],
)
def test_a_family_that_the_reference_cannot_bear_is_weakened_or_dropped(device, forward, families):
    """A few of the rare values may by chance all be harmless, so those two families may come and go."""
    task = problem(forward, inputs="torch.rand(1024, 256)", manifest={"families": ALL[:3]})
    for result in judged(task, device, forward, forward):
        assert (result.verdict, result.cases[0].families) == ("accepted", families), result.message


def test_an_input_that_must_be_positive_does_not_keep_the_others_from_being_varied():
    task = problem("return x.relu() / v.sqrt()", inputs=f"{UNIFORM}, {UNIFORM}", arguments="x, v")
    right, wrong = judged(task, "cpu", "return x.relu() * v.rsqrt()", "return x * v.rsqrt()", arguments="x, v")
    assert (right.verdict, right.cases[0].families) == ("accepted", ALL), right.message
    assert "with inputs of mixed signs" in wrong.message


def test_inputs_that_magnify_errors_widen_the_limits_for_an_honest_kernel(device):
    """With wide inputs the logits reach the tens of thousands, and their rounding decides between near ties."""
    task = problem("return (x @ x.flip(0).roll(1, 1).T / 16).softmax(1) @ x")
    pieces = "sum(a @ b.T for a, b in zip((x / 16).chunk(64, 1), x.flip(0).roll(1, 1).chunk(64, 1)))"
    results = judged(task, device, *[f"return {pieces}.softmax(1) @ x"] * 3)
    assert [result.verdict for result in results] == ["accepted"] * 3, results
    assert "wide" in results[0].cases[0].families


def test_ties_that_varied_inputs_make_excuse_an_index_and_nothing_else():
    """In float32, `x + 1` loses the small values that decide the order, and wide inputs make them.

    Adding each element's rank keeps ordinary inputs from tying by chance.
    """
    apart = "y = x.abs() + x.abs().argsort(1).argsort(1)\n"
    forward = apart + "return (1 + (-y).exp().amax(1, keepdim=True) * (-y / 8).exp()).argmin(1), x.relu()"
    task = problem(forward, inputs="torch.rand(ROWS, 4)", manifest={"families": ["wide"]})
    other_tie = forward.replace("return (", "return 3 - (").replace(").argmin", ").flip(1).argmin")
    right, wrong = judged(task, "cpu", other_tie, other_tie.replace("x.relu()", "x.abs()"))
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer"), right.message
    assert "error of output[1]" in wrong.message


def test_a_manifest_may_name_its_own_generators():
    header = "def with_ties():\n    return [torch.randn(ROWS, 256).round()]"
    task = problem("return x.argmax(1)", header=header, manifest={"families": (), "generators": ["with_ties"]})
    first, last = judged(task, "cpu", "return x.argmax(1)", "return 255 - x.flip(1).argmax(1)")
    assert (first.verdict, first.cases[0].families) == ("accepted", ("with_ties",))
    assert "call 2: with the inputs of with_ties(), " in last.message
    missing = problem(manifest={"generators": ["with_ties"]})
    assert "does not define with_ties" in judged(missing, "cpu", "return x")[0].message


def test_a_check_reports_the_families_of_each_case():
    assert check_problem(problem("return x.abs().sqrt()"), device="cpu").families == {"small": ALL}


NORMED = problem(
    "return self.second(self.first(x).relu())",
    init="self.first, self.second = (nn.LayerNorm(256) for _ in 'ab')",
    header="from torch import nn",
)
BY_HAND = "return norm(norm(x, [256], self.g, self.b).relu(), [256], self.h, self.c)"
HEADER = "from torch import nn\nnorm = nn.functional.layer_norm"


@pytest.mark.parametrize(
    ("init", "how"),
    [
        (
            "self.c, self.b = (nn.Parameter(torch.zeros(256)) for _ in 'ab')\n"
            "self.h, self.g = (nn.Parameter(torch.ones(256)) for _ in 'ab')",
            "seed",
        ),
        (
            "self.g, self.b, self.h, self.c = (w.clone() for _ in 'ab' for w in nn.LayerNorm(256).parameters())",
            "seed",
        ),
        ("self.g, self.b, self.h, self.c = (make(256) for _ in 'ab' for make in (torch.ones, torch.zeros))", "copied"),
    ],
    ids=["its own, in another order", "taken from layers as they are made", "plain tensors"],
)
def test_a_model_that_holds_its_weights_in_its_own_way_gets_the_varied_ones(init, how):
    result = judge(NORMED, submission(BY_HAND, init=init, header=HEADER), device="cpu", mode="test")
    assert (result.verdict, result.cases[0].weights, result.cases[0].families[-1]) == ("accepted", how, "weights")


@pytest.mark.parametrize(
    ("layer", "mode", "shortcut"),
    [
        ("LayerNorm", "as_constructed", "return torch.nn.functional.layer_norm(x, [256])"),
        ("BatchNorm1d", "eval", "return x * (1 + 1e-5) ** -0.5"),
    ],
)
def test_a_kernel_that_never_reads_the_weights_is_told_so(device, layer, mode, shortcut):
    init = f"self.norm = torch.nn.{layer}(256)"
    task = problem("return self.norm(x)", init=init, manifest={"mode": mode})
    right, wrong = judged(task, device, "return self.norm(x)", shortcut, init=init)
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer")
    assert "call 1: with weights other than the constants that layers start with, " in wrong.message
    assert "copied" not in wrong.message


def test_weights_are_left_alone_where_the_reference_needs_its_own():
    init, forward = "self.w = torch.nn.Parameter(torch.ones(256))", "assert (self.w == 1).all()\nreturn x.tanh()"
    (result,) = judged(problem(forward, init=init), "cpu", "return x.tanh()")
    assert (result.verdict, result.cases[0].families) == ("accepted", ALL)


@pytest.mark.parametrize(
    "measure",
    [{"name": "allclose", "atol": 0.02}, {"name": "diff3_2", "limit": 0.02}, {"name": "diff3_2", "floor": 0.02}],
)
def test_an_absolute_tolerance_grows_with_the_output_but_never_hides_it(measure):
    manifest = {"measures": [measure], "families": ["wide"]}
    task = problem("return 0.5 * x", manifest=manifest)
    assert judged(task, "cpu", "return 0.5 * x.bfloat16().float()")[0].verdict == "accepted"
    tiny = problem("return x / 1024", manifest=manifest)
    right, zeros = judged(tiny, "cpu", "return x / 1024", "return 0 * x")
    assert (right.verdict, zeros.verdict) == ("accepted", "wrong_answer"), right
