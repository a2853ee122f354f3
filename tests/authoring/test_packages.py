"""Reading a problem from a folder or an archive."""

import io
import stat
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.contract import ProblemError, bundled_problems, load_package
from kerneljudge.contract.archives import pack, read_archive
from kerneljudge.contract.files import package_files, parse_package

SMALL = {"problem.toml": b'title = "T"\n', "reference.py": b"N = 1\n", "submissions/accepted/a.py": b"pass\n"}


def test_every_bundled_problem_survives_a_trip_through_an_archive():
    for package in (load_package(problem.slug) for problem in bundled_problems()):
        assert read_archive(pack(package_files(package)), f"{package.problem.slug}.zip") == package


def test_a_source_in_another_encoding_survives_it_too():
    package = parse_package("p", SMALL | {"reference.py": "# coding: gbk\n# 内核\n".encode("gbk")})
    assert read_archive(pack(package_files(package)), "p.zip").problem.reference == "# coding: utf-8\n# 内核\n"


@pytest.mark.parametrize(("prefix", "separator"), [("rows/", "/"), ("rows\\", "\\"), ("./", "/"), ("a/rows/", "/")])
def test_an_archive_may_be_made_on_any_system(prefix, separator):
    files = {prefix + name.replace("/", separator): content for name, content in SMALL.items()}
    litter = {"__MACOSX/rows/._problem.toml": b"\0", f"{prefix}starters/._a.py": b"\0", f"{prefix}.DS_Store": b"\0"}
    assert read_archive(pack(files | litter), "rows.ZIP") == parse_package("rows", SMALL)


@pytest.mark.parametrize("path", ["../x.py", "/etc/x", "C:\\x", "starters/../../x.py", "a\\..\\x", "a\nb"])
def test_an_unsafe_path_is_refused(path):
    with pytest.raises(ProblemError, match="is not safe"):
        read_archive(pack(SMALL | {path: b"x"}), "p.zip")


def test_a_link_and_a_path_that_is_there_twice_are_refused():
    buffer, link = io.BytesIO(), zipfile.ZipInfo("reference.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(link, "elsewhere")
    with pytest.raises(ProblemError, match="symbolic link"):
        read_archive(buffer.getvalue(), "p.zip")
    with pytest.raises(ProblemError, match="there twice"):
        read_archive(pack(SMALL | {"./reference.py": b"x"}), "p.zip")


@pytest.mark.parametrize("more", [{"big": bytes(9 << 20)}, {f"f{number}": b"" for number in range(1000)}], ids=len)
def test_an_archive_that_would_unpack_too_large_is_refused(more):
    with pytest.raises(ProblemError, match="larger than the limit of 8 MiB or 1,000 files"):
        read_archive(pack(SMALL | more), "p.zip")


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_archive_is_refused_or_read_as_it_was(damage):
    content = bytearray(pack(SMALL))
    for place, byte in damage:
        content[place % len(content)] = byte
    with suppress(ProblemError):
        assert read_archive(bytes(content), "p.zip").problem == parse_package("p", SMALL).problem


def test_every_fault_of_a_folder_is_reported_at_once():
    manifest = b'operations = "f(1)"\nprecision = "fp8"\n[[cases]]\nname = "a"\ntimed = false\nhidden = true\n'
    with pytest.raises(ProblemError) as raised:
        parse_package("p", {"problem.toml": manifest, "submissions/wrong/a.py": b"x", "starters/a.py": b"\xff\xfd"})
    faults = str(raised.value).split("\n  ")[1:]
    assert [fault[:38] for fault in faults] == [
        "reference.py is missing",
        "starters/a.py: The file is not UTF-8 t",
        "submissions/wrong/a.py must be in a fo",
        "problem.toml: title: Field required",
        "problem.toml: precision: Input should ",
        "problem.toml: operations: must be a nu",
        "problem.toml: cases: every case is hid",
    ]
    assert "no case is timed" in faults[-1]
