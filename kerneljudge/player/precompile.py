"""Runs a file with no device, so that its extensions and kernels are compiled before the device is taken."""

from contextlib import ExitStack
from typing import Any

import torch

from kerneljudge.backward import ask_for_gradients, forward_and_backward, output_gradients, weights_of
from kerneljudge.build import archive
from kerneljudge.languages.host import BuildFailed, Host
from kerneljudge.player import fake_gpu, loading
from kerneljudge.protocol import Precompile, Precompiled
from kerneljudge.reference import init_inputs, load_reference
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    """Reports only what would happen on the device too: a file that is not Python, or a build that stops it."""
    order = supervisor.receive(Precompile)
    host = Host(supervisor, order.task, order.submission, layout=None)
    with loading.running_submission(host):
        tree = loading.parse(host.submission)
        contexts = {
            language: context
            for language in host.languages.values()
            if language.detect(tree) and (context := language.precompiling(order.capability))
        }
        if not contexts:
            return
        fake_gpu.refuse_gpu()
        if order.capability:
            fake_gpu.claim_gpu(order.capability)
            fake_gpu.treat_as_gpu("meta")
        # A guess that reached a source could fail a build which the device would never ask for.
        if all(language.ignores_float_values for language in contexts):
            fake_gpu.guess_floats()
        with ExitStack() as stack:
            for context in contexts.values():
                stack.enter_context(context)
            try:
                _run_file(host, calls_model=order.capability is not None)
            except BuildFailed:
                raise
            except BaseException as error:
                host.log_fallback("precompiling stopped early, so the player compiles the rest", error)
        _send_artifacts(host)


def _run_file(host: Host, *, calls_model: bool) -> None:
    reference = load_reference(host.task)
    entry = loading.load_entry(host, reference)
    # Tensors on the meta device have no data, so this is quick whatever the problem's size.
    with torch.device("meta"):
        inputs = reference.get_inputs() if calls_model else []  # the first operator there imports SymPy, and more
        model = loading.make_model(host, entry, init_inputs(reference, host.task, "meta"), len(inputs), "meta")
        if calls_model and host.task.manifest.backward:
            call_with_backward(model, inputs)
        elif calls_model:
            model(*inputs)


def call_with_backward(model: Any, inputs: list[Any]) -> None:
    ask_for_gradients(inputs)
    with torch.enable_grad():
        upstream = output_gradients(model(*inputs))
    forward_and_backward(model, weights_of(model), *inputs, upstream)


def _send_artifacts(host: Host) -> None:
    folders = {name: folder for name, language in host.languages.items() if (folder := language.artifact())}
    if folders:
        with archive.pack(folders) as packed:
            host.tell(Precompiled(), [packed.fileno()])
