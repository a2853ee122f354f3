"""The referee's process. It prepares one case of a problem, and then judges one player after another on it."""

import time
import traceback

from kerneljudge.contract import Remark
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.protocol import (
    Attach,
    CallWork,
    CatchUp,
    CheckSubmission,
    DrawAhead,
    LookAtDevice,
    Prepare,
    Ruling,
    Style,
    TimeBaseline,
    TimeSubmission,
    Turn,
    WarmUpBaseline,
    Watch,
)
from kerneljudge.referee import clock
from kerneljudge.referee.answers import Answers, CheckCrashed
from kerneljudge.referee.audit import prepare_answers
from kerneljudge.referee.baseline import Baseline, BaselineFailed
from kerneljudge.referee.flaws import BrokenByFamily, UnsoundProblem, is_device_usable, is_out_of_memory, why_not_opened
from kerneljudge.referee.rounds import Rounds, WrongAnswer
from kerneljudge.referee.samples import Lookout
from kerneljudge.referee.work import count_work
from kerneljudge.reference import account_of
from kerneljudge.sandbox import Brake, Channel, ChannelClosed, ProtocolError

_REQUESTS = (Attach, WarmUpBaseline, TimeBaseline, CheckSubmission, DrawAhead, TimeSubmission, CatchUp, LookAtDevice)
_BESIDE_A_SUBMISSION = (CheckSubmission, DrawAhead, TimeSubmission, CatchUp)
_WARM_UPS = 3  # After this many untimed calls, a submission has allocated whatever it keeps.
# A disturbance has ended with the player only if a second passes without it, since other programs pause too.
_LAST_LOOKS, _LAST_LOOK_US = 20, 50_000


def main(supervisor: Channel) -> None:
    order = supervisor.receive(Prepare)
    kind = REFEREE_SIDES[order.task.device]
    try:
        kind.open_device(order.kernels)
    except RuntimeError as error:
        supervisor.send(Ruling(fault=why_not_opened(error), lacked_memory=is_out_of_memory(error), is_last=True))
        return
    shortages = 0

    def rule(ruling: Ruling) -> None:
        nonlocal shortages
        before, shortages = shortages, kind.shortages()
        supervisor.send(ruling.model_copy(update={"lacked_memory": True}) if shortages > before else ruling)

    try:
        referee = _Referee(order, supervisor)
        rule(referee.needs())
        while True:
            rule(referee.rule_on(supervisor.receive(*_REQUESTS)))
    except ChannelClosed:
        raise
    except UnsoundProblem as error:
        rule(Ruling(flaw=Remark(kind=error.kind, message=f"The problem is unsound: {error}."), is_last=True))
    except BrokenByFamily as broken:
        rule(Ruling(broken_by=broken.family, is_last=True))
    except BaselineFailed as error:
        rule(Ruling(fault=str(error), is_last=True))
    except Exception as error:
        traceback.print_exc()
        rule(Ruling(fault=account_of(error), lacked_memory=is_out_of_memory(error), is_last=True))


