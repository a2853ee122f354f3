"""A language is added by one module and one row."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kerneljudge

MODULE = '''
"""A file says `# toy: EXPRESSION` and `ModelNew = toy`."""

import builtins
from contextlib import contextmanager
from pathlib import Path

from kerneljudge.languages.interface import Language
from kerneljudge.protocol import Failure


class Toy(Language):
    self_tests = {"toy": "# toy: TWO * x\\nModelNew = toy"}
    _folder = _mark = None

    @staticmethod
    def prebuild(folder):
        (folder / "two").write_text("2")

    def install(self):
        builtins.toy = self._run

    def detect(self, tree):
        return self.host.source.startswith("# toy: ")

    @contextmanager
    def precompiling(self, capability):
        yield
        self._folder = Path("toy")
        self._folder.mkdir()
        (self._folder / "code").write_text(self.host.source.split("\\n")[0].removeprefix("# toy: "))

    def artifact(self):
        return self._folder

    def restore(self, prebuilt, artifact):
        self._code = (artifact / "code").read_text().replace("TWO", (prebuilt / "two").read_text())

    @contextmanager
    def observe(self, mark):
        self._mark = mark
        yield
        self._mark = None

    def _run(self, x):
        for _ in range(2 if self._mark else 0):
            self._mark()
        return eval(self._code)

    def explain(self, error):
        return Failure(verdict="compile_error", message="Bad toy.", line=1) if type(error) is SyntaxError else None
'''
ROW = 'LANGUAGES += (LanguageRow("toy", "kerneljudge.languages.toy:Toy", prebuilt_for=(DeviceKind.CPU,)),)\n'
TRIAL = """
import json
from kerneljudge.contract import bare_problem
from kerneljudge.pipeline import judge, proofs

source = proofs.Proofs("cpu").self_check().self_tests["toy"]
problem = bare_problem("doubling", proofs._DOUBLING)
right, broken = (judge(problem, each, device="cpu", mode="test") for each in (source, source.replace("*", "*/")))
print(json.dumps([right.verdict, right.warnings, broken.verdict, broken.message, broken.line]))
"""


@pytest.mark.slow
def test_a_toy_language_is_prebuilt_precompiled_restored_observed_and_explained(tmp_path):
    package = shutil.copytree(Path(kerneljudge.__file__).parent, tmp_path / "site/kerneljudge")
    (package / "languages/toy.py").write_text(MODULE)
    with (package / "languages/__init__.py").open("a") as table:
        table.write(ROW)
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-c", TRIAL]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["accepted", [], "compile_error", "Line 1: Bad toy.", 1]
