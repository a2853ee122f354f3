"""The referee's process: answers each of the supervisor's requests with a ruling."""

import traceback

from kerneljudge.contract import Timing
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.protocol import CheckSubmission, Ruling, StandBy, Style, Task, TimeBaseline, TimeSubmission, Turn
from kerneljudge.referee import clock
from kerneljudge.referee.answers import Answers, UnsoundProblem
from kerneljudge.referee.rounds import Rounds, WrongAnswer
from kerneljudge.reference import REFERENCE_FILE
from kerneljudge.sandbox import Brake, Channel, ChannelClosed, ProtocolError

_CHECKS = 3  # untimed calls, compared with the oracle. They are the warm-up too.
_REFERENCE = f"/scratch/{REFERENCE_FILE}"


def main(supervisor: Channel) -> None:
    order = supervisor.receive(StandBy)
    REFEREE_SIDES[order.device].stand_by(order.kernels)
    task = supervisor.receive(Task)
    try:
        referee = _Referee(task, supervisor)
        supervisor.send(Ruling())
        while True:
            supervisor.send(referee.rule_on(supervisor.receive(TimeBaseline, CheckSubmission, TimeSubmission)))
    except ChannelClosed:
        raise
    except UnsoundProblem as error:
        supervisor.send(Ruling(fault=f"The problem is unsound: {error}."))
    except Exception as error:
        traceback.print_exc()
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(_REFERENCE)]
        place = f"Line {frames[-1].lineno} of the problem's reference" if frames else "The referee"
        supervisor.send(Ruling(fault=f"{place} failed with {type(error).__name__}: {str(error)[:1000]}"))


class _Referee:
    def __init__(self, task: Task, supervisor: Channel) -> None:
        link, brake = Channel(supervisor.take_fd()), Brake(supervisor.take_fd())
        kind = REFEREE_SIDES[task.device]
        kind.open_device()
        # What this allocates stays in PyTorch's cache, so a greedy submission cannot starve the referee later.
        self._answers = Answers(task)
        side = kind(clock.plan_layout(self._answers.inputs, self._answers.outputs, kind.free_bytes()))
        self._rounds = Rounds(side, link, brake, self._answers, lambda turn: supervisor.send(Turn(of_player=turn)))
        self._empty_us: dict[int, float] = {}

    def rule_on(self, request: object) -> Ruling:
        timing = wrong = player_lost = None
        try:
            if isinstance(request, TimeBaseline):
                timing = self._time_baseline()
            elif isinstance(request, CheckSubmission):
                self._warm_up(is_baseline=False)
            else:
                timing = clock.Clock(self._rounds, self._empty_us, clock.SUBMISSION_PRECISION).measure()
        except WrongAnswer as error:
            wrong = str(error)
        except ChannelClosed:
            player_lost = "it closed its connection to the referee"
        except ProtocolError as error:
            player_lost = f"it sent the referee {error}"
        return Ruling(
            checks=self._answers.checks,
            calls_checked=self._answers.calls_checked,
            timing=timing,
            warnings=tuple(self._answers.warnings),
            wrong=wrong,
            player_lost=player_lost,
        )

    def _time_baseline(self) -> Timing:
        try:
            self._warm_up(is_baseline=True)
            self._empty_us = clock.calibrate(self._rounds)
            return clock.Clock(self._rounds, self._empty_us, clock.BASELINE_PRECISION).measure()
        except WrongAnswer as error:
            raise UnsoundProblem(f"the reference fails its own check, in {str(error).rstrip('.')}") from None

    def _warm_up(self, *, is_baseline: bool) -> None:
        self._rounds.begin(is_baseline=is_baseline)
        for _ in range(1 if is_baseline else _CHECKS):
            self._rounds.play(1, Style.WARM_UP)
