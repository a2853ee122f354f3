"""A sandboxed process that finds smaller sizes for a reference, by trying them on tensors that have no data.

It halves the module's own constants, the batch first and then the largest, and lets the file work out the others.
"""

import ast
import math
import re
import time
from collections.abc import Iterator
from typing import Any

import torch
from pydantic import JsonValue

from kerneljudge.devices.tensors import flatten
from kerneljudge.protocol import Shrink, Shrunk
from kerneljudge.referee.work import Tally
from kerneljudge.reference import REFERENCE_FILE
from kerneljudge.sandbox import Channel

_BATCH = re.compile(r"batch(_?size)?|bsz", re.IGNORECASE)
_LEAST_BATCH, _LEAST_OTHER = 4, 16
_WORTHWHILE = 0.95  # A step is kept only if it brings the cost below this share of what it was.
_BUDGET_S = 20

_Place = tuple[str, int | None]  # A constant's name, and an index into it if it is a tuple or a list.
_Sizes = dict[_Place, int]


def main(supervisor: Channel) -> None:
    torch.set_grad_enabled(False)
    try:
        supervisor.send(_Sizer(supervisor.receive(Shrink)).shrink())
    except Exception as error:
        supervisor.send(Shrunk(shortfall=f"its size cannot be worked out ({type(error).__name__}: {str(error)[:200]})"))


class _Sizer:
    def __init__(self, order: Shrink) -> None:
        self._order, self._statements = order, ast.parse(order.reference).body
        self._deadline, self._calls_forward = time.monotonic() + _BUDGET_S, True

    def shrink(self) -> Shrunk:
        original = self._run({})
        sizes = dict(self._constants(original))
        try:
            cost = self._cost(sizes)
        except Exception:  # The forward pass needs real data, so only the batch can be changed with any confidence.
            self._calls_forward = False
            cost = self._cost(sizes)
        if self._order.only_measures:
            return Shrunk(excess=cost)
        refused: set[frozenset[_Place]] = set()
        while cost > 1 and time.monotonic() < self._deadline:
            if not (step := next((step for step in self._steps(sizes, cost) if frozenset(step) not in refused), None)):
                break
            if (found := self._try(sizes | step)) < _WORTHWHILE * cost:
                sizes, cost = sizes | step, found
            else:
                refused.add(frozenset(step))
        before, after = _plain(original), _plain(self._run(sizes))
        return Shrunk(
            sizes={name: value for name, value in after.items() if value != before.get(name)},
            shortfall=f"it is still about {cost:.0f} times too large" if cost > 2 else None,
        )

    def _steps(self, sizes: _Sizes, cost: float) -> Iterator[_Sizes]:
        for place, size in sizes.items():
            if _BATCH.fullmatch(place[0]) and size > _LEAST_BATCH:
                yield {place: max(size >> math.ceil(math.log2(cost)), _LEAST_BATCH)}
        others = {place: size for place, size in sizes.items() if size >= 2 * _LEAST_OTHER and self._calls_forward}
        for size in sorted(set(others.values()), reverse=True):
            alike = [place for place in others if others[place] == size]
            # Equal sizes are halved together first, since they may have to stay equal.
            yield dict.fromkeys(alike, size // 2)
            yield from ({place: size // 2} for place in alike)

    def _try(self, sizes: _Sizes) -> float:
        try:
            return self._cost(sizes)
        except Exception:
            return math.inf

    def _cost(self, sizes: _Sizes) -> float:
        """Returns the memory and the work at these sizes, as a multiple of what is allowed."""
        names, tally = self._run(sizes), Tally()
        with torch.device("meta"):
            model, inputs = names["Model"](*names.get("get_init_inputs", list)()), names["get_inputs"]()
            if self._calls_forward:
                with tally:
                    model(*inputs)
        held = [*flatten(inputs, "")[1].values(), *model.parameters(), *model.buffers()]
        nbytes = tally.largest_bytes + sum(tensor.nbytes for tensor in held)
        return float(nbytes / self._order.max_bytes + tally.operations / (self._order.max_operations or math.inf))

    def _run(self, sizes: _Sizes) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "reference"}
        with torch.device("meta"):
            for statement in self._statements:
                exec(compile(ast.Module([statement], []), REFERENCE_FILE, "exec", dont_inherit=True), names)
                for (name, index), size in sizes.items():
                    if name in _written_out(statement):
                        old = names[name]
                        names[name] = size if index is None else type(old)([*old[:index], size, *old[index + 1 :]])
        return names

    def _constants(self, names: dict[str, Any]) -> Iterator[tuple[_Place, int]]:
        for name in (name for statement in self._statements for name in _written_out(statement)):
            value = names.get(name)
            parts = enumerate(value) if type(value) in (tuple, list) and value else [(None, value)]
            yield from (((name, index), part) for index, part in parts if type(part) is int)


def _written_out(statement: ast.stmt) -> list[str]:
    """Returns the names that a statement assigns, if their values are literals and not computed from other names."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    found = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    is_derived = statement.value is None or any(isinstance(node, ast.Name) for node in ast.walk(statement.value))
    return [] if is_derived else [node.id for node in found if isinstance(node.ctx, ast.Store)]


def _plain(names: dict[str, Any]) -> dict[str, JsonValue]:
    def is_plain(value: object) -> bool:
        return all(map(is_plain, value)) if isinstance(value, tuple | list) else isinstance(value, int | float)

    def listed(value: Any) -> Any:
        return [listed(part) for part in value] if isinstance(value, tuple | list) else value

    return {name: listed(value) for name, value in names.items() if is_plain(value)}
