"""One thread an output."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void gate(const float* x, float* y, int hidden) {
  const int row = blockIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= hidden) return;
  const float* given = x + size_t(row) * 2 * hidden;
  y[size_t(row) * hidden + j] = given[j] / (1 + expf(-given[j])) * given[hidden + j];
}

torch::Tensor swiglu(torch::Tensor x) {
  const int rows = x.size(0), hidden = x.size(1) / 2;
  auto y = torch::empty({rows, hidden}, x.options());
  gate<<<dim3((hidden + 255) / 256, rows), 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), hidden);
  return y;
}
"""

kernels = load_inline(
    name="swiglu", cpp_sources="torch::Tensor swiglu(torch::Tensor x);", cuda_sources=CUDA, functions=["swiglu"]
)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.swiglu(x)
