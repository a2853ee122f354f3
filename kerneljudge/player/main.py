"""The player's process: the reference's calls first, if they are timed, and then the submission's."""

from kerneljudge.contract import DeviceKind
from kerneljudge.devices.kinds import PLAYER_SIDES
from kerneljudge.languages import triton_ahead
from kerneljudge.languages.host import Host
from kerneljudge.player import loading, pretend
from kerneljudge.player.calls import Caller
from kerneljudge.protocol import Play, Setup
from kerneljudge.reference import construct, init_inputs, load_reference
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    order = supervisor.receive(Play)
    task, source, device = order.entrant.task, order.entrant.source, order.entrant.task.device.value
    referee = Channel(supervisor.take_fd())
    rehearsed = open(supervisor.take_fd(), "rb") if order.has_triton_cache else None  # noqa: SIM115 (open for good)
    # All of this goes on while the referee prepares.
    PLAYER_SIDES[task.device].open_device()
    reference = load_reference(task)
    baseline = (
        construct(reference.Model, init_inputs(reference, task, device), task, device) if order.is_timed else None
    )
    arguments = init_inputs(reference, task, device)
    layout = referee.receive(Setup).layout
    caller = Caller(PLAYER_SIDES[task.device](layout, referee.take_fd(), referee.take_fd()), referee, order.heap)
    first_round = caller.serve_baseline(baseline)
    del baseline
    caller.renew_heap()
    with loading.running_submission(Host(supervisor, rehearsing=False), source):
        tree = loading.parse(source)
        if task.device is DeviceKind.CPU:
            pretend.refuse_gpu()
            if loading.imports(tree, "triton"):
                pretend.treat_as_gpu("cpu")
        triton_ahead.fill_cache(order.triton_kit, rehearsed)
        entry = loading.find_entry(loading.run_submission(source, reference), tree, order.entrant.entry)
        inputs = len(layout.inputs.skeleton) if isinstance(layout.inputs.skeleton, list) else 1
        caller.serve(loading.make_model(entry, arguments, inputs, task, device), first_round)