class _Referee:
    _baseline: Baseline

    def __init__(self, order: Prepare, supervisor: Channel) -> None:
        self._supervisor = supervisor
        self._kind = REFEREE_SIDES[order.task.device]
        self._answers = prepare_answers(order.task)
        self._kind.trim()
        side = self._kind(clock.plan_layout(self._answers.models, self._kind, is_alone=order.is_alone))
        backlog_bytes = int(side.backlog_share * side.free_bytes(is_alone=order.is_alone))
        self._rounds = Rounds(side, self._answers, lambda turn: supervisor.send(Turn(of_player=turn)), backlog_bytes)
        self._work: CallWork | None = None
        self._warm_up_us = 0.0  # The length of the submission's last warm-up call.
        self._has_copied_weights = False

    def needs(self) -> Ruling:
        models = self._answers.models
        model, inputs = models.new_reference(), models.draw()
        began = time.monotonic()
        models.run(model, inputs)
        self._rounds.side.settle()
        return Ruling(memory_bytes=self._rounds.side.need_bytes(), call_s=time.monotonic() - began)

    def rule_on(self, request: object) -> Ruling:
        try:
            return self._answer(request)
        except clock.CaptureFailed:
            return Ruling(has_failed_capture=True)
        except (WrongAnswer, CheckCrashed) as error:
            return self._on_outputs(wrong=str(error), is_last=not is_device_usable())
        except ChannelClosed:
            return Ruling(player_lost="it closed its connection to the referee")
        except ProtocolError as error:
            return Ruling(player_lost=f"it sent the referee {error}")
        except RuntimeError as error:
            # All of this worked before the submission came. Taking the memory must not earn it a `judge_error` and a
            # retry.
            if not (isinstance(request, _BESIDE_A_SUBMISSION) and is_out_of_memory(error)):
                raise
            return Ruling(is_crowded_out=True, is_last=True)

    def _answer(self, request: object) -> Ruling:
        match request:
            case Attach():
                self._rounds.attach(*self._take_player())
                return Ruling()
            case WarmUpBaseline():
                self._warm_up_baseline(has_own_player=request.has_own_player)
                return Ruling(lacked_memory=self._rounds.lacked_memory)
            case TimeBaseline():
                timing = self._baseline.measure(may_capture=request.may_capture)
                return Ruling(baseline=timing, lacked_memory=self._rounds.lacked_memory)
            case CheckSubmission():
                self._check(is_profiled=request.is_profiled)
                return self._on_outputs()
            case DrawAhead():
                self._rounds.draw_ahead()
                return Ruling()
            case TimeSubmission():
                return self._time_submission(may_capture=request.may_capture)
            case CatchUp():
                self._rounds.catch_up()
                return self._on_outputs()
        looks = (self._rounds.side.conditions(needs_host=True, span_us=_LAST_LOOK_US) for _ in range(_LAST_LOOKS))
        return Ruling(is_still_disturbed=any(found.disturbance for found in looks))

    def _take_player(self) -> tuple[Channel, Brake]:
        return Channel(self._supervisor.take_fd()), Brake(self._supervisor.take_fd())

    def _on_outputs(self, **more: object) -> Ruling:
        answers = self._answers
        found = Ruling(
            checks=answers.checks,
            calls_checked=answers.calls_checked,
            has_copied_weights=self._has_copied_weights,
            families=answers.limits.families,
            warnings=tuple(answers.limits.warnings),
            lacked_memory=self._rounds.lacked_memory,
        )
        return Ruling.model_validate({**dict(found), **more})

    def _warm_up_baseline(self, *, has_own_player: bool) -> None:
        models, rounds = self._answers.models, self._rounds
        self._work = self._work or count_work(models, models.task.manifest)
        if has_own_player:
            rounds = Rounds(self._kind(rounds.side.layout), Answers(models, self._answers.limits), lambda _: None)
            try:
                rounds.attach(*self._take_player())
            except (ChannelClosed, ProtocolError):
                raise BaselineFailed("The process that times the reference did not start") from None
        self._baseline = Baseline(rounds, has_own_player=has_own_player)

    def _time_submission(self, *, may_capture: bool) -> Ruling:
        baseline, side = self._baseline, self._rounds.side
        lookout = Lookout(side)
        baseline.start_beside(lookout)
        timer = clock.Clock(
            self._rounds,
            lookout,
            baseline.empty,
            clock.FOR_SUBMISSION,
            self._warm_up_us,
            self._answers.limits.variations,
            may_capture=may_capture,
        )
        timing = timer.measure(baseline.keep_pace)
        fastest_us = clock.fastest_us(side, timing)
        return self._on_outputs(timing=timing, baseline=baseline.timing(), work=self._work, fastest_us=fastest_us)

    def _check(self, *, is_profiled: bool) -> None:
        self._has_copied_weights = False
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
                raise WrongAnswer(as_message(str(second)).with_hints(Message("tried_copying"))) from first
        variations = self._answers.limits.variations
        for call in range(2, max(1 + len(variations), _WARM_UPS) + 1):
            watch = Watch.OWN_KERNELS if call == _WARM_UPS else None
            played = self._rounds.play(1, Style.WARM_UP, watch=watch, variations=variations[call - 2 : call - 1])
            if call == _WARM_UPS:
                self._warm_up_us = played.elapsed_us
        if is_profiled:
            self._rounds.play(1, Style.WARM_UP, watch=Watch.PROFILE)
