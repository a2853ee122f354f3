"""Runs a forward and a backward pass as one call, in both referee and player, for a manifest that sets `backward`."""

from collections.abc import Callable
from typing import Any

import torch

from kerneljudge.contract.messages import Message
from kerneljudge.devices.tensors import Named, Tensors, flatten

GRADIENT = ".grad"  # This suffix turns a tensor's name into that of its gradient.


class NoGradient(Exception):
    pass


def weights_of(model: object) -> Tensors:
    """Returns the model's weights whose gradients are checked."""
    parameters = model.named_parameters() if isinstance(model, torch.nn.Module) else ()
    return {name: weight for name, weight in parameters if weight.requires_grad}


def ask_for_gradients(inputs: list[Any]) -> None:
    """Makes all floating-point inputs require gradients, unless `get_inputs` has already marked some."""
    tensors = flatten(inputs, "input")[1].values()
    if not any(tensor.requires_grad for tensor in tensors):
        for tensor in tensors:
            tensor.requires_grad_(tensor.itemsize > 1 and (tensor.is_floating_point() or tensor.is_complex()))


def forward_and_backward(model: Callable[..., Any], weights: Tensors, *given: Any) -> Named:
    """Returns the model's output and gradients. `given` is its arguments, followed by the gradients of its outputs."""
    *arguments, upstream = given
    leaves = {name: tensor for name, tensor in flatten(arguments, "input")[1].items() if tensor.requires_grad}
    leaves |= weights
    # Autograd's own thread would allocate outside the arena, and its gradients would then have to be copied in.
    with torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
        output = model(*arguments)
        returned = flatten(output, "output")[1]
        roots = [_root(returned, name.removesuffix(GRADIENT), gradient) for name, gradient in upstream.items()]
        gradients = torch.autograd.grad(roots, list(leaves.values()), list(upstream.values()), materialize_grads=True)
    return Named({"output": output} | {name + GRADIENT: each for name, each in zip(leaves, gradients, strict=True)})


def output_gradients(output: object) -> Named:
    """Returns a random gradient for each of the output's tensors that requires one."""
    returned = flatten(output, "output")[1]
    return Named({name + GRADIENT: torch.randn_like(each) for name, each in returned.items() if each.requires_grad})


def _root(returned: Tensors, name: str, gradient: torch.Tensor) -> torch.Tensor:
    if name not in returned or returned[name].shape != gradient.shape:
        raise NoGradient(Message("no_output_for_gradient", output=name, expected=list(gradient.shape)))
    if not returned[name].requires_grad:
        raise NoGradient(Message("no_gradient", output=name))
    return returned[name]
