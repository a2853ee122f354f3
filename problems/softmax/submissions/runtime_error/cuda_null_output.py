"""Makes an illegal memory access: the output pointer is never set."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void exponentials(const float* x, float* y) {
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  y[at] = expf(x[at]);
}

torch::Tensor powers(torch::Tensor x) {
  auto y = torch::empty_like(x);
  float* out = nullptr;
  exponentials<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), out);
  return y;
}
"""

kernels = load_inline("exponentials", "torch::Tensor powers(torch::Tensor x);", CUDA, functions=["powers"])


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        powers = kernels.powers(x)
        return powers / powers.sum(-1, keepdim=True)
