"""The referee's process: answers each of the supervisor's requests with a ruling."""

import traceback
from collections.abc import Iterator
from functools import partial

import torch

from kerneljudge.contract import DeviceKind, Manifest, Precision, Remark, Timing
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.devices.preloading import first_order, usual_steps
from kerneljudge.protocol import (
    CheckSubmission,
    LookAtDevice,
    Prepare,
    Ruling,
    StandBy,
    Style,
    TimeBaseline,
    TimeSubmission,
    Turn,
    Warmed,
    WarmUp,
    Watch,
)
from kerneljudge.referee import clock
from kerneljudge.referee.answers import Answers, CheckCrashed
from kerneljudge.referee.audit import prepare_answers
from kerneljudge.referee.baseline import Baseline, BaselineFailed
from kerneljudge.referee.flaws import BrokenByFamily, UnsoundProblem, is_out_of_memory
from kerneljudge.referee.rounds import Rounds, WrongAnswer
from kerneljudge.referee.tolerance import Tolerance
from kerneljudge.referee.work import count_work
from kerneljudge.reference import account_of
from kerneljudge.sandbox import Brake, Channel, ChannelClosed, ProtocolError

_WARM_UPS = 3  # untimed calls, after which a submission has made whatever it keeps
_LAST_LOOKS = 20
_TRIED_COPYING = (
    "The model's own weights differ from the reference's, so this is with those copied in, by name and then by shape. "
    "Layers that are made in the reference's order, and initialised as it does, need no copying."
)


def main(supervisor: Channel) -> None:
    order = supervisor.receive(StandBy)
    REFEREE_SIDES[order.device].stand_by(order.kernels)
    try:
        referee = _Referee(order.device, _await_turn(supervisor, order.device), supervisor)
        supervisor.send(Ruling())
        while True:
            request = supervisor.receive(TimeBaseline, CheckSubmission, TimeSubmission, LookAtDevice)
            supervisor.send(referee.look() if isinstance(request, LookAtDevice) else referee.rule_on(request))
    except ChannelClosed:
        raise
    except UnsoundProblem as error:
        supervisor.send(Ruling(flaw=Remark(kind=error.kind, message=f"The problem is unsound: {error}.")))
    except BrokenByFamily as broken:
        supervisor.send(Ruling(broken_by=broken.family))
    except BaselineFailed as error:
        supervisor.send(Ruling(fault=str(error)))
    except Exception as error:
        traceback.print_exc()
        supervisor.send(Ruling(fault=account_of(error)))


class _Study:
    """What the referee learns from the reference alone."""

    def __init__(self, order: WarmUp | Prepare) -> None:
        # What this allocates stays in PyTorch's cache, so a greedy submission can hardly starve the referee later.
        self.answers = prepare_answers(order.task)
        self.work = count_work(self.answers.models, order.task.manifest) if order.is_timed else None


def _preloading_steps(device: str) -> Iterator[torch.Tensor]:
    yield from usual_steps(device, (torch.float32, torch.float64))
    want = torch.randn(64, 64, device=device)  # to word a wrong answer takes several more kernels
    Tolerance.derive("output", Manifest(title="Any"), [(want, want.double())]).judge(-want, want, want.double())
    yield want


def _await_turn(supervisor: Channel, device: DeviceKind) -> _Study:
    kind, study = REFEREE_SIDES[device], None
    order = first_order(supervisor, kind, _preloading_steps(device.value), WarmUp, Prepare)
    if isinstance(order, WarmUp):
        if order.task.manifest.precision is not Precision.PYTORCH:  # its limits follow from cuDNN's choice
            study = kind.in_spare_memory(partial(_Study, order))
        supervisor.send(Warmed())
        order = supervisor.receive(Prepare)
    return study or _Study(order)


