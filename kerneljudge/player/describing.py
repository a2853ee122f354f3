"""Runs a reference with no device, to find the signature that is shown for its problem."""

import torch

from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.signature import Signature
from kerneljudge.devices.tensors import describe_outputs, flatten
from kerneljudge.parameters import NoSignature, arguments_of
from kerneljudge.protocol import Describe, Task
from kerneljudge.reference import account_of, construct, init_inputs, load_reference
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    """The first task is of a case that is not hidden. Of the others, only whether they agree with it is told."""
    first, *others = supervisor.receive(Describe).tasks
    found = _signature(first)
    if not found.why_none and any(_signature(task) != found for task in others):
        found = Signature(why_none=Phrase("Its cases differ in the number or the types of their arguments."))
    supervisor.send(found)


def _signature(task: Task) -> Signature:
    """Without sizes for a CPU the reference may be huge, so it is first tried on tensors that have no data."""
    for device in ("cpu",) if task.sizes else ("meta", "cpu"):
        try:
            return _run(task, device)
        except NoSignature as reason:
            return Signature(why_none=str(reason))
        except Exception as error:
            account = account_of(error)
    return Signature(why_none=f"It could not be worked out on a CPU. {account}"[:1000])


def _run(task: Task, device: str) -> Signature:
    reference = load_reference(task)
    with torch.device(device):
        model = construct(reference.Model, init_inputs(reference, task, device), task, device)
        inputs = list(reference.get_inputs())
        tensors = flatten(inputs, "input")[1]
        versions = {name: tensor._version for name, tensor in tensors.items()}
        outputs = describe_outputs(model(*inputs))
    changed = [name for name, tensor in tensors.items() if tensor._version != versions[name]]
    return arguments_of(task, reference, model, inputs, changed, outputs).signature
