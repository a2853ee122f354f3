"""Tries answers that skip the work, to see whether a problem's limits would let them through."""

import math
from collections.abc import Callable, Iterator
from itertools import cycle, islice

import torch

from kerneljudge.devices.layout import TensorSpec
from kerneljudge.devices.tensors import bits
from kerneljudge.referee.answers import Answers
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.compare import unequal
from kerneljudge.referee.families import Variation, family_of
from kerneljudge.referee.flaws import blaming
from kerneljudge.referee.inputs import Inputs

ECHO = "the input itself"
# A small output gets more calls, since a few elements can be right by chance.
_CALLS, _CALLS_IF_SMALL, _SMALL = 3, 12, 4096

# A guess makes a result from the inputs and the previous call's result.
_Guess = Callable[[Inputs, torch.Tensor], torch.Tensor]


def trivial_answers(answers: Answers) -> dict[str, str]:
    """Finds the results for which a trivial answer passes on every call. Returns that answer's description by name."""
    models = answers.models
    standing = {spec.name: dict(_guesses(answers, spec)) for spec in models.results}
    previous = models.run(models.new_reference(), models.draw())
    for variation in _calls(answers):
        if not any(standing.values()):
            break
        with blaming(family_of(variation)):
            inputs = models.draw(variation)
            results = models.run(models.new_reference(), inputs)
            reference = models.compared(results, inputs)
        for name, guesses in standing.items():
            twins = [name, *(other for other, own in models.returned_inputs.items() if own == name)]
            for words, guess in list(guesses.items()):
                tried = results | dict.fromkeys(twins, guess(inputs, previous[name]))
                if not answers.would_pass(inputs, tried, reference, variation):
                    del guesses[words]
        previous = results
    return {name: next(iter(guesses)) for name, guesses in standing.items() if guesses}


def half_passes(answers: Answers) -> bool:
    """Returns whether the reference passes with its inputs and weights rounded to half precision, as on
    tensor cores.
    """
    models = answers.models
    for variation in _calls(answers):
        with blaming(family_of(variation)):
            inputs, model = models.draw(variation), models.new_reference()
            reference = models.by_reference(models.new_reference(), inputs)
            rounded = inputs.clone()
            moved = [_round_to_half(rounded.elements(spec)) for spec in inputs.record.tensors]
            if not any(moved):
                return False  # The inputs are integers, or values that half precision holds exactly.
            for weight in model.parameters():
                _round_to_half(weight)
            results = models.run(model, rounded)
        if not answers.would_pass(inputs, results, reference, variation):
            return False
    return True


def _guesses(answers: Answers, spec: TensorSpec) -> Iterator[tuple[str, _Guess]]:
    yield "zeros", lambda _, previous: _filled(previous, bits(previous).new_zeros(()))
    yield "a constant", lambda _, previous: _typical(previous)
    for given in answers.models.inputs.tensors:
        if given.dtype == spec.dtype and given.nbytes == spec.nbytes:
            yield f"{ECHO} ({given.name})", _echo(given.name)
    yield "the previous call's output", lambda _, previous: previous


def _echo(name: str) -> _Guess:
    def guess(inputs: Inputs, previous: torch.Tensor) -> torch.Tensor:
        return _filled(previous, bits(inputs.tensors[name]).reshape(bits(previous).shape))

    return guess


def _typical(tensor: torch.Tensor) -> torch.Tensor:
    if is_inexact(tensor) and tensor.itemsize > 1:
        return torch.full_like(tensor, tensor.mean().item())
    return _filled(tensor, bits(tensor).reshape(-1)[:1].reshape(()) if tensor.numel() else bits(tensor))


def _filled(like: torch.Tensor, pattern: torch.Tensor) -> torch.Tensor:
    tensor = torch.empty(like.shape, dtype=like.dtype, device=like.device)
    bits(tensor).copy_(pattern)
    return tensor


def _calls(answers: Answers) -> Iterator[Variation | None]:
    """Yields the usual inputs and each variation in turn, as a judgement uses them."""
    is_small = any(math.prod(spec.shape) < _SMALL for spec in answers.models.results)
    kinds = list(answers.limits.tolerances)
    return islice(cycle(kinds), max(_CALLS_IF_SMALL if is_small else _CALLS, len(kinds)))


def _round_to_half(tensor: torch.Tensor) -> bool:
    """Rounds a tensor to half precision in place, and returns whether that changed it."""
    if tensor.dtype not in (torch.float32, torch.complex64):
        return False
    parts = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    halved = parts.half().float()
    is_moved = bool(unequal(halved, parts).mismatches)
    parts.copy_(halved)
    return is_moved
