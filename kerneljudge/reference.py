"""Runs a problem's reference file, the same way in the referee and in the player. Needs torch."""

import random
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy.random  # by name, or each sandbox would import it for itself
import torch

from kerneljudge.compat.torch import set_tf32, tree_map_only
from kerneljudge.constant_weights import WeightVariation
from kerneljudge.contract import Family, Precision
from kerneljudge.protocol import Task

REFERENCE_FILE = "reference.py"
_CASTS = {"fp16": "half", "bf16": "bfloat16"}  # These are the names of methods that both tensors and modules have.


def run_as_module(filename: str, source: str, names: Mapping[str, object] = {}) -> ModuleType:
    """Runs source as a new module. It is saved in the scratch folder first, where Triton and tracebacks read it."""
    path = Path(filename).resolve()
    # A coding comment would make Python decode the saved file wrongly, so it is blanked. The line numbers stay the
    # same.
    lines = source.split("\n")
    lines[:2] = ["#" if line.lstrip().startswith("#") else line for line in lines[:2]]
    path.write_text("\n".join(lines), encoding="utf-8")
    module = sys.modules[path.stem] = ModuleType(path.stem)
    vars(module).update(names, __file__=str(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def load_reference(task: Task) -> ModuleType:
    seed_everything(task.weight_seed)
    reference = run_as_module(REFERENCE_FILE, task.reference)
    for name in ("Model", "get_inputs", task.manifest.adapter, *task.manifest.generators, *task.sizes):
        if name is not None and name not in vars(reference):
            raise NameError(f"the reference does not define {name}")
    for name, value in task.sizes.items():
        was_tuple = isinstance(vars(reference)[name], tuple)  # A manifest cannot hold a tuple, only a list.
        vars(reference)[name] = tuple(value) if was_tuple and isinstance(value, list) else value
    if task.manifest.cast:
        for name in {"get_inputs", "get_init_inputs", *task.manifest.generators} & vars(reference).keys():
            vars(reference)[name] = partial(_call_and_cast, vars(reference)[name], _CASTS[task.manifest.cast])
    sys.modules.update({name: reference for name in task.manifest.reference_modules if name not in sys.modules})
    if task.manifest.precision is not Precision.PYTORCH:
        set_tf32(task.manifest.precision is not Precision.FP32)
    torch.set_grad_enabled(False)
    return reference


def _call_and_cast(function: Callable[[], Any], method: str) -> Any:
    """Calls `function`, and casts the floating-point tensors that it returns. Indices and masks keep their types."""

    def cast(tensor: torch.Tensor) -> Any:
        return getattr(tensor, method)() if tensor.is_floating_point() else tensor

    return tree_map_only(torch.Tensor, cast, function())


def account_of(error: Exception) -> str:
    """Describes an exception in a process that runs only the judge's and the problem's code."""
    ending = f"/scratch/{REFERENCE_FILE}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(ending)]
    if isinstance(error, SyntaxError):
        lines.append(error.lineno)
    place = f"Line {lines[-1]} of the problem's reference" if lines else "The referee"
    return f"{place} failed with {type(error).__name__}: {str(error)[:1000]}"


def seed_everything(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % (1 << 32))
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


def init_inputs(reference: ModuleType, task: Task, device: str) -> list[Any]:
    seed_everything(task.weight_seed)
    values: list[Any] = getattr(reference, "get_init_inputs", list)()
    return [value.to(device) if isinstance(value, torch.Tensor) else value for value in values]


def weight_variation(task: Task) -> WeightVariation | None:
    """Returns the variation of the reference's constant weights, or None if this problem does not vary them."""
    is_varied = Family.WEIGHTS in task.manifest.families and Family.WEIGHTS not in task.dropped
    return WeightVariation(task.weight_seed) if is_varied else None


def construct(
    kind: Callable[..., Any], arguments: list[Any], task: Task, device: str, variation: WeightVariation | None = None
) -> Any:
    """Builds the reference or the submission from one seed, so that layers made in the same order get equal weights."""
    seed_everything(task.weight_seed)
    with variation.while_constructing(arguments) if variation else nullcontext():
        model = kind(*arguments)
    if isinstance(model, torch.nn.Module):
        if variation:
            variation.apply(model)
        model.to(device)
        if task.manifest.cast:
            getattr(model, _CASTS[task.manifest.cast])()
        if task.manifest.mode != "as_constructed":
            model.train(task.manifest.mode == "train")
    return model


def make_reference(reference: ModuleType, task: Task, variation: WeightVariation | None) -> Any:
    device = task.device.value
    return construct(reference.Model, init_inputs(reference, task, device), task, device, variation)
