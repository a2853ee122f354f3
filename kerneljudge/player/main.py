"""The player's process: the reference's calls first, if they are timed, and then the submission's."""

from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

from kerneljudge.backward import forward_and_backward, weights_of
from kerneljudge.constant_weights import WeightVariation
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.submission import Submission
from kerneljudge.devices.interface import PlayerSide
from kerneljudge.devices.kinds import PLAYER_SIDES
from kerneljudge.languages.host import Host
from kerneljudge.player import fake_gpu, loading
from kerneljudge.player.calls import Caller
from kerneljudge.player.observing import observing
from kerneljudge.player.overruns import watched_for_overruns
from kerneljudge.player.profiling import profiling
from kerneljudge.protocol import Load, Play, Setup, Task, Watch
from kerneljudge.reference import init_inputs, load_reference, make_reference, weight_variation
from kerneljudge.sandbox import Channel
from kerneljudge.weights import copy_weights, counterparts, has_weights_of, weights_checksum

_WATCHERS = {Watch.OWN_KERNELS: observing, Watch.PROFILE: profiling}


def main(supervisor: Channel) -> None:
    play = supervisor.receive(Play)
    task, referee = play.task, Channel(supervisor.take_fd())
    side = PLAYER_SIDES[task.device]
    side.open_device()
    reference = load_reference(task)
    baseline = cache(partial(_make_baseline, reference, task))
    if play.runs_baseline:
        baseline()  # while the referee prepares
    arguments = init_inputs(reference, task, task.device.value)
    setup = referee.receive(Setup)
    arena = side(setup.layout, referee.take_fd(), referee.take_fd())
    caller = Caller(arena, referee, play.heap)
    first_round = caller.serve_baseline(baseline)
    baseline.cache_clear()
    caller.renew_heap()
    order = supervisor.receive(Load)
    with open(supervisor.take_fd(), "rb") as files:
        submission = Submission.model_validate_json(files.read())
    artifacts = open(supervisor.take_fd(), "rb") if order.has_artifacts else None  # noqa: SIM115 (open for good)
    host = Host(supervisor, task, submission, setup.layout)
    with loading.running_submission(host):
        tree = loading.parse(submission)
        if task.device is DeviceKind.CPU:
            fake_gpu.refuse_gpu()
            if any(language.is_interpreted_on_cpu and language.detect(tree) for language in host.languages.values()):
                fake_gpu.treat_as_gpu("cpu")
        loading.restore(host, order.prebuilt, artifacts)
        entry = loading.load_entry(host, reference)
        models = _SubmittedModels(host, reference, entry, setup)
        caller.serve(models.first(arguments), first_round, models.with_copied_weights, partial(_watched, host, arena))


class _SubmittedModels:
    """Makes the submission's model, ready to be called with one call's inputs."""

    def __init__(self, host: Host, reference: ModuleType, entry: Callable[..., Any], setup: Setup) -> None:
        self._host = host
        self._reference = reference
        self._entry = entry
        self._constants = setup.constants
        self._first: Any = None
        self._task = host.task
        self._device = host.task.device.value
        skeleton = setup.layout.inputs.skeleton
        assert isinstance(skeleton, list)
        self._input_count = len(skeleton) - host.task.manifest.backward  # the last holds the output's gradients

    def first(self, arguments: list[Any]) -> Any:
        self._first = self._make(arguments, is_varied=True)
        return self._callable(self._first)

    def with_copied_weights(self, checksum: int) -> Any:
        """A model with the reference's weights, or None if the first one already had them.

        The model is a new one, because the first may have kept something that it computed from its own weights.
        """
        try:
            # Large models are slow to make, so none is made that is not needed.
            if weights_checksum(self._first) == checksum:
                return None
            reference = _make_reference(self._reference, self._task)
            if has_weights_of(reference, self._first):
                return None
            model = self._make(self._arguments(), is_varied=False)
            changed = copy_weights(reference, model)
            del reference
            if self._constants:
                changed = copy_weights(model, self._make(self._arguments(), is_varied=True))
            if not changed:
                return None
            self._first = None  # The caller drops it too, which frees its memory.
            return self._callable(model)
        except Exception as error:
            self._host.log_fallback("the reference's weights were not copied in", error)
            return None

    def _arguments(self) -> list[Any]:
        return init_inputs(self._reference, self._task, self._device)

    def _make(self, arguments: list[Any], *, is_varied: bool) -> Any:
        variation = WeightVariation(self._task.weight_seed, self._constants) if is_varied and self._constants else None
        return loading.make_model(self._host, self._entry, arguments, self._input_count, self._device, variation)

    def _callable(self, model: Any) -> Any:
        if not self._task.manifest.backward:
            return model
        return partial(forward_and_backward, model, counterparts(_make_reference(self._reference, self._task), model))


def _watched(host: Host, side: PlayerSide, watch: Watch, model: Callable[..., Any]) -> Callable[..., Any]:
    if watch is Watch.OVERRUNS:
        return watched_for_overruns(model, side.layout.outputs, host)

    def call(*arguments: object) -> object:
        with _WATCHERS[watch](host, side):
            return model(*arguments)

    return call


def _make_reference(reference: ModuleType, task: Task) -> Any:
    return make_reference(reference, task, weight_variation(task))


def _make_baseline(reference: ModuleType, task: Task) -> Any:
    baseline = _make_reference(reference, task)
    return partial(forward_and_backward, baseline, weights_of(baseline)) if task.manifest.backward else baseline
