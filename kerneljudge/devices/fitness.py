"""Whether a GPU can serve a judgement, decided from what its driver says. It imports no PyTorch."""

from dataclasses import dataclass

_EXCLUSIVE_PROCESS, _PROHIBITED = 3, 2  # of CUDA's compute modes
_LEAST_DRIVER = {12: 525, 13: 580}  # by CUDA's major release
_CARDS = {(7, 0): "V100", (7, 5): "T4", (8, 0): "A100"}

# The device's attributes that a judgement needs, by their names in the driver.
NEEDED_FEATURES = {
    "VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED": "virtual memory management",
    "HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED": "sharing memory between processes by a descriptor",
    "HOST_REGISTER_SUPPORTED": "registering host memory",
}

Version = tuple[int, int]


@dataclass(frozen=True)
class Card:
    name: str
    capability: Version
    built_for: tuple[Version, ...]  # the capabilities that PyTorch has code for
    attributes: dict[str, int]  # COMPUTE_MODE and the needed features, less any that the driver does not know


def driver_fault(pytorch_cuda: str | None, driver_cuda: int) -> str | None:
    """`driver_cuda` is as the driver gives it: 12040 for 12.4, and 0 if it does not say."""
    if pytorch_cuda is None:
        return "This build of PyTorch has no CUDA, so install one that has, such as the default one on PyPI."
    needed = int(pytorch_cuda.partition(".")[0])
    if 0 < driver_cuda < 1000 * needed:
        has = f"{driver_cuda // 1000}.{driver_cuda % 1000 // 10}"
        release = f" to {_LEAST_DRIVER[needed]} or later" if needed in _LEAST_DRIVER else ""
        return (
            f"The NVIDIA driver supports CUDA {has} and PyTorch was built for {pytorch_cuda}, so upgrade the "
            f"driver{release}, or install a build of PyTorch for CUDA {driver_cuda // 1000}."
        )
    return None


def card_fault(card: Card) -> str | None:
    least = min(card.built_for, default=card.capability)
    if card.capability < least:
        example = f" (the {_CARDS[least]})" if least in _CARDS else ""
        return (
            f"The {card.name} has compute capability {_dotted(card.capability)} and this PyTorch needs "
            f"{_dotted(least)}{example} or later, so use a newer card, or a build of PyTorch for an older CUDA."
        )
    if card.attributes.get("COMPUTE_MODE") in (_EXCLUSIVE_PROCESS, _PROHIBITED):
        return (
            f"The {card.name} is in a compute mode that allows at most one process and a judgement needs two, so "
            "stop MPS if it is running, and have an administrator run `nvidia-smi --compute-mode=DEFAULT`."
        )
    if lacking := [words for name, words in NEEDED_FEATURES.items() if card.attributes.get(name) == 0]:
        return (
            f"The {card.name} does not offer {' or '.join(lacking)}, which a judgement needs, so use a whole GPU or a "
            "MIG instance under NVIDIA's Linux driver, and not a virtual one."
        )
    return None


def _dotted(version: Version) -> str:
    return "{}.{}".format(*version)
