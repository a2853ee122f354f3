"""Whether one call's results are right for its inputs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from kerneljudge.contract import Check, Family
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.devices.tensors import Tensors
from kerneljudge.referee.families import Variation, family_of
from kerneljudge.referee.flaws import blaming, is_device_usable
from kerneljudge.referee.inputs import Inputs
from kerneljudge.referee.limits import CaseLimits, Tolerances
from kerneljudge.referee.models import Models
from kerneljudge.referee.tolerance import Finding

_NUDGES = 4  # one could leave the few elements that matter almost where they were


class CheckCrashed(Exception):
    """A wrong answer, after which the referee cannot use its device again."""


class Answers:
    """Every call that a player makes must be passed to `judge`, in order, since a reference may keep state."""

    def __init__(self, models: Models, limits: CaseLimits) -> None:
        self.models, self.limits = models, limits
        self.restart()

    def restart(self) -> None:
        """For a model that has not been called yet: the reference's, and then the submission's."""
        self.calls_checked = 0
        self._closest: dict[tuple[str, str], Check] = {}
        self._model = self.models.new_reference()

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(self._closest.values())

    def judge(self, inputs: Inputs, results: Tensors, variation: Variation | None) -> str | None:
        """What is wrong with one call's results, if anything."""
        self.calls_checked += 1
        with blaming(family_of(variation)):
            reference = self.models.by_reference(self._model, inputs)
        got = self._by_check(inputs, results)
        wrong = got if isinstance(got, str) else self._find_fault(inputs, got, reference, variation)
        if wrong and variation:
            return as_message(wrong).at(family=str(variation.name))
        if wrong and self._has_ignored_weights(inputs, results):
            return as_message(wrong).at(family=Family.WEIGHTS.value).with_hints(Message("ignored_weights"))
        return wrong

    def would_pass(self, inputs: Inputs, results: Tensors, reference: Tensors, variation: Variation | None) -> bool:
        """Quickly, against the reference's compared tensors alone, and without counting as a call."""
        if isinstance(got := self._by_check(inputs, results), str) or _form(got) != _form(reference):
            return False
        tolerances = self.limits.tolerances[variation]
        return all(each.accepts(got[name], reference[name]) for name, each in tolerances.items())

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Leaves no trace in `checks` of calls whose errors may not be the submission's fault."""
        before = dict(self._closest)
        yield
        if not all(check.passed for check in self.checks):
            self._closest = before

    def _by_check(self, inputs: Inputs, results: Tensors) -> Tensors | str:
        """The problem's check has passed the reference's output, so whatever it raises now is about this one."""
        try:
            got: Tensors | str = self.models.compared(results, inputs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            said = str(error).strip().partition("\n")[0][:500] or type(error).__name__
            got = Message("check_refused", reason=said.rstrip("."))
        if self.models.task.manifest.own_check and not is_device_usable():
            raise CheckCrashed(Message("check_crashed"))
        return got

    def _find_fault(self, inputs: Inputs, got: Tensors, reference: Tensors, variation: Variation | None) -> str | None:
        """Float64 is slow, so the oracle is asked only about calls that fail, or that may have been truncated."""
        if _form(got) != _form(reference):
            return Message("check_shape")
        findings = _compare(self.limits.tolerances[variation], got, reference, None)
        if any(finding.wrong or finding.is_doubtful for finding in findings):
            with suppress(torch.OutOfMemoryError):
                appealed = self._appeal(inputs, got, reference, variation)
                findings = findings if appealed is None else appealed
        for check in (check for finding in findings for check in finding.checks):
            known = self._closest.setdefault((check.output, check.measure), check)
            if _severity(check) > _severity(known):
                self._closest[check.output, check.measure] = check
        return next((finding.wrong for finding in findings if finding.wrong), None)

    def _appeal(
        self, inputs: Inputs, got: Tensors, reference: Tensors, variation: Variation | None
    ) -> list[Finding] | None:
        """None if nothing more can be learnt. There is no finding on an output that varied inputs have left open."""
        limits, models = self.limits, self.models
        tolerances, family = limits.tolerances[variation], family_of(variation)
        if family and not limits.is_in_range(reference):
            return []
        if not (family or limits.has_oracle):
            return None
        with blaming(family):
            oracle = models.by_oracle(models.new_oracle(), inputs) if limits.has_oracle else None
            if not self._is_repeatable(tolerances, inputs, reference, oracle or reference):
                return None
            for _ in range(_NUDGES if family else 0):
                tolerances = limits.widened(tolerances, inputs, reference, models.new_reference())
        if family:
            tolerances = {
                name: each
                for name, each in tolerances.items()
                if not each.is_left_open(got[name], reference[name], (oracle or reference)[name])
            }
        return _compare(tolerances, got, reference, oracle)

    def _is_repeatable(self, tolerances: Tolerances, inputs: Inputs, reference: Tensors, oracle: Tensors) -> bool:
        """A new model has seen none of the earlier calls, so it can speak only if they made no difference."""
        if self.calls_checked == 1:
            return True
        again = self.models.by_reference(self.models.new_reference(), inputs)
        return all(each.is_repeat(again[name], reference[name], oracle[name]) for name, each in tolerances.items())

    def _has_ignored_weights(self, inputs: Inputs, results: Tensors) -> bool:
        if self.calls_checked > 1 or not self.models.constants:
            return False
        with suppress(torch.OutOfMemoryError, AssertionError):
            plain = self.models.by_reference(self.models.with_constant_weights(), inputs)
            return self.would_pass(inputs, results, plain, None)
        return False


def _compare(tolerances: Tolerances, got: Tensors, reference: Tensors, oracle: Tensors | None) -> list[Finding]:
    return [
        each.judge(got[name], reference[name], oracle[name] if oracle else None) for name, each in tolerances.items()
    ]


def _severity(check: Check) -> tuple[bool, float]:
    return not check.passed, check.value / check.limit if check.limit else check.value


def _form(tensors: Tensors) -> list[tuple[str, torch.Size, torch.dtype]]:
    return [(name, tensor.shape, tensor.dtype) for name, tensor in tensors.items()]
