"""Limits that come from the problem: from how far its reference is from a float64 run of itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from kerneljudge.contract import Check, Manifest, Measure, Precision
from kerneljudge.referee import compare
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.hints import hint
from kerneljudge.referee.measures import MEASURES, Pair

_UNSOUND_OWN_DIFF2 = 0.01  # the usual limit would be over 0.1


@dataclass(frozen=True)
class Finding:
    checks: Sequence[Check] = ()
    wrong: str | None = None


@dataclass(frozen=True)
class Tolerance:
    """For one output tensor."""

    name: str
    precision: Precision
    rules: tuple[Measure, ...]  # none if the output must be exact
    rms: float = 0
    own_diff2: float = 0
    own_errors: tuple[float, ...] = ()  # the reference's, by each rule

    @classmethod
    def derive(cls, name: str, manifest: Manifest, pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> Self:
        """From (reference, oracle) outputs, pooled over the calls that they come from."""
        rules = manifest.measures_of(name)
        if not is_inexact(pairs[0][0]) or any(rule.name == "exact" for rule in rules):
            return cls(name, manifest.precision, ())
        rms = _quadratic_mean([compare.rms(oracle) for _, oracle in pairs])
        calls = [Pair(mine, best, compare.quick_distance(mine, best, rms)) for mine, best in pairs]
        own_errors = []
        for rule in rules:
            values = [MEASURES[rule.name].value(call, rule)[0] for call in calls]
            own_errors.append(max(values) if MEASURES[rule.name].is_elementwise else _quadratic_mean(values))
        own_diff2 = _quadratic_mean([call.distance.diff2 for call in calls])
        return cls(name, manifest.precision, rules, rms, own_diff2, tuple(own_errors))

    @property
    def is_sound(self) -> bool:
        return self.own_diff2 <= _UNSOUND_OWN_DIFF2

    def limits(self, *, against_oracle: bool) -> list[float]:
        """Against the reference in place of the oracle, derived ones are wider by the reference's own error."""
        limits = []
        for rule, own in zip(self.rules, self.own_errors, strict=True):
            floor = MEASURES[rule.name].floor(self.precision, self.rms) if rule.floor is None else rule.floor
            derived = max(rule.rate * own, floor) + (0 if against_oracle else own)
            limits.append(
                1 if rule.name == "allclose" else compare.capped(derived) if rule.limit is None else rule.limit
            )
        return limits

    def judge(self, got: torch.Tensor, reference: torch.Tensor, oracle: torch.Tensor | None) -> Finding:
        """An output passes if it is close enough to either. With the oracle, this call's own error counts too."""
        if not self.rules:
            found = compare.unequal(got, reference, *([] if oracle is None else [oracle]))
            return self._on_mismatches(Pair(got, reference, found), "different", [])
        if oracle is None:
            return self._against(got, reference, is_oracle=False)
        if (finding := self._against(got, oracle, is_oracle=True)).wrong is None:
            return finding
        if (wider := self._including(reference, oracle)).limits(against_oracle=True) != self.limits(
            against_oracle=True
        ):
            finding = wider._against(got, oracle, is_oracle=True)
        if finding.wrong is None or (other := self._against(got, reference, is_oracle=False)).wrong:
            return finding
        return other

    def accepts(self, got: torch.Tensor, reference: torch.Tensor) -> bool:
        found = compare.quick_distance(got, reference, self.rms) if self.rules else compare.unequal(got, reference)
        pair, limits = Pair(got, reference, found), self.limits(against_oracle=False)
        return not found.mismatches and all(
            MEASURES[rule.name].value(pair, rule)[0] <= limit for rule, limit in zip(self.rules, limits, strict=True)
        )

    def is_repeat(self, first: torch.Tensor, second: torch.Tensor, oracle: torch.Tensor) -> bool:
        """Whether two outputs of the reference differ by no more than its rounding does, going by the first's."""
        if not self.rules:
            return not compare.unequal(first, second).mismatches
        found = compare.quick_distance(first, second, self.rms)
        return not found.mismatches and found.diff2 <= 2 * self._including(first, oracle).own_diff2

    def _including(self, reference: torch.Tensor, oracle: torch.Tensor) -> Self:
        """Some inputs are harder than those that the limits came from, for the reference as for any kernel."""
        call = Pair(reference, oracle, compare.quick_distance(reference, oracle, self.rms))
        own_diff2 = call.distance.diff2
        share = _UNSOUND_OWN_DIFF2 / max(own_diff2, _UNSOUND_OWN_DIFF2)  # limits stop at a sound problem's widest
        errors = [share * MEASURES[rule.name].value(call, rule)[0] for rule in self.rules]
        return replace(
            self, own_diff2=max(share * own_diff2, self.own_diff2), own_errors=tuple(map(max, errors, self.own_errors))
        )

    def _against(self, got: torch.Tensor, want: torch.Tensor, *, is_oracle: bool) -> Finding:
        limits = self.limits(against_oracle=is_oracle)
        for measure in (compare.quick_distance, compare.distance):  # the second is exact, and says where
            pair = Pair(got, want, measure(got, want, self.rms))
            found = [MEASURES[rule.name].value(pair, rule) for rule in self.rules]
            checks = [
                Check(output=self.name, measure=rule.name, value=value, limit=limit)
                for rule, (value, _), limit in zip(self.rules, found, limits, strict=True)
            ]
            if pair.distance.mismatches:
                return self._on_mismatches(pair, "NaN or infinite on one side only", checks)
            if all(check.passed for check in checks):
                return Finding(checks)
        failed, (_, index) = next(each for each in zip(checks, found, strict=True) if not each[0].passed)
        return Finding(
            checks,
            f"the {MEASURES[failed.measure].meaning} of {self.name} ({failed.measure}) is {failed.value:.3g}, over the "
            f"limit of {failed.limit:.3g}. The worst element is {_element(pair, index)}."
            f"{hint(pair, self.precision, self.rms)}",
        )

    def _on_mismatches(self, pair: Pair, what: str, checks: list[Check]) -> Finding:
        count = pair.distance.mismatches
        checks = [*checks, Check(output=self.name, measure="mismatches", value=count, limit=0)]
        if not count:
            return Finding(checks)
        return Finding(
            checks,
            f"{count:,} of the {pair.want.numel():,} elements of {self.name} are {what} (mismatches; the limit is 0). "
            f"The first is {_element(pair, pair.distance.mismatch_index)}.",
        )


def _element(pair: Pair, flat_index: int) -> str:
    index = tuple(map(int, np.unravel_index(flat_index, pair.want.shape))) if pair.want.dim() else ()
    form = ".9g" if is_inexact(pair.want) else ""
    return f"{list(index)}: got {pair.got[index].item():{form}}, expected {pair.want[index].item():{form}}"


def _quadratic_mean(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))
