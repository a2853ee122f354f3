"""Decides whether one call's results are right for its inputs."""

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

# The inputs are nudged several times, since one nudge could leave the few elements that matter almost unmoved.
_NUDGES = 4


class CheckCrashed(Exception):
    """The problem's `check` crashed the device on an output. The output is wrong, and the referee cannot go on."""


class Answers:
    """Checks a player's outputs. Pass every call to `judge` in order, since the reference may keep state."""

    def __init__(self, models: Models, limits: CaseLimits) -> None:
        self.models, self.limits = models, limits
        self.restart()

    def restart(self) -> None:
        """Starts again with a fresh reference, for a player's model that has not been called yet."""
        self.calls_checked = 0
        self._closest: dict[tuple[str, str], Check] = {}
        self._model = self.models.new_reference()

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(self._closest.values())

    def judge(self, inputs: Inputs, results: Tensors, variation: Variation | None) -> str | None:
        """Returns what is wrong with one call's results, or None if they are right."""
        self.calls_checked += 1
        # Where the problem's `check` decides alone, the reference is needed only to tell whose fault a refusal is.
        check_decides = not self.limits.tolerances[None] and family_of(variation) is None
        got = self._by_check(inputs, results) if check_decides else None
        if check_decides and not got:
            return None
        with blaming(family_of(variation)):
            reference = self.models.by_reference(self._model, inputs)
        got = got or self._by_check(inputs, results)
        wrong = got if isinstance(got, str) else self._find_fault(inputs, got, reference, variation)
        if wrong and variation:
            return as_message(wrong).at(family=str(variation.name))
        if wrong and self._has_ignored_weights(inputs, results):
            return as_message(wrong).at(family=Family.WEIGHTS.value).with_hints(Message("ignored_weights"))
        return wrong

    def would_pass(self, inputs: Inputs, results: Tensors, reference: Tensors, variation: Variation | None) -> bool:
        """Returns whether results are within the limits of `reference`.

        It asks no oracle, and does not count as a call.
        """
        if isinstance(got := self._by_check(inputs, results), str) or _form(got) != _form(reference):
            return False
        tolerances = self.limits.tolerances[variation]
        return all(each.accepts(got[name], reference[name]) for name, each in tolerances.items())

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Drops the block's checks if one fails, for calls whose errors may not be the submission's fault."""
        before = dict(self._closest)
        yield
        if not all(check.passed for check in self.checks):
            self._closest = before

    def _by_check(self, inputs: Inputs, results: Tensors) -> Tensors | str:
        """Returns the tensors to compare, or a message if the problem's `check` refuses the results.

        `check` accepts the reference's output, so whatever it raises here is blamed on these results.
        """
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
        """Returns what is wrong with `got`.

        The oracle is slow, so it is asked only if `got` fails or looks truncated.
        """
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
        """Compares again with the oracle's help. Returns None if that can show nothing new.

        An output whose right value these varied inputs leave undecided gets no finding.
        """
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
        """Returns whether a fresh reference repeats this call's output.

        If not, it keeps state, and an oracle cannot help.
        """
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
