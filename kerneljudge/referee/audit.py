"""Looks for flaws in one case of a problem, by running its reference.

`problem check` runs the whole audit, in a sandbox of its own. The first referee of each reference looks only for the
flaws that make judging impossible.
"""

import math
from itertools import cycle, islice

import torch

from kerneljudge.contract import Family, Precision, Remark, RemarkKind
from kerneljudge.devices.kinds import REFEREE_SIDES
from kerneljudge.devices.roofline import least_s
from kerneljudge.devices.tensors import Tensors, same_bits
from kerneljudge.protocol import Audit, Audited, Task
from kerneljudge.referee import compare, formats, shortcuts
from kerneljudge.referee.answers import Answers, CheckCrashed
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.families import family_of
from kerneljudge.referee.flaws import BrokenByFamily, UnsoundProblem, blaming, why_not_opened
from kerneljudge.referee.limits import CaseLimits
from kerneljudge.referee.measures import floors
from kerneljudge.referee.models import Models
from kerneljudge.referee.work import count_work
from kerneljudge.reference import account_of
from kerneljudge.sandbox import Channel

_DRAWS = 16  # An output is taken to be constant only after this many draws, since a few integers can repeat by chance.


def main(supervisor: Channel) -> None:
    order = supervisor.receive(Audit)
    try:
        REFEREE_SIDES[order.task.device].open_device(order.kernels)
    except RuntimeError as error:
        supervisor.send(Audited(fault=why_not_opened(error)))
        return
    try:
        supervisor.send(_audit(order.task))
    except BrokenByFamily as broken:
        supervisor.send(Audited(broken_by=broken.family))
    except Exception as error:
        supervisor.send(Audited(flaws=(_remark_on(error),)))


def prepare_answers(task: Task) -> Answers:
    """Returns the checker for a case. Raises `UnsoundProblem` if it cannot be judged, or `BrokenByFamily`."""
    answers, trivial = _study(task)
    # A copy or a change of layout is a real kernel, so a problem is not unsound just because its input passes as its
    # output. A submission that returns the input is caught by being held for review.
    if len(trivial) == len(answers.models.results) and not any(shortcuts.ECHO in each for each in trivial.values()):
        raise UnsoundProblem(f"the output is all but constant, and {_trivial_words(trivial)}", RemarkKind.TRIVIAL)
    return answers


def _study(task: Task) -> tuple[Answers, dict[str, str]]:
    models = Models(task)
    # A problem that seems unsound with varied weights may be sound with its own.
    with blaming(Family.WEIGHTS if models.constants else None):
        models.study()
        if not any(math.prod(spec.shape) for spec in models.results):
            is_empty = "the reference's output is empty" if models.results else "the reference returns no tensor"
            raise UnsoundProblem(f"{is_empty}, and it changes no input")
        if not task.is_audited:
            _require_fresh_inputs_and_no_chance(models)
        answers = Answers(models, CaseLimits(models))
        if task.is_audited:
            return answers, {}
        _require_an_output_that_changes(answers)
        return answers, shortcuts.trivial_answers(answers)


def _remark_on(error: Exception) -> Remark:
    if isinstance(error, UnsoundProblem):
        reason = str(error)
        sentence = reason if reason.startswith(("get_inputs", "input[", "output")) else reason[0].upper() + reason[1:]
        return Remark(kind=error.kind, message=f"{sentence}.")
    if isinstance(error, CheckCrashed):
        return Remark(kind=RemarkKind.CRASHES, message="check() crashed on a wrong output. Assert ranges first.")
    return Remark(kind=RemarkKind.CRASHES, message=account_of(error))


