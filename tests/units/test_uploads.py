"""Files, folders and zip archives, as people make them."""

import io
import os
import random
import zipfile

import pytest

from kerneljudge.contract.archives import pack
from kerneljudge.contract.submission import MAX_FILES, MAX_SOURCE_BYTES, Submission, UnusableSubmission
from kerneljudge.contract.uploads import download_of, read_submission

FILES = {"submission.py": b"import lib\n", "lib/__init__.py": b"", "lib/k.cu": "// é\nint x;\n".encode()}
CLEAN = Submission(source="import lib\n", other_files={"lib/__init__.py": "", "lib/k.cu": "// é\nint x;\n"})
LITTER = {"__MACOSX/top/._submission.py": b"\0\5", "top/.DS_Store": b"\0", "top/lib/__pycache__/a.py": b"\0"}


@pytest.mark.parametrize(
    "files",
    [
        FILES,
        {f"./{path}": content for path, content in FILES.items()},
        {f"top/{path}": content for path, content in FILES.items()} | LITTER | {"top/": b"", "top/a.so": b"\0"},
        {f"a\\b/{path}".replace("/", "\\"): content.replace(b"\n", b"\r\n") for path, content in FILES.items()},
        {path.replace("subm", "Subm"): content.decode().encode("utf-16") for path, content in FILES.items()},
    ],
    ids=["plain", "tar", "macOS", "Windows", "UTF-16"],
)
def test_an_archive_gives_the_same_submission_however_it_was_made(files):
    assert read_submission(pack(files)) == CLEAN


def test_a_folder_is_read_without_its_environment_history_and_pipes(tmp_path):
    others = {"env/pyvenv.cfg": b"", "env/big.py": b"#" * 2 * MAX_SOURCE_BYTES, ".git/hook.py": b"x"}
    for path, content in (FILES | others).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    os.mkfifo(tmp_path / "pipe.py")
    assert read_submission(tmp_path) == CLEAN


@pytest.mark.parametrize(
    ("names", "format"),
    [(["submission.cu", "a.cuh"], "cuda"), (["top/kernel.CC"], "cpp"), (["submission.cu", "submission.py"], "python")],
)
def test_the_main_file_sets_the_format(names, format):
    assert read_submission(pack(dict.fromkeys(names, b"x"))).format == format


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "It has no source file"),
        ({"a.py": b"x", "b.py": b"x"}, "no submission.py.* It has 'a.py', 'b.py'"),
        ({"src/submission.py": b"x", "include/a.h": b"x"}, "at the top of the folder. It has 'src/submission.py'"),
        ({"submission.cu": b"x", "submission.cpp": b"x"}, "Keep the one"),
        (FILES | {"../up.py": b"x"}, "must stay inside"),
        (FILES | {"/root.py": b"x"}, "must stay inside"),
        (FILES | {"lib\\k.cu": b"x"}, "twice"),
        (FILES | {"lib/k.cu/a.h": b"x"}, "twice"),
        (FILES | {"a\x1b.h": b"x"}, "printable"),
        (FILES | {"a" * 300 + ".h": b"x"}, "at most 200 bytes"),
        (FILES | {"a.h": b"\n\xe9"}, "'a.h': The file is not UTF-8 text: line 2"),
        (FILES | {"submission.py": b""}, "'submission.py': The file is empty"),
        (FILES | {"a.h": b" " * MAX_SOURCE_BYTES}, "together are larger than the limit of 1 MiB"),
        ({f"{number}.h": b"" for number in range(MAX_FILES + 1)}, "limit of 200 files"),
    ],
)
def test_a_bad_archive_is_refused_with_its_cause(files, said):
    with pytest.raises(UnusableSubmission, match=said):
        read_submission(pack(files), "mine.zip")


def test_a_link_in_an_archive_is_refused():
    link = zipfile.ZipInfo("submission.py")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(link, "elsewhere.py")
    with pytest.raises(UnusableSubmission, match="symbolic link"):
        read_submission(buffer.getvalue())


def test_a_damaged_archive_is_refused_or_read():
    draw, whole, refusals = random.Random(0), pack(FILES), 0
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.randrange(256)
        try:
            read_submission(bytes(damaged), "mine.zip")
        except UnusableSubmission:
            refusals += 1
    assert refusals > 100


def test_a_download_reads_back_though_a_file_named_its_encoding():
    sent = read_submission(pack(FILES | {"old.py": "# coding: latin-1\nname = 'é'\n".encode("latin-1")}))
    assert read_submission(download_of(sent)).other_files["old.py"] == "# coding: utf-8\nname = 'é'\n"


def test_every_line_of_every_file_has_its_own_place_in_the_whole_text():
    sent = Submission(source="a\nb", other_files={"empty.py": "", "one.h": "c\n\nd\n", "two.h": "e"})
    for path, text in sent.files.items():
        for number, line in enumerate(text.split("\n"), 1):
            at = sent.line_in_text(path, number)
            assert (sent.text.split("\n")[at - 1], sent.place(at)) == (line, (path, number))
