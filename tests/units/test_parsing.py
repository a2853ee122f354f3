"""The limits on the shape of JSON and TOML."""

import json
import time

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.contract import ProblemError
from kerneljudge.contract.files import parse_package
from kerneljudge.contract.parsing import MAX_NESTING, MAX_VALUES, TooComplex, check_json, load_json, load_toml

# Strings that would pass every limit if their contents were taken for structure.
TEXTS = st.lists(st.sampled_from(['"', "'", "\\", "\n", "#", "[" * 40, "." * 40, " " + "1" * 101, "é"])).map("".join)
VALUES = st.recursive(TEXTS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner))


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.dictionaries(TEXTS, VALUES, max_size=3), st.booleans())
def test_whatever_strings_hold_counts_for_nothing_and_hides_nothing(data, is_multiline):
    toml = tomli_w.dumps(data, multiline_strings=is_multiline)
    assert load_json(json.dumps(data)) == load_toml(toml) == data
    with pytest.raises(TooComplex, match="100 digits"):
        load_json(json.dumps([data, 10**100]))
    with pytest.raises(TooComplex, match="100 digits"):
        load_toml(f"{toml}\nlast = {10**100}")


def test_text_at_each_limit_is_read():
    assert len(load_json(json.dumps({f"k{n}": -1.5e-9 for n in range(MAX_VALUES)}))) == MAX_VALUES
    assert load_json("[" * MAX_NESTING + "9" * 100 + "]" * MAX_NESTING)
    assert (
        load_toml(".".join("a" * MAX_NESTING) + " = [1.5, 2.5]  # it's " + "[." * 99 + "\nb = 'c:\\'\n")["b"] == "c:\\"
    )


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        (".".join("a" * 40_000) + " = 1", "32 levels"),
        ("[" + " . ".join(['"a"'] * 40_000) + "]", "32 levels"),
        ("a = " + "[" * 5000, "32 levels"),
        ("operations = " + "9" * 5000, "100 digits"),
        ("operations = 0x" + "f" * 5000, "100 digits"),
        ("".join(f"k{n}=1\n" for n in range(90_000)), "20,000 keys"),
        ("tags = [" + "1," * 400_000 + "]", "20,000 keys"),
    ],
    ids=["dotted key", "dotted table", "lists", "decimal", "hexadecimal", "keys", "items"],
)
def test_a_manifest_past_a_limit_is_refused_quickly_and_the_limit_is_named(manifest, reason):
    began = time.process_time()
    with pytest.raises(ProblemError, match=f"problem.toml .*the limit of {reason}"):
        parse_package("p", {"problem.toml": manifest.encode(), "reference.py": b"pass"})
    assert time.process_time() - began < 1


@pytest.mark.parametrize("piece", ['\\"', '""', "a "])
def test_a_large_text_that_is_not_json_is_scanned_quickly(piece):
    text, began = '"' * (piece == '\\"') + piece * (8 << 20), time.process_time()
    check_json(text)
    assert time.process_time() - began < 1
