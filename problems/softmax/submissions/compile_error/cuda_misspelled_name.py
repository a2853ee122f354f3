"""Does not compile: `widht`."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void softmax_rows(const float* x, float* y, int width) {
  const float* in = x + size_t(blockIdx.x) * width;
  float sum = 0;
  for (int i = 0; i < width; ++i) sum += expf(in[i]);
  for (int i = 0; i < width; ++i) y[size_t(blockIdx.x) * widht + i] = expf(in[i]) / sum;
}

torch::Tensor softmax(torch::Tensor x) {
  auto y = torch::empty_like(x);
  softmax_rows<<<x.size(0), 1>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline("softmax_rows", "torch::Tensor softmax(torch::Tensor x);", CUDA, functions=["softmax"])


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.softmax(x)
