"""A host with neither Landlock nor namespaces."""

import json

import pytest

from tests.sandbox.refusing import LANDLOCK
from tests.sandbox.test_without_landlock import judging, kerneljudge  # noqa: F401

pytestmark = pytest.mark.slow

NEITHER = f"{LANDLOCK},unshare"


def test_a_worker_does_not_start_whatever_it_is_told(tmp_path):
    done = kerneljudge(NEITHER, "worker", "--device", "cpu", "--data", tmp_path, "--allow-sandbox-escape")
    assert done.returncode == 1
    assert "offers neither Landlock nor namespaces" in done.stderr


def test_ones_own_file_is_judged_with_the_flag_and_the_result_says_so(judging):  # noqa: F811
    result = json.loads(kerneljudge(NEITHER, *judging, "--device", "cpu", "--allow-sandbox-escape").stdout)
    assert (result["verdict"], result["environment"]["sandbox"]) == ("accepted", ["seccomp"]), result
    assert result["warnings"][0].startswith("This host offers no sandbox")
