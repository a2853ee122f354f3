"""A submission that has run on a hidden case cannot pass on what it saw."""

import re
import secrets

import pytest
from pydantic import ValidationError

from kerneljudge import judge
from kerneljudge.contract import Case, Manifest
from tests.samples import bare_extension, problem, submission

SECRET = 7331
SIZES = {"cpu": {"ROWS": SECRET}, "gpu": {"ROWS": SECRET}}
PROBLEM = problem(manifest={"cases": (Case(name="telling_name", hidden=True, **SIZES), Case(name="sample"))})


def shown(result):
    """Without the digits of measured numbers, which could spell the secret by chance."""
    text = result.model_dump_json(exclude={"withheld", "problem_version"})
    return re.sub(r"\d*\.\d+", "", text)


@pytest.mark.parametrize(
    ("leak", "verdict"),
    [
        ("print(len(x))", "accepted"),
        ("raise ValueError(len(x))", "runtime_error"),
        ("return x[:, :1]", "wrong_answer"),
        ("exec(compile('\\n' * (len(x) - 1) + '1 / 0', __file__, 'exec'))", "runtime_error"),
        ("load_inline('named', f'#error {len(x)}', no_implicit_headers=True)", "compile_error"),
    ],
)
def test_what_it_says_on_a_hidden_case_is_for_organizers_alone(device, leak, verdict):
    source = submission(f"if len(x) > 64:\n    {leak}\nreturn x.tanh()", header=bare_extension(""))
    result = judge(PROBLEM, source, device=device, mode="test")
    assert result.verdict == verdict
    assert str(SECRET) in result.withheld.model_dump_json()
    assert not any(word in shown(result) for word in (str(SECRET), "telling_name", "named"))
    assert verdict == "accepted" or result.message.startswith(f"A hidden case ended in {verdict}.")


def test_a_sample_case_is_run_first_and_is_told_nothing_of_the_others():
    header = """
        import gc
        from kerneljudge.protocol import Task
        print([(each.manifest, each.sizes) for each in gc.get_objects() if type(each) is Task])
    """
    result = judge(PROBLEM, submission("return x", header=header), device="cpu", mode="test")
    assert (result.message[:14], result.withheld) == ("Case 'sample',", None)
    assert "Manifest(" in result.log
    assert str(SECRET) not in result.log


def test_hidden_cases_count_in_the_time_but_show_none_of_their_own():
    result = judge(PROBLEM, submission(), device="cpu")
    (sample, masked), (hidden,) = result.cases, result.withheld.cases
    assert (masked.name, masked.passed, masked.time_us, masked.checks) == ("hidden-1", True, None, ())
    assert result.time_us == pytest.approx((sample.time_us * hidden.time_us) ** 0.5)


def test_what_it_builds_on_a_hidden_case_cannot_be_found_in_the_cache():
    header = bare_extension(f"// {secrets.token_hex()}")
    planted = judge(
        PROBLEM, submission("len(x) > 64 and build()\nreturn x.tanh()", header=header), device="cpu", mode="test"
    )
    probe = judge(problem(), submission(header=header + "build()"), device="cpu", mode="test")
    assert (planted.verdict, planted.builds, [build.cached for build in probe.builds]) == ("accepted", [], [False])


def test_a_case_with_ranges_runs_at_sizes_from_them_which_organizers_are_told():
    ranged = Case(name="drawn", hidden=True, timed=False, cpu_ranges={"ROWS": {"min": 7001, "max": 7999, "step": 2}})
    drawing = problem(manifest={"cases": (Case(name="sample"), ranged)})
    result = judge(drawing, submission("assert len(x) < 7000, len(x)\nreturn x.tanh()"), device="cpu", mode="test")
    (rows,) = re.findall(r"AssertionError: (7\d\d[13579])", result.withheld.message)
    assert f"'ROWS': {rows}" in result.withheld.log
    assert rows not in shown(result)


def test_a_problem_needs_a_case_that_is_shown():
    with pytest.raises(ValidationError, match="every case is hidden"):
        Manifest(title="A title", cases=(Case(name="only", hidden=True),))


def test_its_durations_leave_the_hidden_cases_out():
    source = submission("time.sleep(0.3 * (len(x) > 64))\nreturn x.tanh()", header="import time")
    result = judge(PROBLEM, source, device="cpu", mode="test")
    assert 0 < result.metrics.run_s < 1.5 < result.phases_s["checking"]
