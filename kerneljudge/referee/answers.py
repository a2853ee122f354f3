"""The problem's side of a case: fresh inputs, and whether outputs are right for them."""

import copy
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from kerneljudge.contract import Check
from kerneljudge.devices.tensors import describe, flatten, unflatten
from kerneljudge.protocol import Task
from kerneljudge.referee.compare import is_inexact, widened
from kerneljudge.referee.tolerance import UNSOUND_DIFF2, Tolerance
from kerneljudge.reference import construct, init_inputs, load_reference, seed_everything

# An output with few elements says little about its usual size and error, so those are pooled over several calls.
_FEW_ELEMENTS, _POOLED_CALLS = 4096, 8


class UnsoundProblem(Exception):
    """The reference runs, but nothing can be judged against it."""


class Answers:
    """Every call that a player makes must be passed to `judge`, in order, since a reference may keep state."""

    def __init__(self, task: Task) -> None:
        self.warnings: list[str] = []
        self._device = task.device.value
        self._module = load_reference(task)
        arguments = init_inputs(self._module, task, self._device)
        self._unused_model = construct(self._module.Model, arguments, task, self._device)
        self._draws_on_device = True
        self.inputs = describe(self._draw_nest(), "input")
        self._has_oracle = True
        self._tolerances = self._derive_tolerances(task)

    def restart(self) -> None:
        """For a model that has not been called yet: the reference's, and then the submission's."""
        self.calls_checked = 0
        self._closest: dict[tuple[str, str], Check] = {}
        self._model = copy.deepcopy(self._unused_model)
        self._oracle: torch.nn.Module | None = None

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(self._closest.values())

    def draw(self) -> list[torch.Tensor]:
        """The tensors of one call. Inputs that are not tensors keep the values of the first draw."""
        tensors = list(flatten(self._draw_nest(), "input")[1].values())
        if [tuple(tensor.shape) for tensor in tensors] != [spec.shape for spec in self.inputs.tensors]:
            raise UnsoundProblem("get_inputs() returns tensors of different shapes from one call to the next")
        return tensors

    def judge(self, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor], *, by_oracle: bool) -> str | None:
        """What is wrong with one call's outputs, if anything. May change `inputs`."""
        has_integers = not all(map(is_inexact, outputs))
        oracle = self._run_oracle(inputs) if self._has_oracle and (has_integers or by_oracle) else None
        reference = self._run(self._model, inputs)
        self.calls_checked += 1
        for index, (tolerance, got) in enumerate(zip(self._tolerances, outputs, strict=True)):
            # Rounding can move an integer, as in an argmax of near ties, so the reference's is right too.
            against_oracle = oracle is not None and (is_inexact(got) or not torch.equal(got, reference[index]))
            want = oracle[index] if oracle and against_oracle else reference[index]
            checks, wrong = tolerance.judge(got, want, against_oracle=against_oracle)
            self._remember(checks)
            if wrong:
                return wrong
        return None

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Leaves no trace in `checks` of calls whose errors may not be the submission's fault."""
        before = dict(self._closest)
        yield
        if not all(check.passed for check in self.checks):
            self._closest = before

    def _remember(self, checks: Sequence[Check]) -> None:
        for check in checks:
            known = self._closest.setdefault((check.output, check.measure), check)
            if (not check.passed, check.value) > (not known.passed, known.value):
                self._closest[check.output, check.measure] = check

    def _draw_nest(self) -> list[Any]:
        seed_everything(secrets.randbits(63))  # the player sees inputs, so one call's seed must not give away the next
        if self._draws_on_device:
            try:
                with torch.device(self._device):
                    return list(self._module.get_inputs())
            except (RuntimeError, TypeError):
                self._draws_on_device = False  # it goes through NumPy, say, or a CPU generator
        return list(self._module.get_inputs())

    def _call(self, model: torch.nn.Module, tensors: Sequence[torch.Tensor]) -> object:
        return model(*unflatten(self.inputs.skeleton, (tensor.to(self._device) for tensor in tensors)))

    def _run(self, model: torch.nn.Module, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return [tensor.to(self._device) for tensor in flatten(self._call(model, tensors), "output")[1].values()]

    def _run_oracle(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        if self._oracle is None:
            self._oracle = _in_float64(self._unused_model)
        usual = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            return self._run(self._oracle, [widened(tensor) for tensor in tensors])
        finally:
            torch.set_default_dtype(usual)

    def _derive_tolerances(self, task: Task) -> list[Tolerance]:
        self.restart()
        calls = [self._reference_and_oracle()]
        if not self.outputs.tensors:
            raise UnsoundProblem("the reference returns no tensor")
        is_small = any(spec.nbytes < _FEW_ELEMENTS * spec.itemsize for spec in self.outputs.tensors)
        calls += [self._reference_and_oracle() for _ in range(_POOLED_CALLS - 1 if is_small else 0)]
        tolerances = [
            Tolerance.derive(spec.name, task.manifest.precision, [(mine[index], best[index]) for mine, best in calls])
            for index, spec in enumerate(self.outputs.tensors)
        ]
        for tolerance in tolerances:
            if tolerance.limits(against_oracle=True)[0] > UNSOUND_DIFF2:
                raise UnsoundProblem(
                    f"the reference's {tolerance.name} differs from a float64 run of itself by "
                    f"{tolerance.own_diff2:.2g} (relative L2), so it is random or mostly rounding noise"
                )
        return tolerances

    def _reference_and_oracle(self) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        inputs, best = self.draw(), None
        if self._has_oracle:
            try:
                best = self._run_oracle(inputs)
            except (RuntimeError, TypeError) as error:
                self._has_oracle = False
                self.warnings.append(
                    f"The reference cannot run in float64 ({str(error).splitlines()[0][:200]}), so outputs were "
                    "compared with the reference itself, at fixed limits."
                )
        returned = self._call(self._model, inputs)
        self.outputs = describe(returned, "output")
        mine = [tensor.to(self._device, copy=True) for tensor in flatten(returned, "output")[1].values()]
        return mine, best or mine


def _in_float64(model: torch.nn.Module) -> torch.nn.Module:
    """`.double()` would leave out complex weights, and tensors kept as plain attributes."""
    oracle = copy.deepcopy(model)
    for tensor in (*oracle.parameters(), *oracle.buffers()):
        tensor.data = widened(tensor.data)
    for module in oracle.modules():
        plain = {name: widened(value) for name, value in vars(module).items() if isinstance(value, torch.Tensor)}
        vars(module).update(plain)
    if any(isinstance(module, torch.nn.RNNBase) for module in oracle.modules()):
        oracle.double()  # gathers cuDNN's flat copy of the weights again
    return oracle
