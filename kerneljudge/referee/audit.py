"""A sandboxed process that looks for flaws in one case of a problem, by running its reference."""

import torch

from kerneljudge.contract import Precision, Remark, RemarkKind
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.devices.roofline import least_s
from kerneljudge.protocol import Audit, Audited, Task
from kerneljudge.referee import compare, shortcuts
from kerneljudge.referee.answers import Answers, CheckCrashed
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.measures import FLOORS
from kerneljudge.referee.models import Models, NoisyProblem, UnsoundProblem
from kerneljudge.referee.work import count_work
from kerneljudge.reference import account_of
from kerneljudge.sandbox import Channel

_DRAWS = 16  # before an output of a few integers is taken never to change


class _Flaw(Exception):
    def __init__(self, kind: RemarkKind, message: str) -> None:
        self.remark = Remark(kind=kind, message=message)


def main(supervisor: Channel) -> None:
    order = supervisor.receive(Audit)
    side = REFEREE_SIDES[order.task.device]
    side.stand_by(order.kernels)
    side.open_device()
    try:
        supervisor.send(_audit(order.task))
    except Exception as error:
        supervisor.send(Audited(flaws=(_remark_on(error),)))


def _remark_on(error: Exception) -> Remark:
    if isinstance(error, _Flaw):
        return error.remark
    if isinstance(error, UnsoundProblem):
        kind = RemarkKind.NOISE if isinstance(error, NoisyProblem) else RemarkKind.CRASHES
        return Remark(kind=kind, message=f"{str(error)[0].upper()}{str(error)[1:]}.")
    if isinstance(error, CheckCrashed):
        return Remark(kind=RemarkKind.CRASHES, message="check() crashed on a wrong output. Assert ranges first.")
    return Remark(kind=RemarkKind.CRASHES, message=account_of(error))


def _audit(task: Task) -> Audited:
    models = Models(task)
    _require_a_function(models, task.manifest.precision)
    answers = Answers(models, task.manifest)
    count_work(models, answers.outputs, task.manifest)  # for its errors
    warnings = [Remark(kind=RemarkKind.NOTE, message=warning) for warning in answers.warnings]
    trivial, flaws = shortcuts.trivial_answers(answers), []
    if len(trivial) == len(answers.outputs.tensors):
        said = "; ".join(answer if name == "output" else f"for {name}, {answer}" for name, answer in trivial.items())
        flaws.append(Remark(kind=RemarkKind.TRIVIAL, message=f"A trivial answer passes: {said}."))
    else:
        warnings += [
            Remark(kind=RemarkKind.TRIVIAL, message=f"A trivial answer passes for {name} alone: {answer}.")
            for name, answer in trivial.items()
        ]
    if not flaws and task.manifest.precision is Precision.FP32 and shortcuts.half_passes(answers):
        message = "Inputs and weights rounded to half precision pass. Draw them with zero mean, or allow fp16."
        warnings.append(Remark(kind=RemarkKind.HALF_PRECISION, message=message))
    model, inputs = models.new_reference(), models.draw()
    time_us = 1e6 * least_s(lambda: models.call(model, inputs), task.device)
    return Audited(flaws=tuple(flaws), warnings=tuple(warnings), time_us=time_us)


def _require_a_function(models: Models, precision: Precision) -> None:
    """The outputs must depend on the inputs, and on nothing else."""
    inputs = models.draw()
    outputs = models.outputs(inputs)
    if not outputs:
        raise UnsoundProblem("the reference returns no tensor")
    if _equal(inputs, others := models.draw()) and all(_equal(inputs, models.draw()) for _ in range(_DRAWS)):
        raise _Flaw(RemarkKind.IGNORES_INPUT, "get_inputs() gives the same values each time. It must not set a seed.")
    for first, second in zip(outputs, models.outputs(inputs), strict=True):  # `draw` has set another seed
        if first.shape != second.shape or _differ(first, second, FLOORS[precision][0]):
            raise _Flaw(RemarkKind.RANDOM, f"The reference differs from itself on the same inputs. {_cause(models)}")
    del inputs
    later = models.outputs(others)
    if [each.shape for each in later] != [each.shape for each in outputs]:
        raise UnsoundProblem("the shape of the output depends on the inputs' values")
    if _equal(outputs, later) and all(_equal(outputs, models.outputs(models.draw())) for _ in range(_DRAWS)):
        if not any(output.any() for output in outputs):
            raise _Flaw(RemarkKind.ZERO, "The output is all zeros, whatever the input.")
        raise _Flaw(RemarkKind.IGNORES_INPUT, "The output is the same whatever the input.")


def _equal(first: list[torch.Tensor], second: list[torch.Tensor]) -> bool:
    return not any(compare.unequal(*pair).mismatches for pair in zip(first, second, strict=True))


def _differ(first: torch.Tensor, second: torch.Tensor, limit: float) -> bool:
    """By more than a sum in another order does."""
    found = compare.quick_distance(first, second, compare.rms(second)) if is_inexact(first) else None
    return bool(found.mismatches or found.diff2 > limit) if found else not torch.equal(first, second)


def _cause(models: Models) -> str:
    if any("Dropout" in type(each).__name__ and each.training for each in models.new_reference().modules()):
        return 'It has live dropout: set mode = "eval" in the manifest.'
    return "It must not draw random numbers in forward, or read memory that it has not written."
