"""The sandbox's tests again as a plain user, where they have just been run as root."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

if os.geteuid() == 0:

    @pytest.mark.parametrize(
        ("tests", "marker"),
        [
            *((tests, "not gpu") for tests in ("test_confinement.py", "test_roles.py", "test_without_landlock.py")),
            pytest.param("test_without_landlock.py", "gpu", marks=pytest.mark.gpu),
        ],
    )
    def test_as_a_plain_user(tests, marker):
        with tempfile.TemporaryDirectory() as home:
            os.chmod(home, 0o777)
            own = dict.fromkeys(("HOME", "TMPDIR", "KERNELJUDGE_LOCKS"), home) | {"KERNELJUDGE_CACHE": f"{home}/cache"}
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")} | own
            command = [
                "-m",
                "tests.sandbox.plain_user",
                "-m",
                "pytest",
                "-q",
                f"-m{marker}",
                "-pno:cacheprovider",
                f"tests/sandbox/{tests}",
            ]
            done = subprocess.run(
                [sys.executable, *command],
                cwd=Path(__file__).parents[2],
                env=environment,
                capture_output=True,
                text=True,
            )
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
        assert " passed" in done.stdout
