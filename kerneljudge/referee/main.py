"""The referee's process: answers each of the supervisor's requests with a ruling."""

import traceback

from kerneljudge.contract import DeviceKind, Timing
from kerneljudge.devices import cuda_driver
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.protocol import CheckSubmission, Ruling, Style, Task, TimeBaseline, TimeSubmission, Turn
from kerneljudge.referee import clock
from kerneljudge.referee.answers import Answers, UnsoundProblem
from kerneljudge.referee.rounds import Rounds, WrongAnswer
from kerneljudge.reference import REFERENCE_FILE
from kerneljudge.sandbox import Brake, Channel, ChannelClosed, ProtocolError

_CHECKS = 3  # untimed calls, compared with the oracle. They are the warm-up too.
_REFERENCE = f"/scratch/{REFERENCE_FILE}"


def main(supervisor: Channel) -> None:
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
        self._supervisor = supervisor
        if task.device is DeviceKind.CUDA:
            cuda_driver.open_context()
        # What this allocates stays in PyTorch's cache, so a greedy submission cannot starve the referee later.
        self._answers = Answers(task)
        side = REFEREE_SIDES[task.device]
        self._side = side(clock.plan_layout(self._answers.inputs, self._answers.outputs, side.free_bytes()))
        self._empty_us: dict[int, float] = {}
        self._submission: Rounds | None = None

    def rule_on(self, request: object) -> Ruling:
        timing = wrong = player_lost = None
        try:
            if isinstance(request, TimeBaseline):
                timing = self._time_baseline()
            elif self._submission is None:
                self._submission = self._meet()
                if self._empty_us:
                    self._empty_us[1] = clock.calibrate_single(self._submission)
                _warm_up(self._submission)
            else:
                timing = clock.Clock(self._submission, self._empty_us, clock.SUBMISSION_PRECISION).measure()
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
            rounds = self._meet()
            self._empty_us = clock.calibrate_bursts(rounds) | {1: clock.calibrate_single(rounds)}
            _warm_up(rounds)
            return clock.Clock(rounds, self._empty_us, clock.BASELINE_PRECISION).measure()
        except WrongAnswer as error:
            raise UnsoundProblem(f"the reference fails its own check, in {str(error).rstrip('.')}") from None

    def _meet(self) -> Rounds:
        """Takes on the player that came with the request. It loads its model when it is first asked for a call."""
        link, brake = Channel(self._supervisor.take_fd()), Brake(self._supervisor.take_fd())
        return Rounds(self._side, link, brake, self._answers, lambda turn: self._supervisor.send(Turn(of_player=turn)))


def _warm_up(rounds: Rounds) -> None:
    for _ in range(_CHECKS):
        rounds.play(1, Style.WARM_UP)