def _audit(task: Task) -> Audited:
    answers, trivial = _study(task)
    models = answers.models
    count_work(models, task.manifest)  # This is called only for the errors that it may raise.
    warnings = [Remark(kind=RemarkKind.NOTE, message=warning) for warning in answers.limits.warnings]
    flaws = []
    if len(trivial) == len(models.results):
        flaws.append(_remark_on(UnsoundProblem(_trivial_words(trivial), RemarkKind.TRIVIAL)))
    else:
        warnings += [
            Remark(kind=RemarkKind.TRIVIAL, message=f"A trivial answer passes for {name} alone: {answer}.")
            for name, answer in trivial.items()
        ]
    if not flaws and _asks_for_float32(answers) and shortcuts.half_passes(answers):
        message = "Inputs and weights rounded to half precision pass. Draw them with zero mean, or allow fp16."
        warnings.append(Remark(kind=RemarkKind.HALF_PRECISION, message=message))
    model, inputs = models.new_reference(), models.draw()
    time_us = 1e6 * least_s(lambda: models.call(model, inputs.arguments()), task.device)
    return Audited(flaws=tuple(flaws), warnings=tuple(warnings), families=answers.limits.families, time_us=time_us)


def _trivial_words(trivial: dict[str, str]) -> str:
    said = "; ".join(answer if name == "output" else f"for {name}, {answer}" for name, answer in trivial.items())
    return f"a trivial answer passes: {said}"


def _asks_for_float32(answers: Answers) -> bool:
    """Returns whether some output needs float32.

    A narrower one, or one that the reference computes in TF32, does not.
    """
    if answers.models.task.manifest.precision not in (Precision.FP32, Precision.PYTORCH):
        return False
    return any(
        each.dtype in (torch.float32, torch.complex64) and each.own_diff2 < floors(each.precision, each.dtype)[0]
        for each in answers.limits.tolerances[None].values()
    )


def _require_fresh_inputs_and_no_chance(models: Models) -> None:
    """Raises `UnsoundProblem` if the inputs never change, or if the reference is random.

    Where the problem has its own `check`, only the tensors that it returns must be the same from run to run.
    """
    inputs = models.draw()
    if all(_equal(inputs.tensors, models.draw().tensors) for _ in range(_DRAWS)):
        raise UnsoundProblem(
            "get_inputs() gives the same values each time. It must not set a seed, or draw from a fixed one",
            RemarkKind.IGNORES_INPUT,
        )
    first = models.by_reference(models.new_reference(), inputs)
    second = models.by_reference(models.new_reference(), inputs)
    precision = models.task.manifest.precision
    # TF32 rounds again at each layer, which magnifies the differences between sums that are added in a varying order.
    precision = Precision.TF32 if precision is Precision.PYTORCH and inputs.memory.is_cuda else precision
    if any(_differ(first[name], second[name], precision) for name in first):
        reason = f"the reference differs from itself on the same inputs, so it is random. {_cause(models)}"
        raise UnsoundProblem(reason, RemarkKind.RANDOM)


def _require_an_output_that_changes(answers: Answers) -> None:
    models = answers.models
    first = models.run(models.new_reference(), models.draw())
    for variation in islice(cycle(answers.limits.tolerances), _DRAWS):
        with blaming(family_of(variation)):
            if not _equal(first, models.run(models.new_reference(), models.draw(variation))):
                return
    if not any(formats.decoded(result).any() for result in first.values()):
        raise UnsoundProblem("the output is constant: all zeros, whatever the input", RemarkKind.ZERO)
    raise UnsoundProblem("the output is constant: the same whatever the input", RemarkKind.IGNORES_INPUT)


def _equal(first: Tensors, second: Tensors) -> bool:
    """Compares by value and not by bits, so that a zero whose sign follows the input still counts as constant."""
    return all(
        same_bits(tensor, second[name]) or not compare.unequal(*map(formats.decoded, (tensor, second[name]))).mismatches
        for name, tensor in first.items()
    )


def _differ(first: torch.Tensor, second: torch.Tensor, precision: Precision) -> bool:
    """Returns whether two outputs differ by more than summing in another order could explain."""
    if first.shape != second.shape or not is_inexact(first):
        return not torch.equal(first, second)
    limit = floors(Precision.BF16 if first.itemsize == 1 else precision, first.dtype)[0]
    first, second = formats.decoded(first), formats.decoded(second)
    found = compare.quick_distance(first, second, compare.rms(second))
    return bool(found.mismatches or found.diff2 > limit)


def _cause(models: Models) -> str:
    if any("Dropout" in type(each).__name__ and each.training for each in models.new_reference().modules()):
        return 'It has live dropout: set mode = "eval" in the manifest'
    return "It must not draw random numbers in forward without a check of its own, or read memory that is not written"
