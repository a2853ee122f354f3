"""Works out a case's tolerances, for its usual inputs and for each variation that the reference can handle."""

import math

import torch

from kerneljudge.compat.torch import convolves_in_tf32
from kerneljudge.contract import Family, Precision, RemarkKind
from kerneljudge.contract.messages import Message
from kerneljudge.devices.tensors import Tensors
from kerneljudge.referee import chunks, formats
from kerneljudge.referee.families import Variation, strengths
from kerneljudge.referee.flaws import BrokenByFamily, UnsoundProblem, blaming
from kerneljudge.referee.inputs import Inputs
from kerneljudge.referee.measures import floors
from kerneljudge.referee.models import Models
from kerneljudge.referee.tolerance import Tolerance

Tolerances = dict[str, Tolerance]
_Call = tuple[Tensors, Tensors]  # One call's compared tensors, from the reference and from the oracle.

# An output with few elements says little about its usual size and error, so those are pooled over several calls.
_FEW_ELEMENTS, _MOST_POOLED_CALLS = 4096, 8
_MOST_DRAWS_TRIED = 16
# Inputs are nudged by this share of the whole-tensor floor. That is far more than rounding, and far less than the next
# coarser precision.
_NUDGE = 0.25
_LARGEST_HALF = 16_000  # This leaves room below float16's 65,504 for larger draws and for intermediate sums.


