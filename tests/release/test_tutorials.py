"""The README's example, the tutorials and earlier releases' programs do what they show.

Each page is followed from top to bottom, in an empty folder.

- A block after a paragraph that says "Save this as `NAME`" is written to that file.
- In a `console` block, each line that starts with `$ ` is run, and the lines up to the next one are what it prints.
  A line of `...` stands for any lines, and ` ...` for the rest of its own. Ids and ports may differ, and so may
  numbers, unless the block is marked `console exact`. Other blocks are not run.
- `kerneljudge serve` and `kerneljudge worker` go on running, as they would in a terminal of their own.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.processes import eventually, program, running

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md")), *sorted(ROOT.glob("tests/release/*.md"))]

BLOCK = re.compile(r"(?P<before>(?:^.+\n)+)\n```(?P<kind>[\w +]*)\n(?P<text>(?s:.*?))^```$", re.M)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
LONG_RUNNING = re.compile(r"kerneljudge (serve|worker)\b(?! --check)")
REPEATED_UNTIL_READY = re.compile(r"kerneljudge contest standings")
SHOWN_URL = "http://127.0.0.1:8000"
ID = re.compile(r"\b[0-9a-f]{16}\b")
NUMBER = re.compile(r"<?\d+(?:[,.]\d+)*(?:e[-+]?\d+)?")
PROGRESS = re.compile(r"(?!\.\.\.$).*\S\.\.\.|judged [━╸╺ ].*")  # A terminal shows these only while they last.
ANY_WARNINGS = r"(?:warning: .*\n)*"  # A busy machine adds some.


def tidied(output, is_exact):
    lines = (" ".join(line.split()) for line in output.splitlines())
    text = ID.sub("ID", "".join(f"{line}\n" for line in lines if line and not PROGRESS.fullmatch(line)))
    return text if is_exact else NUMBER.sub("N", text)


def matches(shown, printed, is_exact=False):
    pattern = ""
    for line in tidied(shown, is_exact).splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ANY_WARNINGS + re.escape(line).replace(re.escape(" ..."), ".*") + r"\n"
    return re.fullmatch(pattern + ANY_WARNINGS, tidied(printed, is_exact)) is not None


class Reader:
    """Types a page's commands. What one exports is there for the next."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.stack = stack
        self.url = None
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "COLUMNS": "120",
        }

    def follow(self, page):
        """Returns how many commands it ran."""
        count = 0
        for block in BLOCK.finditer(page):
            if name := re.search(r"Save\sthis\sas\s`(.+?)`", block["before"]):
                (self.folder / name[1]).write_text(block["text"])
            elif block["kind"].startswith("console"):
                for command, shown in COMMAND.findall(block["text"]):
                    self.check(command, shown, is_exact=block["kind"] == "console exact")
                    count += 1
        return count

    def check(self, command, shown, is_exact):
        if LONG_RUNNING.search(command):
            self.start(command, shown)
            return
        deadline = time.monotonic() + (300 if REPEATED_UNTIL_READY.match(command) else 0)
        while not matches(shown, printed := self.run(command, may_fail=bool(shown)), is_exact):
            assert time.monotonic() < deadline, f"$ {command}\n{printed}\nThe page shows:\n{shown}"
            time.sleep(2)

    def run(self, command, may_fail):
        if "curl " in command:
            program("curl")
        if SHOWN_URL in command:
            command = command.replace(SHOWN_URL, self.url)
        exported = self.folder.parent / "exported"
        script = f"{command}\nstatus=$?; env -0 > {shlex.quote(str(exported))}; exit $status"
        done = subprocess.run(["bash", "-c", script], **self.options(subprocess.PIPE), text=True)
        assert may_fail or done.returncode == 0, f"$ {command}\n{done.stdout}"
        self.environment = dict(each.split("=", 1) for each in exported.read_text().split("\0") if each)
        return done.stdout.replace(self.url or SHOWN_URL, SHOWN_URL)

    def start(self, command, shown):
        """Waits until it has printed what the page shows. A service takes a free port in place of 8000."""
        is_service = "kerneljudge serve" in command
        script = f"exec env {command} --port 0" if is_service else f"exec env {command}"
        log = self.folder.parent / ("service.log" if is_service else "worker.log")
        with log.open("w") as file:
            process = self.stack.enter_context(running(["bash", "-c", script], **self.options(file)))

        def has_started():
            assert process.poll() is None, f"$ {command}\n{log.read_text()}"
            return matches(shown, log.read_text())

        try:
            eventually(has_started, timeout_s=300)
        finally:
            print(f"$ {command}\n{log.read_text()}")
        if is_service:
            self.url = re.search(r"Serving on (\S+)", log.read_text())[1]

    def options(self, output):
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        return {"cwd": self.folder, "env": self.environment, **streams}


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_s_commands_print_what_it_shows(page, tmp_path):
    text = page.read_text()
    (tmp_path / "work").mkdir()
    with ExitStack() as stack:
        count = Reader(tmp_path / "work", stack).follow(text)
    assert count == len(re.findall(r"^\$ ", text, re.M)) > 0


@pytest.mark.parametrize(
    ("shown", "printed", "is_exact", "is_same"),
    [
        ("accepted: 1.5 µs\n...", "building...\naccepted: 1,200.0 µs\nmore", False, True),
        ("accepted: 1.5 µs", "accepted: 2.5 µs\nwarning: The cores were busy.", False, True),
        ("accepted: 1.5 µs\n...", "wrong_answer: 1.5 µs", False, False),
        ("accepted: ...", "accepted: right\nmore", False, False),
        ("accepted\nwarning: No kernel ran.", "accepted", False, False),
        ("pass@1  0.500", "pass@1 0.500", True, True),
        ("pass@1  0.500", "pass@1 0.750", True, False),
    ],
)
def test_only_what_a_page_leaves_open_may_differ(shown, printed, is_exact, is_same):
    assert matches(shown, printed, is_exact) is is_same
