"""The judge, as a user starts it, on hosts whose kernel refuses Landlock's system calls."""

import json
import subprocess
import sys

import pytest

from tests.samples import problem, submission
from tests.sandbox.refusing import LANDLOCK

pytestmark = pytest.mark.slow


def kerneljudge(refused, *arguments):
    command = [sys.executable, "-m", "tests.sandbox.refusing", refused, "-m", "kerneljudge", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def judging(tmp_path):
    """The submission prints whether it can see the reference's file."""
    (reference := tmp_path / "reference.py").write_text(problem().reference)
    (file := tmp_path / "mine.py").write_text(submission(header=f"import os; print(os.path.exists('{reference}'))"))
    return ["judge", reference, file, "--mode", "test", "--json"]


def test_a_judgement_is_confined_by_mounts_on_a_kernel_as_plain_as_gvisors(judging, device):
    done = kerneljudge(f"{LANDLOCK},pidfd_open", *judging, "--device", device, "--allow-sandbox-escape")
    result = json.loads(done.stdout)
    assert (result["verdict"], result["log"].split()[-1]) == ("accepted", "False"), result
    assert result["environment"]["sandbox"][:3] == ["read-only-root", "seccomp", "namespaces"]
    assert not any("no sandbox" in warning for warning in result["warnings"])
