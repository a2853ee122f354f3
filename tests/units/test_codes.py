"""The codes and parameters of results' messages."""

import ast
import copy
import json
import pickle
import re

import pytest
from pydantic import ValidationError

from kerneljudge.contract import Result, codes
from kerneljudge.contract.messages import Message, names_in
from kerneljudge.protocol import Failure, Ruling
from tests.catalogues import ROOT, SOURCES, calls_in
from tests.service.store import result

WRONG = (
    Message("elements_differ", count=2, total=1000, output="output", index=[0, 3], got="1", expected="nan")
    .with_hints(Message("lie_within", slices="[0, 3:5]"))
    .at(family="negative", timed_call=7, case="rows")
)
SHAPE = {"code": "wrong_shape", "parameters": {"output": "output", "shape": [2], "expected": [3]}}


def test_a_message_is_worded_from_its_code_its_place_and_its_hints():
    assert WRONG == (
        "Case 'rows', call 7 (timed): with negative inputs, 2 of the 1,000 elements of output are different "
        "(mismatches; the limit is 0). The first is [0, 3]: got 1, expected nan. They lie within [0, 3:5]."
    )
    assert Message("other", text="{x} 100%").at(file="a.py", line=3) == "a.py, line 3: {x} 100%"


def test_codes_survive_json_pickling_and_the_referees_channel():
    warning = Message("disturbed", disturbance="It was busy.")
    made = result("wrong_answer", message=WRONG, warnings=["Plain.", warning], held=Message("held", case="rows"))
    stored = json.loads(made.model_dump_json())
    assert (stored["message"], stored["code"], stored["parameters"]["index"]) == (WRONG, "elements_differ", [0, 3])
    assert stored["hints"] == [{"code": "lie_within", "parameters": {"slices": "[0, 3:5]"}}]
    assert [each and each["code"] for each in (*stored["warning_codes"], stored["held_code"])] == [
        None,
        "disturbed",
        "held",
    ]
    for again in (Result.model_validate(stored), pickle.loads(pickle.dumps(made)), copy.deepcopy(made)):
        assert again.model_dump(mode="json") == stored
    assert type(made.model_dump()["message"]) is str
    assert Ruling.model_validate_json(Ruling(wrong=WRONG).model_dump_json()).wrong.coded == WRONG.coded


def test_replacing_a_message_takes_its_parameters_away():
    replaced = result("wrong_answer", message=WRONG).model_copy(update={"message": "Private."})
    assert (replaced.code, replaced.parameters, replaced.hints) == (None, {}, [])


def test_a_result_of_the_first_release_has_no_code_and_one_of_a_later_keeps_its_own():
    stored = json.loads((ROOT / "tests/release/formats/0.1.0/result.json").read_text())
    assert Result.model_validate(stored).code is None
    later = Result.model_validate(stored | {"code": "yet_to_come", "parameters": {"size": 1}})
    assert (later.code, later.parameters, later.message.phrase) == ("yet_to_come", {"size": 1}, stored["message"])


def test_a_players_message_is_worded_by_its_receiver():
    failure = Failure.model_validate_json(json.dumps({"verdict": "wrong_answer", "message": SHAPE}))
    assert failure.message == "output has shape [2], and the reference's is [3]."


@pytest.mark.parametrize(
    ("verdict", "message"),
    [
        ("runtime_error", SHAPE),
        ("runtime_error", {"code": "judge_fault", "parameters": {"cause": "The disk is full"}}),
        ("wrong_answer", {"code": "not_timed"}),
        ("wrong_answer", {"code": "check_crashed"}),
        ("wrong_answer", {"code": "no_such_code"}),
        ("wrong_answer", {"code": "wrong_shape"}),
        ("wrong_answer", SHAPE | {"hints": [{"code": "not_its_fault"}]}),
        ("wrong_answer", SHAPE | {"parameters": SHAPE["parameters"] | {"call": 9}}),
        ("wrong_answer", SHAPE | {"parameters": SHAPE["parameters"] | {"unshown": "x"}}),
        ("wrong_answer", SHAPE | {"parameters": SHAPE["parameters"] | {"output": "x" * 5000}}),
        ("memory_limit", {"code": "wrote_large_file", "parameters": {"limit_mib": {"code": "not_timed"}}}),
    ],
)
def test_a_player_cannot_send_a_code_that_is_not_its_own(verdict, message):
    with pytest.raises(ValidationError):
        Failure.model_validate_json(json.dumps({"verdict": verdict, "message": message}))


def test_the_engine_uses_each_code_of_the_table_and_gives_it_its_parameters():
    assert len(codes.TEMPLATES) == sum(map(len, codes._GROUPS))
    sources = [path for path in SOURCES if path.name != "codes.py"]
    for call in (call for path in sources for name, call in calls_in(path) if name == "Message"):
        given = {keyword.arg for keyword in call.keywords}
        if isinstance(call.args[0], ast.Constant) and None not in given:
            assert given == names_in(codes.TEMPLATES[call.args[0].value]), ast.unparse(call)
    words = set(re.findall(r'"(\w+)"', "".join(path.read_text() for path in sources)))
    assert set(codes.TEMPLATES) - words == set()
