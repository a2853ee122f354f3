"""The wheel, outside the checkout. It is given only the packages that it declares, from this environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kerneljudge.build.request import Prebuilt
from kerneljudge.client import Client
from kerneljudge.contract import Phase
from tests.prebuilt import prebuilt
from tests.processes import running
from tests.samples import submission

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def no_search_path(monkeypatch):
    """A checkout on PYTHONPATH would be imported in place of the wheel."""
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By way of the source archive, as an index would build it."""
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def needs(distribution, extras, found):
    for line in distribution.requires or ():
        wanted = Requirement(line)
        key = (canonicalize_name(wanted.name), *wanted.extras)
        if key not in found and (
            not wanted.marker or any(wanted.marker.evaluate({"extra": each}) for each in ("", *extras))
        ):
            found[key] = distribution if key[0] == "kerneljudge" else metadata.distribution(wanted.name)
            needs(found[key], wanted.extras, found)
    return found


class Installation:
    def __init__(self, wheel, folder):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self.program = folder, folder / "venv/bin/kerneljudge"
        self.packages = next(folder.glob("venv/lib/python*/site-packages"))
        install = ["-m", "pip", "--python", folder / "venv/bin/python", "install", "--no-index", "--no-deps", wheel]
        subprocess.run([sys.executable, *install], check=True, capture_output=True)

    def add(self, *extras):
        own = next(iter(metadata.distributions(name="kerneljudge", path=[str(self.packages)])))
        for each in needs(own, extras, {}).values():
            for name in {file.parts[0] for file in each.files if each is not own} - {"..", "__pycache__"}:
                if not (self.packages / name).exists():
                    (self.packages / name).symlink_to(each.locate_file(name))

    def run(self, *arguments):
        return subprocess.run([self.program, *arguments], cwd=self.folder, capture_output=True, text=True)

    def serving(self, *options):
        return running(
            [self.program, "serve", "--port=0", *options], cwd=self.folder, stdout=subprocess.PIPE, text=True
        )


def test_each_extra_brings_what_its_verbs_need_and_a_verb_that_lacks_one_names_it(wheel, tmp_path):
    installed = Installation(wheel, tmp_path)
    installed.add()
    assert not (installed.packages / "torch").exists()
    assert len(json.loads(installed.run("problem", "list", "--json").stdout)) == 29
    assert [installed.run("problem", *words).returncode for words in (["new", "own"], ["get", "softmax"])] == [0, 0]
    for words, extra in [(["judge", "softmax", "softmax/solution.py"], "worker"), (["serve"], "server")]:
        refused = installed.run(*words)
        assert (refused.returncode, f"its `{extra}` extra" in refused.stderr) == (2, True), refused

    installed.add("server")
    assert "its `worker` extra" in installed.run("serve", "--port=0").stderr
    with installed.serving("--no-worker") as server:
        url = server.stdout.readline().split()[-1]
        assert {httpx.get(url + path).status_code for path in ("/problems/softmax", "/static/site.js")} == {200}


def test_the_wheel_judges_with_its_own_problems_and_headers_and_serves(wheel, tmp_path):
    installed = Installation(wheel, tmp_path)
    # The sandbox follows no link out of an environment, so PyTorch's is added to the path, behind the wheel.
    (installed.packages / "more.pth").write_text(sysconfig.get_path("purelib"))
    for versions in Path(sysconfig.get_path("purelib")).glob("triton-*.dist-info"):
        shutil.copytree(versions, installed.packages / versions.name)
    shutil.copy(Path(sys.executable).with_name("ninja"), tmp_path / "venv/bin")
    # Prebuilt libraries are named by their tools and sources. So the wheel finds these only if it lacks none of them.
    for part in (Prebuilt.HEAP, Prebuilt.FAST_LIBRARY):
        prebuilt(part)
    solution = installed.packages / "kerneljudge/problems/softmax/submissions/accepted/cpp_rows.py"
    result = json.loads(installed.run("judge", "softmax", solution, "--device=cpu", "--mode=test", "--json").stdout)
    assert (result["verdict"], result["builds"][0]["method"]) == ("accepted", "fast"), result
    assert Phase.SETTING_UP not in result["phases_s"], result
    token = installed.run("user", "add", "alpha").stdout.strip()
    with installed.serving("--device=cpu") as server, Client(server.stdout.readline().split()[-1], token) as client:
        source = submission("return x.softmax(-1)", header="import kerneljudge; print(kerneljudge.__file__)")
        result = client.wait(client.submit("softmax", source, mode="test").id).result
    assert (result.verdict, result.log.startswith(os.path.realpath(installed.packages))) == ("accepted", True), result


def test_the_lock_file_pins_all_that_the_images_need_within_its_bounds():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (CHECKOUT / "requirements.lock").read_text(), re.MULTILINE))
    extras = (line for name in ("server", "worker", "jax") for line in project["optional-dependencies"][name])
    for wanted in map(Requirement, (*project["dependencies"], *extras)):
        assert wanted.name == "kerneljudge" or pins[wanted.name] in wanted.specifier, wanted