class CaseLimits:
    def __init__(self, models: Models) -> None:
        self._models, self._manifest = models, models.task.manifest
        self.has_oracle, self.warnings = True, list[str]()
        # The tensors that are finite on the usual inputs, each with the largest size that it may reach on varied ones.
        self._bounded: dict[str, float] = {}
        self._quantised: set[str] = set()
        self._tried: dict[Variation, Tolerances | None] = {}
        # Two copies of the reference. One gets each trial's inputs, and the other gets them nudged.
        self._twins: list[torch.nn.Module] = []
        self.tolerances: dict[Variation | None, Tolerances] = {None: self._derive(None)}
        self._require_that_measures_apply()
        for name in self._manifest.generators:
            self.tolerances[Variation(name)] = self._derive(Variation(name))
        self._add_families()

    @property
    def variations(self) -> list[Variation]:
        return [variation for variation in self.tolerances if variation is not None]

    @property
    def families(self) -> tuple[str, ...]:
        weights = [Family.WEIGHTS.value] if self._models.constants else []
        return (*(variation.name for variation in self.variations), *weights)

    def is_in_range(self, tensors: Tensors) -> bool:
        return all(_peak(each) <= self._bounded[name] for name, each in tensors.items() if name in self._bounded)

    def widened(self, tolerances: Tolerances, inputs: Inputs, reference: Tensors, model: torch.nn.Module) -> Tolerances:
        """Widens the tolerances by how far the reference's output moves when these inputs are nudged.

        `model` must be in the state that the reference had before it computed `reference`.
        """
        if not any(each.rules for each in tolerances.values()):
            return tolerances
        nudged = self._models.by_reference(model, self._nudged(inputs))
        return {name: each.for_varied(reference[name], nudged[name]) for name, each in tolerances.items()}

    def _derive(self, variation: Variation | None) -> Tolerances:
        tolerances = self._measure(variation)
        noisy = [name for name, each in tolerances.items() if not each.is_sound]
        cast = self._manifest.cast  # In a model that is cast to 16 bits, each layer rounds again, as it does in TF32.
        if noisy and (cast or self._is_sound_without_tf32(variation)):
            tolerances |= {name: tolerances[name].for_noisy_tf32() for name in noisy}
            error = tolerances[noisy[0]].own_diff2
            if cast:
                self.warnings.append(Message("wide_limits_when_cast", cast=cast, error=error))
            else:
                self.warnings.append(Message("wide_limits", error=error))
        for each in tolerances.values():
            _require_soundness(each, f" for the inputs of {variation.name}()" if variation else "")
        return tolerances

    def _is_sound_without_tf32(self, variation: Variation | None) -> bool:
        if self._manifest.precision is not Precision.PYTORCH or not convolves_in_tf32():
            return False
        torch.backends.cudnn.allow_tf32 = False
        try:
            return all(each.is_sound for each in self._measure(variation).values())
        finally:
            torch.backends.cudnn.allow_tf32 = True

    def _measure(self, variation: Variation | None) -> Tolerances:
        model, oracle = self._models.new_reference(), self._models.new_oracle()
        calls = [self._reference_and_oracle(model, oracle, variation)]
        if variation is None:
            self._quantised = self._models.quantised(calls[0][0])
        if more := _calls_to_pool(calls[0][0]) - 1:
            calls = [_copied(calls[0], math.inf)]
            calls += [_copied(self._reference_and_oracle(model, oracle, variation), _FEW_ELEMENTS) for _ in range(more)]
        tolerances = {}
        for name in calls[0][0]:
            pairs = [(mine[name], best[name]) for mine, best in calls if name in mine]
            tolerances[name] = Tolerance.derive(name, self._manifest, pairs, is_quantised=name in self._quantised)
        return tolerances

    def _reference_and_oracle(
        self, model: torch.nn.Module, oracle: torch.nn.Module, variation: Variation | None
    ) -> _Call:
        inputs, best = self._models.draw(variation), None
        if self.has_oracle:
            try:
                best = self._models.by_oracle(oracle, inputs)
            except (AssertionError, RuntimeError, TypeError, UnsoundProblem) as error:
                self.has_oracle = False
                reason = (str(error) or repr(error)).splitlines()[0][:200]
                self.warnings.append(Message("no_oracle", error=reason))
        mine = self._models.by_reference(model, inputs)
        if not self._bounded and variation is None:
            self._note_ranges({name: inputs.tensors[name] for name in self._models.varied_inputs} | mine)
        return mine, mine if best is None else best

    def _note_ranges(self, tensors: Tensors) -> None:
        has_half = any(each.dtype is torch.float16 for each in tensors.values())
        for name, tensor in tensors.items():
            if math.isfinite(peak := _peak(tensor)):
                is_half = has_half or self._manifest.precision is Precision.FP16
                is_bounded = is_half and peak <= _LARGEST_HALF and tensor.itemsize > 1
                self._bounded[name] = _LARGEST_HALF if is_bounded else torch.finfo(torch.float64).max

    def _require_that_measures_apply(self) -> None:
        usual = self.tolerances[None]
        outputs = ", ".join(usual) or "none, since check() returns nothing"
        for rule in self._manifest.measures:
            if rule.output is not None and rule.output not in usual:
                raise UnsoundProblem(f"a measure is for {rule.output!r}, and the outputs are {outputs}")
            if not any(
                rule in self._manifest.measures_of(name) and rule.name in ("exact", *(own.name for own in each.rules))
                for name, each in usual.items()
            ):
                raise UnsoundProblem(
                    f"the measure {rule.name} applies to no output: each has measures of its own, or is of a type "
                    f"that it does not fit, such as counts or indices (the outputs are {outputs})"
                )

    def _add_families(self) -> None:
        models = self._models
        wanted = set(self._manifest.families) - {Family.WEIGHTS, *models.task.dropped}
        if not (wanted and models.free_draws):
            return
        largest_input = max(math.prod(spec.shape) for spec in models.inputs.tensors)
        largest_result = max(math.prod(spec.shape) for spec in models.results)
        unsigned = self._draws_that_need_their_signs() if Family.SIGNS not in models.task.dropped else models.free_draws
        if unsigned == models.free_draws:
            wanted -= {Family.SIGNS, Family.NEGATIVE}
        for family in (family for family in Family if family in wanted):
            for variation in strengths(family, largest_input / largest_result, frozenset(unsigned)):
                if (tolerances := self._try(variation)) is not None:
                    self.tolerances[variation] = tolerances
                    break
        self._twins.clear()

    def _draws_that_need_their_signs(self) -> set[int]:
        """Returns the draws that must keep their signs, such as a variance, so that the others can still be varied."""
        draws = self._models.free_draws
        if self._try(Variation(Family.SIGNS.value)) is not None:
            return set()
        if not 1 < len(draws) <= _MOST_DRAWS_TRIED:
            return draws
        alone = {draw: Variation(Family.SIGNS.value, unsigned=frozenset(draws - {draw})) for draw in draws}
        return {draw for draw, variation in alone.items() if self._try(variation) is None}

    def _try(self, variation: Variation) -> Tolerances | None:
        """Returns a variation's tolerances, or None if on such inputs the reference fails, overflows or is
        ill-conditioned.
        """
        if variation not in self._tried:
            self._twins = self._twins or [self._models.new_reference(), self._models.new_reference()]
            try:
                with blaming(variation.name):
                    self._tried[variation] = self._probe(variation)
            except BrokenByFamily as broken:
                if broken.has_lost_device:
                    raise
            if self._tried.setdefault(variation, None) is None:
                self._twins.clear()  # A reference that keeps state may now hold a NaN.
        return self._tried[variation]

    def _probe(self, variation: Variation) -> Tolerances | None:
        inputs = self._models.draw(variation)
        if not self.is_in_range(inputs.tensors):
            return None
        reference = self._models.by_reference(self._twins[0], inputs)
        if not self.is_in_range(reference):
            return None
        tolerances = self.widened(self.tolerances[None], inputs, reference, self._twins[1])
        return tolerances if all(each.is_sound for each in tolerances.values()) else None

    def _nudged(self, inputs: Inputs) -> Inputs:
        nudged = inputs.clone()
        specs = [
            spec for spec in inputs.record.tensors if spec.name in self._models.varied_inputs and spec.itemsize > 1
        ]
        for spec in {spec.buffer: spec for spec in specs}.values():
            values = nudged.elements(spec)
            size = _NUDGE * floors(self._manifest.precision, values.dtype)[0]
            for _, (part,) in chunks.blocks(values):
                part.mul_(torch.empty(part.shape, dtype=torch.float32, device=part.device).normal_(1, size))
        return nudged


