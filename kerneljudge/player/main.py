"""The player's process."""

import faulthandler
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from kerneljudge.contract import DeviceKind
from kerneljudge.devices.kinds import PLAYER_SIDES
from kerneljudge.languages import LANGUAGES
from kerneljudge.languages.host import BuildFailed, Host
from kerneljudge.player import failures, loading, pretend
from kerneljudge.player.calls import Caller
from kerneljudge.protocol import Loading, Play, Rehearse, Setup
from kerneljudge.reference import construct, init_inputs, load_reference
from kerneljudge.sandbox import Channel, ChannelClosed


def play(supervisor: Channel) -> None:
    order = supervisor.receive(Play)
    task, source, device = order.entrant.task, order.entrant.source, order.entrant.task.device.value
    host, referee = Host(supervisor, rehearsing=False), Channel(supervisor.take_fd())
    layout = referee.receive(Setup).layout
    side = PLAYER_SIDES[task.device](layout, referee.take_fd(), referee.take_fd())
    caller = Caller(side, referee, side.use_heap(order.heap) if order.heap else nullcontext)
    reference = load_reference(task)
    arguments = init_inputs(reference, task, device)
    first_round = caller.calibrate()
    if source is None:
        caller.serve(construct(reference.Model, arguments, task, device), first_round)
    with _running_submission(host, source):
        tree = loading.parse(source)
        if task.device is DeviceKind.CPU:
            pretend.refuse_gpu()
            if loading.imports(tree, "triton"):
                pretend.treat_cpu_as_gpu()
        entry = loading.find_entry(loading.run_submission(source, reference), tree, order.entrant.entry)
        inputs = len(layout.inputs.skeleton) if isinstance(layout.inputs.skeleton, list) else 1
        caller.serve(loading.make_model(entry, arguments, inputs, task, device), first_round)


def rehearse(supervisor: Channel) -> None:
    """Reports only what would happen on the device too: a file that is not Python, or a build that stops it."""
    order = supervisor.receive(Rehearse)
    task, source = order.entrant.task, order.entrant.source or ""
    host = Host(supervisor, rehearsing=True)
    with _running_submission(host, source):
        tree = loading.parse(source)
        if "cpp_extension" not in source:
            return
        pretend.refuse_gpu()
        if order.capability:
            pretend.claim_gpu(order.capability)
            pretend.treat_cpu_as_gpu()
        try:
            reference = load_reference(task)
            module = loading.run_submission(source, reference)
            if not host.builds:
                entry = loading.find_entry(module, tree, order.entrant.entry)
                loading.make_model(entry, init_inputs(reference, task, "cpu"), 0, task, "cpu")
        except BuildFailed:
            raise
        except BaseException:
            return


@contextmanager
def _running_submission(host: Host, source: str) -> Iterator[None]:
    for language in LANGUAGES:
        language.install(host)
    sys.argv = [failures.SUBMISSION_FILE]
    faulthandler.enable(all_threads=False)  # a crash in a kernel's host code then logs the line that called it
    host.tell(Loading())
    try:
        yield
    except ChannelClosed:
        raise
    except BaseException as error:
        failure = failures.explain(error, source)
        if not failure.from_build:
            with suppress(Exception):  # the submission may have closed or replaced stderr
                failures.print_traceback(error)
        host.tell(failure)
