"""Reading a problem from a folder or an archive."""

import io
import stat
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.authoring.scaffold import new_problem
from kerneljudge.contract import DeviceKind, ProblemError, bundled_problems, load_package
from kerneljudge.contract.archives import pack, read_archive
from kerneljudge.contract.files import package_files, parse_package
from kerneljudge.contract.folders import write_files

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
    litter[f"{prefix}Icon\r"] = b""
    assert read_archive(pack(files | litter), "rows.ZIP") == parse_package("rows", SMALL)


@pytest.mark.parametrize("path", ["../x.py", "/etc/x", "C:\\x", "starters/../../x.py", "a\\..\\x", "starters/a\nb.py"])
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


def test_names_in_any_case_are_read_from_a_folder_and_an_archive_and_two_of_one_name_are_refused(tmp_path):
    usual = SMALL | {"statement.md": b"Text.", "starters/Plain.py": b"pass\n"}
    names = ["Problem.TOML", "Reference.py", "Submissions/Accepted/a.py", "Statement.md", "Starters/Plain.py"]
    files = dict(zip(names, usual.values(), strict=True))
    write_files(files, tmp_path / "p")
    assert load_package(tmp_path / "p") == read_archive(pack(files), "p.zip") == parse_package("p", usual)
    with pytest.raises(ProblemError, match=r"Statement\.md and statement\.md are the same name"):
        parse_package("p", usual | {"Statement.md": b"Other."})


def test_folders_with_names_in_another_script_get_slugs_of_their_own():
    def slug(folder):
        return read_archive(pack({f"{folder}/{name}": text for name, text in SMALL.items()}), "a.zip").problem.slug

    assert len({slug(name) for name in ("矩阵乘法", "卷积", "卷积 2", "矩阵\u3000乘法", "problem")}) == 5
    assert slug("caf\u00e9") == slug("cafe\u0301")  # as Linux and macOS write it


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ('name = "large size"', "cases.0.name: must be English letters, digits, _ and -"),
        ('name = "a"\ncpu_ranges = { N = { min = 1, max = 9 } }', "a case with ranges needs timed = false"),
        ('name = "a"\ntimed = false\ncpu_ranges = { N = { min = 9, max = 1 } }', "min is above max"),
        ('name = "a"\ntimed = false\ncpu.N = 1\ncpu_ranges.N = { min = 1, max = 9 }', "N has both a value and a range"),
    ],
)
def test_a_bad_case_is_refused_in_words(case, said):
    with pytest.raises(ProblemError, match=said):
        parse_package("p", SMALL | {"problem.toml": f'title = "T"\n[[cases]]\n{case}'.encode()})


def test_a_new_problems_hidden_sizes_are_drawn_afresh_from_ranges_that_survive_an_archive(tmp_path):
    package = load_package(new_problem("rows", tmp_path))
    assert read_archive(pack(package_files(package)), "rows.zip") == package
    (case,) = (each for each in package.problem.manifest.cases if each.hidden)
    least, greatest = case.extremes()
    for device in DeviceKind:
        drawn = [case.sizes(device) for _ in range(50)]
        assert len({tuple(each.values()) for each in drawn}) > 40
        for name in ("ROWS", "COLS"):
            assert all(least.sizes(device)[name] <= each[name] <= greatest.sizes(device)[name] for each in drawn)
        assert all(each["COLS"] % 2 for each in drawn)
