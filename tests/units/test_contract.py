import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import (
    Case,
    ProblemError,
    Result,
    UnusableSubmission,
    bundled_problems,
    decode_source,
    load_problem,
)
from kerneljudge.contract.service import ProblemSummary
from kerneljudge.contract.submission import Submission
from kerneljudge.contract.wording import speedup_words

SOURCE = "# 内核\nx = 'é'\n"
FIELDS = {"message": "", "problem": "p", "problem_version": "v"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_source_reads_the_same_however_it_was_saved(encoding, newline):
    assert decode_source(SOURCE.replace("\n", newline).encode(encoding)) == SOURCE


def test_an_upload_of_python_is_decoded_and_its_entry_is_checked():
    made = Submission.from_upload(SOURCE.encode("utf-16"), "run")
    assert (made.files, made.format, made.entry) == ({"submission.py": SOURCE}, "python", "run")
    with pytest.raises(UnusableSubmission, match="The entry must be the name"):
        Submission.from_upload(SOURCE, "a.b")


def test_a_coding_comment_is_obeyed_once():
    text = "# coding: gbk\n" + SOURCE
    assert decode_source(decode_source(text.encode("gbk"))) == text


@settings(max_examples=200, derandomize=True)
@given(
    st.sampled_from([b"", b"\xff\xfe", b"#coding:utf-7\n", b"#coding:unicode_escape\n\\", b"#coding:hex\n"]),
    st.binary(),
)
def test_any_upload_is_text_that_can_be_stored_or_is_refused(prefix, rest):
    try:
        text = decode_source(prefix + rest)
    except UnusableSubmission as error:
        assert str(error).startswith("The file is ")
    else:
        assert b"\0" not in text.encode()


@pytest.mark.parametrize("name", ["punycode", "IDNA"])
def test_a_codec_that_would_stall_the_service_is_refused(name):
    with pytest.raises(UnusableSubmission, match=f"names {name}, which is not for files"):
        decode_source(f"# coding: {name}\npass-a".encode())


def test_an_escape_codec_cannot_smuggle_in_a_nul():
    with pytest.raises(UnusableSubmission, match="binary"):
        decode_source(b"# coding: unicode_escape\n\\0")


@pytest.mark.parametrize(
    ("verdict", "mode", "speedup"),
    [("wrong_answer", "ranked", 2), ("accepted", "test", 2), ("accepted", "ranked", None)],
)
def test_a_result_cannot_hold_a_time_unless_it_passed_and_was_timed(verdict, mode, speedup):
    with pytest.raises(ValidationError, match="only in an accepted, ranked result"):
        Result(verdict=verdict, mode=mode, time_us=1, baseline_us=2, speedup=speedup, **FIELDS)


def test_a_manifests_faults_are_reported_together(tmp_path):
    (tmp_path / "problem.toml").write_text('title = "T"\nprecison = "fp16"\n[limits]\nrun_s = -1\n')
    with pytest.raises(ProblemError, match=r"(?s)(?=.*precison: Extra)(?=.*limits.run_s: Input should be greater)"):
        load_problem(tmp_path)


def test_a_problems_version_is_fixed_by_its_rules_and_reference(tmp_path):
    """A release that changed this digest would empty every leaderboard."""
    (tmp_path / "problem.toml").write_text('title = "T"\n[[cases]]\nname = "a"\ngpu = { N = 2 }\n')
    (tmp_path / "reference.py").write_bytes(b"\xef\xbb\xbfN = 1\r\n")
    assert load_problem(tmp_path).version == "01699cd9ee2a995c"


@pytest.mark.parametrize("name", ["", "a\n", "a\nb", "../a", "a/../b", "-a", "a b"])
def test_a_name_must_match_its_pattern_to_the_very_end(name):
    for model, fields in [(Case, {"name": name}), (BuildRequest, {"name": "k", "units": {name: ""}})]:
        with pytest.raises(ValidationError, match="Value error, must be "):
            model(**fields)


def test_a_file_may_be_named_in_chinese():
    assert BuildRequest(name="k", units={"内核-1.cu": ""}).units == {"内核-1.cu": ""}


@pytest.mark.parametrize(
    ("search", "slugs"),
    [("layernorm", {"layer_norm", "layer_norm_backward"}), ("3x3", {"conv2d"}), ("TOPK", {"top_k"}), ("zz", set())],
)
def test_a_search_ignores_spaces_and_takes_an_x_for_a_multiplication_sign(search, slugs):
    assert {each.slug for each in bundled_problems() if ProblemSummary.of(each).matches(search, "")} == slugs


def test_a_speedup_keeps_two_digits_however_small():
    assert [speedup_words(each) for each in (12.345, 0.5, 0.0432, 0.00041)] == ["12.35×", "0.50×", "0.043×", "0.00041×"]