def _peak(tensor: torch.Tensor) -> float:
    """Returns the largest absolute value in a tensor, or NaN if it has one."""
    if not (chunks.is_inexact(tensor) and tensor.numel()):
        return 0
    tensor = tensor.detach().resolve_conj()
    least, greatest = (torch.view_as_real(tensor) if tensor.is_complex() else formats.decoded(tensor)).aminmax()
    return max(-float(least), float(greatest))


def _require_soundness(tolerance: Tolerance, when: str) -> None:
    subject = f"the reference's {tolerance.name}{when}"
    # Kernels compute in float32 or better. Below its smallest normal number, their error depends on the order of
    # operations.
    if 0 < tolerance.rms < torch.finfo(torch.float32).tiny and tolerance.dtype not in (torch.float64, torch.complex128):
        raise UnsoundProblem(
            f"{subject} has a size of about {tolerance.rms:.1g}, which underflows, so it is mostly rounding noise",
            RemarkKind.NOISE,
        )
    if not tolerance.is_sound:
        raise UnsoundProblem(
            f"{subject} differs from a float64 run of itself by {tolerance.own_diff2:.2g} (relative L2), so it is "
            "random or mostly rounding noise",
            RemarkKind.NOISE,
        )


def _calls_to_pool(outputs: Tensors) -> int:
    fewest = min((tensor.numel() or 1 for tensor in outputs.values()), default=_FEW_ELEMENTS)
    return min(math.ceil(_FEW_ELEMENTS / fewest), _MOST_POOLED_CALLS)


def _copied(call: _Call, fewer_than: float) -> _Call:
    """Copies a call's tensors that have fewer elements than this, since a stateful reference may reuse its buffers."""
    mine, best = (
        {name: tensor.clone() for name, tensor in each.items() if tensor.numel() < fewer_than} for each in call
    )
    return mine, best