class _Referee:
    def __init__(self, device: DeviceKind, study: _Study, supervisor: Channel) -> None:
        link, brake = Channel(supervisor.take_fd()), Brake(supervisor.take_fd())
        self._supervisor, self._kind = supervisor, REFEREE_SIDES[device]
        self._answers, self._work = study.answers, study.work
        self._kind.trim()
        side = self._kind(clock.plan_layout(self._answers.models, self._kind))
        self._rounds = Rounds(side, link, brake, self._answers, lambda turn: supervisor.send(Turn(of_player=turn)))
        self._baseline: Baseline | None = None
        self._warm_up_us = 0.0  # of the submission's last warm-up call
        self._has_copied_weights = False

    def rule_on(self, request: object) -> Ruling:
        timing = baseline = wrong = player_lost = None
        try:
            if isinstance(request, TimeBaseline):
                self._baseline = self._start_baseline(request)
            elif isinstance(request, CheckSubmission):
                self._check(is_profiled=request.is_profiled)
            else:
                assert self._baseline is not None and isinstance(request, TimeSubmission)
                timing = self._time_submission(self._baseline, may_capture=request.may_capture)
                baseline = self._baseline.timing()
        except clock.CaptureFailed:
            return Ruling(has_failed_capture=True)
        except (WrongAnswer, CheckCrashed) as error:
            wrong = str(error)
        except ChannelClosed:
            player_lost = "it closed its connection to the referee"
        except ProtocolError as error:
            player_lost = f"it sent the referee {error}"
        except RuntimeError as error:
            # All of this worked before the submission came, which must not earn itself a `judge_error` and a retry.
            if isinstance(request, TimeBaseline) or not is_out_of_memory(error):
                raise
            return Ruling(is_crowded_out=True)
        return Ruling(
            checks=self._answers.checks,
            calls_checked=self._answers.calls_checked,
            timing=timing,
            baseline=baseline,
            work=self._work,
            fastest_us=clock.fastest_us(self._rounds.side, timing) if timing else 0,
            has_copied_weights=self._has_copied_weights,
            families=self._answers.limits.families,
            warnings=tuple(self._answers.limits.warnings),
            wrong=wrong,
            player_lost=player_lost,
        )

    def look(self) -> Ruling:
        looks = (self._rounds.side.conditions(needs_host=True) for _ in range(_LAST_LOOKS))
        return Ruling(is_still_disturbed=any(found.disturbance for found in looks))

    def _time_submission(self, baseline: Baseline, *, may_capture: bool) -> Timing:
        timer = clock.Clock(
            self._rounds,
            baseline.lookout,
            baseline.empty,
            clock.FOR_SUBMISSION,
            self._warm_up_us,
            self._answers.limits.variations,
            may_capture=may_capture,
        )
        return timer.measure(baseline.keep_pace)

    def _start_baseline(self, order: TimeBaseline) -> Baseline:
        if not order.has_own_player:
            return Baseline(self._rounds, has_own_player=False, may_capture=order.may_capture)
        link, brake = Channel(self._supervisor.take_fd()), Brake(self._supervisor.take_fd())
        side = self._kind(self._rounds.side.layout)
        answers = Answers(self._answers.models, self._answers.limits)
        return Baseline(Rounds(side, link, brake, answers, lambda _: None), has_own_player=True, may_capture=False)

    def _check(self, *, is_profiled: bool) -> None:
        self._rounds.begin(is_baseline=False)
        try:
            self._rounds.play(1, Style.WARM_UP, watch=Watch.OVERRUNS)
        except WrongAnswer as first:
            if not self._rounds.copy_weights():
                raise
            self._has_copied_weights = True
            self._rounds.begin(is_baseline=False)
            try:
                self._rounds.play(1, Style.WARM_UP, watch=Watch.OVERRUNS)
            except WrongAnswer as second:
                raise WrongAnswer(f"{second} {_TRIED_COPYING}") from first
        variations = self._answers.limits.variations
        for call in range(2, max(1 + len(variations), _WARM_UPS) + 1):
            watch = Watch.OWN_KERNELS if call == _WARM_UPS else None
            played = self._rounds.play(1, Style.WARM_UP, watch=watch, variations=variations[call - 2 : call - 1])
            if call == _WARM_UPS:
                self._warm_up_us = played.elapsed_us
        if is_profiled:
            self._rounds.play(1, Style.WARM_UP, watch=Watch.PROFILE)
