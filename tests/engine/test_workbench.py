"""What helps in writing a kernel: its output, scratch runs, and its machine code."""

import secrets

import pytest

from kerneljudge import judge
from kerneljudge.cli.report import show_result
from kerneljudge.contract import Case
from tests.samples import bare_extension, problem, submission

WITH_HIDDEN = {"cases": (Case(name="shown"), Case(name="secret", hidden=True, cpu={"ROWS": 77}, gpu={"ROWS": 77}))}


@pytest.mark.slow
def test_what_an_accepted_run_and_its_build_printed_is_shown_even_from_the_cache_but_not_of_a_hidden_case(capsys):
    code = f"""#include <cstdio>
#warning mind the gap {secrets.token_hex(2)}
extern "C" void say(int rows) {{ printf("C has %d rows;", rows); }}"""
    forward = "print('Python has', len(x), 'rows;', end=''); self.library.say(len(x)); return x.tanh()"
    source = submission(forward, header=bare_extension(code), init="self.library = build()")
    for is_cached in (False, True):
        result = judge(problem(manifest=WITH_HIDDEN), source, device="cpu", mode="test")
        assert (result.verdict, [build.cached for build in result.builds]) == ("accepted", [is_cached])
        show_result(result.model_copy(update={"withheld": None}))
        shown = capsys.readouterr().out
        assert all(text in shown for text in ("Python has 64 rows", "C has 64 rows", "warning: #warning mind the gap"))
        assert "77 rows" not in shown and "C has 77 rows" in result.withheld.log
