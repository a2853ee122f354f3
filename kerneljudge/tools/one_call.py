"""The program that a tool watches. It loads the submission as a player does, and calls it on ordinary tensors.

Nothing checks its outputs. Each tensor has an allocation of its own, so that the sanitizer sees an access beside it.
"""

import os
import sys
import traceback
from pathlib import Path

import torch

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.submission import Submission
from kerneljudge.devices.tensors import flatten, unflatten
from kerneljudge.languages.host import Host
from kerneljudge.player import loading
from kerneljudge.player.precompile import call_with_backward
from kerneljudge.protocol import Load
from kerneljudge.reference import init_inputs, load_reference
from kerneljudge.sandbox import Channel
from kerneljudge.tools.messages import OneCall

ORDER = "call.json"
FAILURE = "failure.txt"


def call_once(supervisor: Channel) -> None:
    order, load = OneCall.model_validate_json(Path(ORDER).read_bytes()), supervisor.receive(Load)
    task, device = order.task, order.task.device.value
    with open(supervisor.take_fd(), "rb") as files:
        host = Host(supervisor, task, Submission.model_validate_json(files.read()), order.layout)
    reference = load_reference(task)
    skeleton, tensors = flatten(list(reference.get_inputs()), "input")
    for language in host.languages.values():
        language.install()
    loading.restore(host, load.prebuilt, open(supervisor.take_fd(), "rb") if load.has_artifacts else None)  # noqa: SIM115
    entry = loading.load_entry(host, reference)
    assert isinstance(skeleton, list)
    model = loading.make_model(host, entry, init_inputs(reference, task, device), len(skeleton), device)

    def call(*, is_profiled: bool) -> None:
        moved = (each.detach().to(device, copy=True).requires_grad_(each.requires_grad) for each in tensors.values())
        inputs = unflatten(skeleton, moved)
        if is_profiled and task.device is DeviceKind.CUDA:
            torch.cuda.profiler.start()
        if task.manifest.backward:
            call_with_backward(model, inputs)
        else:
            model(*inputs)
        if task.device is DeviceKind.CUDA:
            torch.cuda.synchronize()

    call(is_profiled=False)
    if order.is_profiled:  # by now it has done its compiling and autotuning
        call(is_profiled=True)


if __name__ == "__main__":
    failure = Path(FAILURE).resolve()
    channel = Channel(int(sys.argv.pop()))
    os.set_inheritable(channel.fileno(), False)
    try:
        call_once(channel)
    except BaseException as error:
        failure.write_text(traceback.format_exception_only(error)[0].partition("\n")[0], errors="replace")
        raise
