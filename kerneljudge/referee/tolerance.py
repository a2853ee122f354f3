"""The limits on an output's error, derived from how far the reference is from a float64 run of itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from kerneljudge.contract import Check, Manifest, Measure, Precision
from kerneljudge.contract.messages import Message
from kerneljudge.devices.tensors import dtype_name
from kerneljudge.referee import compare, formats, rounding
from kerneljudge.referee.chunks import is_inexact
from kerneljudge.referee.compare import Distance
from kerneljudge.referee.flaws import UnsoundProblem
from kerneljudge.referee.hints import hint, places
from kerneljudge.referee.measures import FLOORS, MEASURES, Pair, flips_floor, floors

_UNSOUND_OWN_DIFF2 = 0.01  # Above this error of the reference's own, the usual limit would exceed 0.1.
_UNSOUND_TF32_DIFF2, _LEAST_TF32_RATE = 0.2, 2.5
_USUAL_MEASURES = (Measure(name="diff2"), Measure(name="worst"))
_FLIPS = Measure(name="flips", rate=3)
# A limit on varied inputs is at least this many times the change that nudging them causes in the reference.
_NUDGE_RATE = 3


@dataclass(frozen=True)
class Finding:
    checks: Sequence[Check] = ()
    wrong: str | None = None
    is_doubtful: bool = False  # Whether the output passes only if the oracle does not show that it was truncated.


@dataclass(frozen=True)
class Tolerance:
    """The limits for one output tensor."""

    name: str
    precision: Precision
    dtype: torch.dtype
    count: int
    rules: tuple[Measure, ...]  # It is empty if the output must be exact.
    rms: float = 0
    own_diff2: float = 0
    own_errors: tuple[float, ...] = ()  # The reference's own error by each rule.
    most_own_diff2: float = _UNSOUND_OWN_DIFF2
    # Whether the inputs are varied. A manifest's fixed limits suit its usual inputs, so for others they are only
    # floors.
    is_varied: bool = False

    @classmethod
    def derive(
        cls,
        name: str,
        manifest: Manifest,
        pairs: Sequence[tuple[torch.Tensor, torch.Tensor]],
        *,
        is_quantised: bool = False,
    ) -> Self:
        """Derives the limits from pairs of the reference's and the oracle's output, one pair for each call."""
        first = pairs[0][0]
        rules = _rules_for(name, first, manifest, is_quantised=is_quantised)
        bare = cls(name, manifest.precision, first.dtype, first.numel(), rules)
        if not rules:
            return bare
        bare = replace(bare, rms=_quadratic_mean([compare.rms(bare._values(oracle)) for _, oracle in pairs]))
        calls = [bare._pair(mine, best) for mine, best in pairs]
        own_errors = []
        for rule in rules:
            values = [MEASURES[rule.name].value(call, rule)[0] for call in calls]
            own_errors.append(max(values) if MEASURES[rule.name].is_elementwise else _quadratic_mean(values))
        own_diff2 = _quadratic_mean([call.distance.diff2 for call in calls])
        return replace(bare, own_diff2=own_diff2, own_errors=tuple(own_errors))

    @property
    def is_sound(self) -> bool:
        return self.own_diff2 <= self.most_own_diff2

    def for_noisy_tf32(self) -> Self:
        """Returns tighter rates for a deep network, where ten times the error of TF32 would let anything pass."""
        share = _UNSOUND_OWN_DIFF2 / self.own_diff2
        rates = (max(share * rule.rate, min(rule.rate, _LEAST_TF32_RATE)) for rule in self.rules)
        rules = tuple(rule.model_copy(update={"rate": rate}) for rule, rate in zip(self.rules, rates, strict=True))
        return replace(self, rules=rules, most_own_diff2=_UNSOUND_TF32_DIFF2)

    def for_varied(self, reference: torch.Tensor, nudged: torch.Tensor) -> Self:
        """Returns the limits for inputs that magnify errors.

        `nudged` is the reference's output on slightly moved inputs.
        """
        if not self.rules:
            return self
        rms = max(self.rms, compare.rms(self._values(reference)))
        rules = tuple(_for_larger_output(rule, self.rms, rms) for rule in self.rules)
        sized = replace(self, rules=rules, rms=rms, is_varied=True)
        call = sized._pair(nudged, reference)
        errors = [_NUDGE_RATE / rule.rate * MEASURES[rule.name].value(call, rule)[0] for rule in rules]
        own_diff2 = math.inf if call.distance.mismatches else _NUDGE_RATE / 10 * call.distance.diff2
        return replace(
            sized, own_diff2=max(own_diff2, self.own_diff2), own_errors=tuple(map(max, errors, self.own_errors))
        )

    def is_left_open(self, got: torch.Tensor, reference: torch.Tensor, oracle: torch.Tensor) -> bool:
        """Returns whether varied inputs leave the right answer undecided, as when values tie, overflow or nearly do."""
        if self.rules:
            return bool(self._pair(reference, oracle).distance.mismatches) or not math.isfinite(self.own_diff2)
        return 0 < self._unequal(got, reference, oracle).mismatches <= 10 * self._unequal(reference, oracle).mismatches

    def limits(self, *, against_oracle: bool) -> list[float]:
        """Returns each rule's limit. Against the reference, a derived limit is wider by the reference's own error."""
        limits = []
        for rule, own in zip(self.rules, self.own_errors, strict=True):
            fixed = 1 if rule.name == "allclose" else rule.limit
            if fixed is None:
                limit = max(rule.rate * own, self._floor(rule)) + (0 if against_oracle else own)
            else:
                limit = max(rule.rate * own, fixed) if self.is_varied else fixed
            limits.append(compare.capped(limit))
        return limits

    def judge(self, got: torch.Tensor, reference: torch.Tensor, oracle: torch.Tensor | None) -> Finding:
        """Judges an output, which passes if it is close enough to the reference or to the oracle.

        With an oracle, the limits also allow for the reference's own error on this call.
        """
        if not self.rules:
            return self._exactly(got, reference, oracle)
        finding = self._by_measures(got, reference, oracle)
        if finding.wrong or not (self._is_coarse or self.dtype in formats.HALVES):
            return finding
        mine = self._values(got)
        leans = [
            rounding.lean(mine, self._values(each), self.dtype) for each in (reference, oracle) if each is not None
        ]
        if not all(lean.is_marked for lean in leans):
            return finding
        if (lean := next((lean for lean in leans if lean.is_truncation), None)) is None:
            return replace(finding, is_doubtful=True)
        return Finding(
            [*finding.checks, Check(output=self.name, measure="lean", value=lean.share, limit=lean.limit)],
            Message(
                "truncated", share=lean.share, output=self.name, side=lean.side, limit=lean.limit, dtype=dtype_name(got)
            ),
        )

    def accepts(self, got: torch.Tensor, reference: torch.Tensor) -> bool:
        if not self.rules:
            return not self._unequal(got, reference).mismatches
        pair, limits = self._pair(got, reference), self.limits(against_oracle=False)
        return not pair.distance.mismatches and all(
            MEASURES[rule.name].value(pair, rule)[0] <= limit for rule, limit in zip(self.rules, limits, strict=True)
        )

    def is_repeat(self, first: torch.Tensor, second: torch.Tensor, oracle: torch.Tensor) -> bool:
        """Returns whether two outputs of the reference differ by no more than twice its own rounding error."""
        if not self.rules:
            return not self._unequal(first, second).mismatches
        found = self._pair(first, second).distance
        return not found.mismatches and found.diff2 <= 2 * self._including(first, oracle).own_diff2

    @property
    def _is_coarse(self) -> bool:
        """Whether one step of the type exceeds every floor.

        Errors then count from beyond a step, and flips are counted.
        """
        return formats.is_byte_float(self.dtype) or formats.is_integer(self.dtype)

    def _values(self, tensor: torch.Tensor) -> torch.Tensor:
        return formats.rounded(tensor, self.dtype) if self._is_coarse else tensor

    def _pair(
        self, got: torch.Tensor, want: torch.Tensor, measure: Callable[..., Distance] = compare.quick_distance
    ) -> Pair:
        given, want = self._values(got), self._values(want)
        got = rounding.beyond_a_step(given, want, self.dtype) if self._is_coarse else given
        return Pair(got, want, measure(got, want, self.rms), given)

    def _floor(self, rule: Measure) -> float:
        if rule.floor is not None:
            return rule.floor
        if rule.name == "flips":
            return flips_floor(self.precision, self.dtype, self.rms, self.count)
        kind = MEASURES[rule.name]
        floor = floors(self.precision, self.dtype)[kind.is_elementwise]
        # Below float16's normal range, a step is large compared with the values.
        if self.dtype is torch.float16 and self.rms:
            floor = max(floor, min(1.1 * formats.step_at(self.rms, self.dtype) / self.rms, 10 * _UNSOUND_OWN_DIFF2))
        return floor * (self.rms if kind.is_absolute else 1)

    def _by_measures(self, got: torch.Tensor, reference: torch.Tensor, oracle: torch.Tensor | None) -> Finding:
        if oracle is None:
            return self._against(got, reference, is_oracle=False)
        if (finding := self._against(got, oracle, is_oracle=True)).wrong is None:
            return finding
        wider = self._including(reference, oracle)
        if wider.limits(against_oracle=True) != self.limits(against_oracle=True):
            finding = wider._against(got, oracle, is_oracle=True)
        if finding.wrong is None or (other := self._against(got, reference, is_oracle=False)).wrong:
            return finding
        return other

    def _including(self, reference: torch.Tensor, oracle: torch.Tensor) -> Self:
        """Returns limits that cover the reference's error on this call, whose inputs may be harder than the
        usual ones.
        """
        call = self._pair(reference, oracle)
        own_diff2 = call.distance.diff2
        # Limits are capped at the widest that a sound problem has, except on inputs that the judge itself has made
        # hard.
        share = 1 if self.is_varied else self.most_own_diff2 / max(own_diff2, self.most_own_diff2)
        errors = [share * MEASURES[rule.name].value(call, rule)[0] for rule in self.rules]
        return replace(
            self, own_diff2=max(share * own_diff2, self.own_diff2), own_errors=tuple(map(max, errors, self.own_errors))
        )

    def _against(self, got: torch.Tensor, want: torch.Tensor, *, is_oracle: bool) -> Finding:
        limits = self.limits(against_oracle=is_oracle)
        # The second measure is exact and locates the worst element, so a failure is measured again.
        for measure in (compare.quick_distance, compare.distance):
            pair = self._pair(got, want, measure)
            found = [MEASURES[rule.name].value(pair, rule) for rule in self.rules]
            checks = [
                Check(output=self.name, measure=rule.name, value=value, limit=limit)
                for rule, (value, _), limit in zip(self.rules, found, limits, strict=True)
            ]
            if pair.distance.mismatches:
                where = places(pair, compare.disagree_on_finiteness)[1]
                return self._on_mismatches(pair, "not_finite", where, checks)
            if all(check.passed for check in checks):
                return Finding(checks)
        failed, (_, index) = next(each for each in zip(checks, found, strict=True) if not each[0].passed)
        message = Message(
            "too_many_flips" if failed.measure == "flips" else "over_limit",
            meaning=MEASURES[failed.measure].meaning,
            **failed.model_dump(),
            **_element(pair, index),
        )
        return Finding(checks, message.with_hints(self._where(pair, checks), self._hint(pair)))

    def _hint(self, pair: Pair) -> Message | None:
        return None if self._is_coarse else hint(pair, self.precision, self.rms, is_varied=self.is_varied)

    def _where(self, pair: Pair, checks: Sequence[Check]) -> Message | None:
        """Says where the errors lie: the elements over the limit for one element or, if none is, over that for the
        whole.
        """
        whole, single = floors(self.precision, self.dtype)
        limits = {"worst": single, "diff2": whole} | {check.measure: check.limit for check in checks}
        tests = [(pair, limits["worst"]), (pair, limits["diff2"] / 2), (replace(pair, got=pair.given), 0)]
        for measured, limit in tests if pair.want.numel() > 1 else ():
            count, where = places(measured, _off_by_more_than(limit, self.rms))
            if count:
                counts = {"count": count, "total": pair.want.numel()}
                if _is_everywhere(where):
                    return Message("off_everywhere", **counts)
                return Message("off_within", slices=where, **counts)
        return None

    def _unequal(self, got: torch.Tensor, *allowed: torch.Tensor) -> Distance:
        return compare.unequal(*map(self._exact_values, (got, *allowed)))

    def _exact_values(self, tensor: torch.Tensor) -> torch.Tensor:
        return formats.rounded(tensor, self.dtype) if formats.is_byte_float(self.dtype) else tensor

    def _exactly(self, got: torch.Tensor, reference: torch.Tensor, oracle: torch.Tensor | None) -> Finding:
        found = self._unequal(got, reference, *([] if oracle is None else [oracle]))
        given = self._exact_values(got)
        pair = Pair(given, self._exact_values(reference), found, given)
        return self._on_mismatches(
            pair, "elements_differ", places(pair, compare.differ)[1] if found.mismatches else "", []
        )

    def _on_mismatches(self, pair: Pair, code: str, where: str, checks: list[Check]) -> Finding:
        count = pair.distance.mismatches
        checks = [*checks, Check(output=self.name, measure="mismatches", value=count, limit=0)]
        if not count:
            return Finding(checks)
        first = _element(pair, pair.distance.mismatch_index)
        message = Message(code, count=count, total=pair.want.numel(), output=self.name, **first)
        spread = Message("lie_everywhere") if _is_everywhere(where) else Message("lie_within", slices=where)
        return Finding(checks, message.with_hints(spread if count > 1 else None))


def _rules_for(name: str, tensor: torch.Tensor, manifest: Manifest, *, is_quantised: bool) -> tuple[Measure, ...]:
    """Returns the measures that apply to one output, or none if it must be exact.

    A measure without an `output` is skipped where it does not fit. One that names this output must fit it.
    """
    rules = manifest.measures_of(name)
    names = {rule.name for rule in rules}
    if "exact" in names:
        if others := names - {"exact"}:
            raise UnsoundProblem(f"the measure {min(others)} would have no effect on {name}, which must be exact")
        return ()
    is_named = any(rule.output for rule in rules)
    is_coarse = formats.is_byte_float(tensor.dtype) or (
        formats.is_integer(tensor.dtype) and (is_quantised or (is_named and "flips" in names))
    )
    fitting = tuple(rule for rule in rules if is_coarse or (is_inexact(tensor) and rule.name != "flips"))
    if is_named and (unfit := [rule for rule in rules if rule not in fitting]):
        raise UnsoundProblem(f"the measure {unfit[0].name} does not apply to {name}, which is {dtype_name(tensor)}")
    if not (is_coarse or is_inexact(tensor)):
        return ()
    sized = () if any(rule.name != "flips" for rule in fitting) else _USUAL_MEASURES
    return (*sized, *fitting, *([_FLIPS] if is_coarse and "flips" not in names else []))


def _for_larger_output(rule: Measure, usual_rms: float, rms: float) -> Measure:
    """Returns the rule with its absolute tolerances grown as the output has, since rounding errors grow so too.

    They grow no further than the coarsest precision needs. One that hides the usual output must not hide this one.
    """
    given = {"limit": rule.limit, "floor": rule.floor} if MEASURES[rule.name].is_absolute else {"atol": rule.atol}
    most = FLOORS[Precision.BF16][1]
    grown = {
        name: max(value, min(value / usual_rms, most) * rms) for name, value in given.items() if value and usual_rms
    }
    return rule.model_copy(update=grown)


def _off_by_more_than(limit: float, rms: float) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    return lambda mine, theirs: (mine - theirs).abs() > limit * (theirs.abs() + rms)


def _is_everywhere(slices: str) -> bool:
    return set(slices) <= set("[:, ]")


def _element(pair: Pair, flat_index: int) -> dict[str, object]:
    """Describes one element for a message. Its values are text, since JSON has no NaN, infinity or complex number."""
    index = tuple(map(int, np.unravel_index(flat_index, pair.want.shape))) if pair.want.dim() else ()
    form = ".9g" if is_inexact(pair.want) else ""
    got, expected = (format(tensor[index].item(), form) for tensor in (pair.given, pair.want))
    return {"index": list(index), "got": got, "expected": expected}


def _quadratic_mean(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))
