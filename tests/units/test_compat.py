"""The judge's use of PyTorch's and Triton's private parts is kept in one place, and checked."""

import importlib.util
import re
import sys
from pathlib import Path

import pytest

import kerneljudge
from kerneljudge.compat.checks import COMPILERS_PARTS, PRIVATE_PARTS, PrivatePart
from kerneljudge.compat.imports import after_import

PACKAGE = Path(kerneljudge.__file__).parent
PRIVATE_NAME = re.compile(r"\b(?:torch|triton|cpp_extension|interpreter)(?:\.\w+)*?\.(_[a-zA-Z]\w*)")


def private_names(paths):
    return {name for path in paths for name in PRIVATE_NAME.findall(path.read_text())}


def test_each_private_name_that_the_engine_uses_is_checked_and_only_compat_patches_them():
    checked = {word for part in (*PRIVATE_PARTS, *COMPILERS_PARTS) for word in re.split(r"[.:]", part.name)}
    assert private_names(PACKAGE.rglob("*.py")) - checked == set()
    outside = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "compat"]
    assert private_names(outside) <= {"_sleep", "_compile_kernel"}  # which are only called


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        (PrivatePart("json:loads", "read", ("cls",)), None),
        (PrivatePart("json:loads", "read", ("colour",)), "It is needed to read, and no longer takes `colour`."),
        (
            PrivatePart("json:_gone", "read"),
            "It is needed to read, and is gone: module 'json' has no attribute '_gone'.",
        ),
    ],
)
def test_a_part_that_has_gone_or_changed_is_named(part, fault):
    assert part.fault() == fault


def test_a_hook_runs_once_its_module_is_imported_and_not_when_it_is_looked_for(tmp_path, monkeypatch):
    (tmp_path / "hooked_module.py").write_text("VALUE = 7")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    seen = []
    after_import("hooked_module", lambda module: seen.append(module.VALUE))
    assert importlib.util.find_spec("hooked_module") and seen == []
    importlib.import_module("hooked_module")
    after_import("hooked_module", lambda module: seen.append(-module.VALUE))
    del sys.modules["hooked_module"]
    assert seen == [7, -7]
