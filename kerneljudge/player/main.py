"""The player's process: the reference's calls first, if they are timed, and then the submission's."""

import copy
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import torch

from kerneljudge.contract import DeviceKind
from kerneljudge.devices.kinds import PLAYER_SIDES
from kerneljudge.devices.preloading import first_order, usual_steps
from kerneljudge.languages import triton_ahead
from kerneljudge.languages.host import Host
from kerneljudge.player import loading, pretend
from kerneljudge.player.calls import Caller
from kerneljudge.player.observing import observing
from kerneljudge.player.profiling import profiling
from kerneljudge.player.weights import copy_weights
from kerneljudge.protocol import Load, Play, Setup, StandBy, Task, Warmed, WarmUp, Watch
from kerneljudge.reference import construct, init_inputs, load_reference
from kerneljudge.sandbox import Channel

_Prepared = tuple[ModuleType, Any, list[Any]]  # the reference, the baseline if it is timed, and a model's arguments
_WATCHERS = {Watch.OWN_KERNELS: observing, Watch.PROFILE: profiling}


def main(supervisor: Channel) -> None:
    kind = supervisor.receive(StandBy).device
    side = PLAYER_SIDES[kind]
    side.stand_by()
    play, (reference, baseline, arguments) = _await_turn(supervisor, kind)
    task, device, referee = play.task, play.task.device.value, Channel(supervisor.take_fd())
    layout = referee.receive(Setup).layout
    arena = side(layout, referee.take_fd(), referee.take_fd())
    caller = Caller(arena, referee, play.heap)
    first_round = caller.serve_baseline(baseline)
    del baseline
    caller.renew_heap()
    order = supervisor.receive(Load)
    source = play.entrant.source
    rehearsed = open(supervisor.take_fd(), "rb") if order.has_triton_cache else None  # noqa: SIM115 (open for good)
    host = Host(supervisor, task, source, layout)
    with loading.running_submission(host):
        tree = loading.parse(source)
        if task.device is DeviceKind.CPU:
            pretend.refuse_gpu()
            if loading.imports(tree, "triton"):
                pretend.treat_as_gpu("cpu")
        triton_ahead.fill_cache(order.triton_kit, rehearsed)
        entry = loading.find_entry(loading.run_submission(source, reference), tree, play.entrant.entry)
        inputs = len(layout.inputs.skeleton) if isinstance(layout.inputs.skeleton, list) else 1
        model = loading.make_model(host, entry, arguments, inputs, device)

        def with_weights() -> Any:
            """The model has been called, and may have kept what it made of its old weights. So it is made again."""
            with suppress(Exception):
                renewed = loading.make_model(host, entry, init_inputs(reference, task, device), inputs, device)
                return renewed if copy_weights(_make_reference(reference, task), renewed) else None
            return None

        caller.serve(model, first_round, with_weights, lambda watch: _WATCHERS[watch](host, arena))


def _await_turn(supervisor: Channel, kind: DeviceKind) -> tuple[Play, _Prepared]:
    """The player prepares while the referee does."""
    side, prepared = PLAYER_SIDES[kind], None
    order = first_order(supervisor, side, usual_steps(kind.value, (torch.float32,)), WarmUp, Play)
    if isinstance(order, WarmUp):
        prepared = side.in_spare_memory(partial(_prepare, order))
        supervisor.send(Warmed())
        order = supervisor.receive(Play)
    return order, prepared or _prepare(order)


def _prepare(order: WarmUp | Play) -> _Prepared:
    reference = load_reference(task := order.task)
    baseline = _make_baseline(reference, task) if order.is_timed else None
    return reference, baseline, init_inputs(reference, task, task.device.value)


def _make_reference(reference: ModuleType, task: Task) -> Any:
    return construct(reference.Model, init_inputs(reference, task, task.device.value), task, task.device.value)


def _make_baseline(reference: ModuleType, task: Task) -> Any:
    baseline = _make_reference(reference, task)

    def call_a_copy() -> None:
        with torch.device(task.device.value):
            inputs = reference.get_inputs()
        copy.deepcopy(baseline)(*inputs)

    PLAYER_SIDES[task.device].load_kernels(call_a_copy)
    return baseline
