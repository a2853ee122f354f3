"""Tries answers that skip the work, to see whether a problem's limits would let them through."""

import math
from collections.abc import Callable, Iterator

import torch

from kerneljudge.devices.tensors import unflatten
from kerneljudge.referee.answers import Answers
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.compare import unequal
from kerneljudge.referee.models import Tensors

_CALLS, _CALLS_IF_SMALL, _SMALL = 3, 12, 4096  # a few elements can be right by chance, and a judgement has many calls

_Guess = Callable[[list[torch.Tensor], torch.Tensor], torch.Tensor]  # from the inputs and the previous call's output


def trivial_answers(answers: Answers) -> dict[str, str]:
    """For each output that has one, by its name: an answer that passed on every call, with the others right."""
    specs, models = answers.outputs.tensors, answers.models
    standing = [dict(_guesses(answers, index)) for index in range(len(specs))]
    previous = models.outputs(models.draw())
    for _ in range(_calls(answers)):
        if not any(standing):
            break
        inputs = models.draw()
        outputs, reference = _expected(answers, inputs)
        for index, guesses in enumerate(standing):
            for name, guess in list(guesses.items()):
                tried = [*outputs[:index], guess(inputs, previous[index]), *outputs[index + 1 :]]
                if not answers.would_pass(inputs, tried, reference):
                    del guesses[name]
        previous = outputs
    return {spec.name: next(iter(guesses)) for spec, guesses in zip(specs, standing, strict=True) if guesses}


def half_passes(answers: Answers) -> bool:
    """With inputs and weights rounded to half precision and the arithmetic left as it is, as on tensor cores."""
    models = answers.models
    for _ in range(_calls(answers)):
        inputs, model = models.draw(), models.new_reference()
        for weight in model.parameters():
            weight.copy_(_halved(weight))
        rounded = [_halved(tensor) for tensor in inputs]
        if not any(found.mismatches for found in map(unequal, inputs, rounded)):
            return False  # integers, or values that half precision holds exactly
        if not answers.would_pass(inputs, models.outputs(rounded, model), _expected(answers, inputs)[1]):
            return False
    return True


def _guesses(answers: Answers, index: int) -> Iterator[tuple[str, _Guess]]:
    spec = answers.outputs.tensors[index]
    yield "zeros", lambda _, previous: torch.zeros_like(previous)
    yield "a constant", lambda _, previous: torch.full_like(previous, _typical(previous))
    for place, given in enumerate(answers.models.inputs.tensors):
        if given.dtype == spec.dtype and given.nbytes == spec.nbytes:
            yield f"the input itself ({given.name})", _echo(place)
    yield "the previous call's output", lambda _, previous: previous


def _echo(place: int) -> _Guess:
    return lambda inputs, previous: inputs[place].reshape(previous.shape)


def _typical(tensor: torch.Tensor) -> float:
    if not tensor.numel():
        return 0
    return (tensor.mean() if is_inexact(tensor) and tensor.itemsize > 1 else tensor.flatten()[0]).item()


def _expected(answers: Answers, inputs: list[torch.Tensor]) -> tuple[list[torch.Tensor], Tensors]:
    outputs = answers.models.outputs(inputs)
    return outputs, answers.models.compared(unflatten(answers.outputs.skeleton, iter(outputs)), inputs)


def _calls(answers: Answers) -> int:
    return _CALLS_IF_SMALL if any(math.prod(spec.shape) < _SMALL for spec in answers.outputs.tensors) else _CALLS


def _halved(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.dtype is torch.complex64:
        return torch.complex(_halved(tensor.real), _halved(tensor.imag))
    return tensor.half().float() if tensor.dtype is torch.float32 else tensor
