"""A sandboxed process that starts one of the tools on a new Python, since neither can watch one that is running."""

import os
import subprocess
import sys
from pathlib import Path

import torch

from kerneljudge.devices.layout import Layout
from kerneljudge.protocol import Task
from kerneljudge.referee.models import Models
from kerneljudge.sandbox import Channel
from kerneljudge.tools import nsight, one_call, sanitizer
from kerneljudge.tools.messages import MAX_TEXT_LENGTH, OneCall, RunTool, ToolFinished

_OUTPUT = "tool.out"
_MOST_READ_BYTES = 1 << 20
_READING_S = 20


def main(supervisor: Channel) -> None:
    order = supervisor.receive(RunTool)
    call = OneCall(task=order.task, layout=_layout(order.task), is_profiled=order.check is None)
    torch.cuda.empty_cache()
    Path(one_call.ORDER).write_text(call.model_dump_json())
    if order.check:
        command, settings = sanitizer.command(order.program, order.check), sanitizer.ENVIRONMENT
    else:
        command, settings = nsight.command(order.program), nsight.ENVIRONMENT
    os.environ.update(settings, PYTHONPATH=_linked_packages())
    command += [sys.executable, "-P", "-u", "-m", one_call.__name__, str(supervisor.fileno())]
    try:
        with open(_OUTPUT, "wb") as output:
            subprocess.run(command, stdout=output, stderr=output, pass_fds=[supervisor.fileno()], timeout=order.limit_s)
    except subprocess.TimeoutExpired:
        findings = sanitizer.read_findings(_text(sanitizer.LOG))
        supervisor.send(ToolFinished(findings=tuple(findings), is_out_of_time=True))
        return
    if order.check:
        log = _text(sanitizer.LOG) or _text(_OUTPUT)
        supervisor.send(
            ToolFinished(findings=tuple(sanitizer.read_findings(log)), fault=_fault(sanitizer.read_fault(log)))
        )
    elif Path(nsight.REPORT).exists():
        table = subprocess.run(nsight.reading_command(order.program), capture_output=True, timeout=_READING_S).stdout
        counters = nsight.read_counters(text := table.decode(errors="replace"))
        fault = None if counters else _fault(nsight.read_fault(_text(_OUTPUT) + text) or "its report has no kernels")
        finished = ToolFinished(counters=tuple(counters), has_report=True, fault=fault)
        supervisor.send(finished, [os.open(nsight.REPORT, os.O_RDONLY)])
    else:
        supervisor.send(ToolFinished(fault=_fault(nsight.read_fault(_text(_OUTPUT)) or "it wrote no report")))


def _layout(task: Task) -> Layout:
    """What a referee would tell a player. The reference runs here, so that the tool does not watch it."""
    models = Models(task)
    models.study()
    return Layout(inputs=models.inputs, outputs=models.outputs, changed=models.changed, max_calls=1, heap_bytes=0)


def _linked_packages() -> str:
    """A folder that leads to the packages outside Python's own. A sandbox may read those, but not list their folder."""
    (folder := Path(".packages").resolve()).mkdir()
    for name, module in list(sys.modules.items()):
        if "." not in name and (file := getattr(module, "__dict__", {}).get("__file__")):
            path = Path(file).parent if "__path__" in vars(module) else Path(file)
            is_own = any(path.is_relative_to(root) for root in (sys.prefix, sys.base_prefix, os.getcwd()))
            if not is_own and path.name.partition(".")[0] == name:
                (folder / path.name).symlink_to(path)
    return str(folder)


def _fault(tools_own: str | None) -> str | None:
    """The submission's failure comes first, since all that a tool says of it is its exit status."""
    if failure := _text(one_call.FAILURE):
        return f"the call failed under it, with {failure}"[:MAX_TEXT_LENGTH]
    return tools_own and tools_own[:MAX_TEXT_LENGTH]


def _text(name: str) -> str:
    if not os.path.isfile(name):
        return ""
    with open(name, "rb") as file:
        return file.read(_MOST_READ_BYTES).decode(errors="replace")
