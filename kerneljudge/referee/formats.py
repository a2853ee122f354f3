"""The narrow number types: what their bits stand for, and how far apart their values lie."""

import torch

# Each type has its number of fraction bits, and the least exponent of a normal number. `torch.finfo` lacks one of these
# types, and is wrong about another.
_FLOATS = {
    torch.bfloat16: (7, -126),
    torch.float16: (10, -14),
    torch.float8_e4m3fn: (3, -6),
    torch.float8_e4m3fnuz: (3, -7),
    torch.float8_e5m2: (2, -14),
    torch.float8_e5m2fnuz: (2, -15),
    torch.float8_e8m0fnu: (0, -127),
    torch.float4_e2m1fn_x2: (1, 0),
}
HALVES = (torch.float16, torch.bfloat16)
_FLOAT4_SIZES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def is_byte_float(dtype: torch.dtype) -> bool:
    """Returns whether the type is a float8 or packed float4, on which PyTorch does no arithmetic."""
    return dtype.is_floating_point and dtype.itemsize == 1


def is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype is torch.bool)


def decoded(tensor: torch.Tensor) -> torch.Tensor:
    """Converts float8 and packed float4 to float32. Float4 doubles the last dimension, with a byte's low half first."""
    if tensor.dtype is not torch.float4_e2m1fn_x2:
        return tensor.float() if is_byte_float(tensor.dtype) else tensor
    values = [*_FLOAT4_SIZES, *(-size for size in _FLOAT4_SIZES)]
    pairs = torch.tensor([[low, high] for high in values for low in values], dtype=torch.float32, device=tensor.device)
    return pairs[torch.atleast_1d(tensor.view(torch.uint8)).int()].flatten(-2)


def rounded(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Returns the values as they would be in the narrow `dtype`, held in float32 or, for wide integers, in float64."""
    if is_integer(dtype):
        return tensor.to(torch.float32 if dtype.itemsize <= 2 else torch.float64)
    return decoded(tensor if tensor.dtype is dtype else tensor.to(dtype)).float()


def step(values: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Returns the gap from each value to the type's next value away from zero."""
    if is_integer(dtype):
        return torch.ones_like(values)
    fraction_bits, least_exponent = _FLOATS[dtype]
    exponents = values.abs().clamp_(min=2.0**least_exponent).frexp().exponent
    return exponents.to(values.dtype).sub_(1 + fraction_bits).exp2_()


def step_at(size: float, dtype: torch.dtype) -> float:
    return float(step(torch.tensor(size, dtype=torch.float64, device="cpu"), dtype))
