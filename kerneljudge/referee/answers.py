"""Whether one call's outputs are right for its inputs."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import torch

from kerneljudge.contract import Check, Manifest
from kerneljudge.devices.tensors import describe, unflatten
from kerneljudge.referee.models import Models, NoisyProblem, Tensors, UnsoundProblem
from kerneljudge.referee.tolerance import Finding, Tolerance

# An output with few elements says little about its usual size and error, so those are pooled over several calls.
_FEW_ELEMENTS, _MOST_POOLED_CALLS = 4096, 8


class CheckCrashed(Exception):
    """A wrong answer, after which the referee cannot use its device again."""


class Answers:
    """Every call that a player makes must be passed to `judge`, in order, since a reference may keep state."""

    def __init__(self, models: Models, manifest: Manifest) -> None:
        self.models = models
        self.warnings: list[str] = []
        self._has_oracle, self._has_check, self._changes_inputs = True, manifest.own_check, manifest.own_check
        self.restart()
        self._tolerances = self._derive_tolerances(manifest)

    def restart(self) -> None:
        """For a model that has not been called yet: the reference's, and then the submission's."""
        self.calls_checked = 0
        self._closest: dict[tuple[str, str], Check] = {}
        self._model = self.models.new_reference()

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(self._closest.values())

    def judge(self, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> str | None:
        """What is wrong with one call's outputs, if anything.

        Float64 is slow, and the oracle can only acquit. So it is asked only about calls that fail.
        """
        self.calls_checked += 1
        reference = self._by_reference(self._model, inputs)
        if isinstance(got := self._by_check(inputs, outputs), str):
            return got
        findings = self._compare(got, reference, None)
        if self._has_oracle and any(finding.wrong for finding in findings):
            with suppress(torch.OutOfMemoryError):
                if oracle := self._ask_oracle(inputs, reference):
                    findings = self._compare(got, reference, oracle)
        for check in (check for finding in findings for check in finding.checks):
            known = self._closest.setdefault((check.output, check.measure), check)
            if (not check.passed, check.value) > (not known.passed, known.value):
                self._closest[check.output, check.measure] = check
        return next((finding.wrong for finding in findings if finding.wrong), None)

    def would_pass(self, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor], reference: Tensors) -> bool:
        """Quickly, against the reference's compared tensors alone, and without counting as a call."""
        if isinstance(got := self._by_check(inputs, outputs), str) or _form(got) != _form(reference):
            return False
        return all(each.accepts(got[name], reference[name]) for name, each in self._tolerances.items())

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Leaves no trace in `checks` of calls whose errors may not be the submission's fault."""
        before = dict(self._closest)
        yield
        if not all(check.passed for check in self.checks):
            self._closest = before

    def _by_check(self, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> Tensors | str:
        """The problem's check has passed the reference's output, so whatever it raises now is about this one."""
        try:
            got: Tensors | str = self.models.compared(unflatten(self.outputs.skeleton, iter(outputs)), inputs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            said = str(error).strip().partition("\n")[0][:500] or type(error).__name__
            got = f"the problem's check refused the output: {said.rstrip('.')}."
        if self._has_check and outputs[0].is_cuda:
            try:
                torch.cuda.synchronize()
            except RuntimeError:
                raise CheckCrashed("the problem's check crashed on the output, as on an index out of range.") from None
        return got

    def _compare(self, got: Tensors, reference: Tensors, oracle: Tensors | None) -> list[Finding]:
        if self._has_check and _form(got) != _form(reference):
            return [Finding(wrong="the problem's check makes tensors of another shape of it than of the reference's.")]
        return [
            each.judge(got[name], reference[name], oracle[name] if oracle else None)
            for name, each in self._tolerances.items()
        ]

    def _by_reference(self, model: torch.nn.Module, inputs: Sequence[torch.Tensor]) -> Tensors:
        given = [tensor.clone() for tensor in inputs] if self._changes_inputs else inputs
        return self.models.compared(self.models.call(model, given), inputs)

    def _ask_oracle(self, inputs: Sequence[torch.Tensor], reference: Tensors) -> Tensors | None:
        """A new oracle has seen none of the earlier calls, so it can speak only if they made no difference."""
        oracle = self.models.by_oracle(self.models.new_oracle(), inputs)
        if self.calls_checked == 1:
            return oracle
        again = self._by_reference(self.models.new_reference(), inputs)
        repeats = (
            each.is_repeat(again[name], reference[name], oracle[name]) for name, each in self._tolerances.items()
        )
        return oracle if all(repeats) else None

    def _derive_tolerances(self, manifest: Manifest) -> dict[str, Tolerance]:
        oracle = self.models.new_oracle()
        calls = [self._reference_and_oracle(oracle)]
        if not self.outputs.tensors:
            raise UnsoundProblem("the reference returns no tensor")
        if unknown := {rule.output for rule in manifest.measures} - {None, *calls[0][0]}:
            raise UnsoundProblem(f"a measure is for {unknown.pop()!r}, and the outputs are {', '.join(calls[0][0])}")
        if more := _calls_to_pool(calls[0][0]) - 1:
            calls = [_copied(calls[0], math.inf)]
            calls += [_copied(self._reference_and_oracle(oracle), _FEW_ELEMENTS) for _ in range(more)]
        tolerances = {}
        for name in calls[0][0]:
            pairs = [(mine[name], best[name]) for mine, best in calls if name in mine]
            tolerances[name] = Tolerance.derive(name, manifest, pairs)
            if _underflows(size := tolerances[name].rms, pairs[0][0].dtype):
                raise NoisyProblem(
                    f"the reference's {name} has a size of about {size:.1g}, which underflows, so it is mostly "
                    "rounding noise"
                )
            if not tolerances[name].is_sound:
                raise NoisyProblem(
                    f"the reference's {name} differs from a float64 run of itself by "
                    f"{tolerances[name].own_diff2:.2g} (relative L2), so it is random or mostly rounding noise"
                )
        return tolerances

    def _reference_and_oracle(self, oracle: torch.nn.Module) -> tuple[Tensors, Tensors]:
        inputs, best = self.models.draw(), None
        if self._has_oracle:
            try:
                best = self.models.by_oracle(oracle, inputs)
            except (RuntimeError, TypeError) as error:
                self._has_oracle = False
                self.warnings.append(
                    f"The reference cannot run in float64 ({str(error).splitlines()[0][:200]}), so outputs were "
                    "compared with the reference itself, at fixed limits."
                )
        given = [tensor.clone() for tensor in inputs] if self._has_check else inputs
        before = [(tensor._version, tensor.shape) for tensor in given]
        output = self.models.call(self._model, given)
        self._changes_inputs |= before != [(tensor._version, tensor.shape) for tensor in given]
        self.outputs = describe(output, "output")
        mine = self.models.compared(output, inputs)
        return mine, mine if best is None else best


def _calls_to_pool(outputs: Tensors) -> int:
    fewest = min((tensor.numel() or 1 for tensor in outputs.values()), default=_FEW_ELEMENTS)
    return min(math.ceil(_FEW_ELEMENTS / fewest), _MOST_POOLED_CALLS)


def _underflows(rms: float, dtype: torch.dtype) -> bool:
    """Kernels work in float32 or better. Under its smallest normal number, their error hangs on the order of steps."""
    return 0 < rms < torch.finfo(torch.float32).tiny and rms < torch.finfo(dtype).tiny


def _form(tensors: Tensors) -> list[tuple[str, torch.Size, torch.dtype]]:
    return [(name, tensor.shape, tensor.dtype) for name, tensor in tensors.items()]


def _copied(call: tuple[Tensors, Tensors], fewer_than: float) -> tuple[Tensors, Tensors]:
    """A stateful reference may return a buffer that its next call writes again."""
    mine, best = (
        {name: tensor.clone() for name, tensor in each.items() if tensor.numel() < fewer_than} for each in call
    )
    return mine, best
