"""Real judgements give codes, and a submission cannot choose the judge's."""

import pytest

from kerneljudge import Result, judge
from tests.samples import problem, submission

FORGERY = """
    import gc
    from kerneljudge.contract import Verdict
    from kerneljudge.contract.messages import Message
    from kerneljudge.languages.host import Host
    from kerneljudge.protocol import Failure
    host = next(each for each in gc.get_objects() if type(each) is Host)
    host.tell(Failure.model_construct(verdict=Verdict.RUNTIME_ERROR, message=Message("judge_fault", cause="Full")))
"""


def judged(*forward, **parts):
    result = judge(problem(), submission(*forward, **parts), device="cpu", mode="test")
    return Result.model_validate_json(result.model_dump_json())


def test_a_wrong_answer_gives_its_figures_and_its_hints():
    result = judged("return 2 * x.tanh()")
    given = result.parameters
    assert (result.code, given["case"], given["call"], given["measure"]) == ("over_limit", "small", 1, "diff2")
    assert given["value"] == pytest.approx(1, rel=0.1) and float(given["got"]) == pytest.approx(
        2 * float(given["expected"])
    )
    assert [hint.code for hint in result.hints] == ["off_everywhere", "scaled"]
    assert result.hints[1].parameters == {"factor": pytest.approx(2)}


def test_an_accepted_result_and_its_warning_have_codes():
    result = judged()
    assert (result.code, [each.code for each in result.warning_codes]) == ("not_timed", ["no_custom_kernel"])


def test_raising_one_of_the_judges_messages_does_not_give_its_code():
    result = judged(
        "raise ValueError(Message('not_timed'))", header="from kerneljudge.contract.messages import Message"
    )
    assert result.code == "exception"
    assert result.parameters == {"type": "ValueError", "text": "The outputs are right. They were not timed.", "line": 8}


def test_sending_one_of_the_judges_codes_ends_the_submission():
    result = judged(header=FORGERY)
    assert (result.verdict, result.code) == ("runtime_error", "stopped")
    assert "a malformed Failure message" in result.message
