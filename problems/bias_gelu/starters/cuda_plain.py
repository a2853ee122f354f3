"""One thread an element. Try four, loaded as one `float4`."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void activate(const float* x, const float* bias, float* y, int count, int width) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;
  const float t = x[at] + bias[at % width];
  y[at] = t * (1 + erff(t * 0.70710678f)) / 2;
}

torch::Tensor bias_gelu(torch::Tensor x, torch::Tensor bias) {
  auto y = torch::empty_like(x);
  activate<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), bias.data_ptr<float>(), y.data_ptr<float>(),
                                             x.numel(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="bias_gelu",
    cpp_sources="torch::Tensor bias_gelu(torch::Tensor x, torch::Tensor bias);",
    cuda_sources=CUDA,
    functions=["bias_gelu"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, bias: torch.Tensor) -> None:
        super().__init__()
        self.bias = bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.bias_gelu(x, self.bias)
