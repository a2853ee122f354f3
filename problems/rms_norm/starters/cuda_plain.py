"""One warp a row, which it reads twice."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void normalize(const float* x, const float* weight, float* y, int width) {
  x += size_t(blockIdx.x) * width, y += size_t(blockIdx.x) * width;
  float squares = 0;
  for (int j = threadIdx.x; j < width; j += 32) squares += x[j] * x[j];
  const float scale = rsqrtf(warp_sum(squares) / width + 1e-6f);
  for (int j = threadIdx.x; j < width; j += 32) y[j] = x[j] * scale * weight[j];
}

torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight) {
  auto y = torch::empty_like(x);
  normalize<<<x.size(0), 32>>>(x.data_ptr<float>(), weight.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="rms_norm",
    cpp_sources="torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight);",
    cuda_sources=CUDA,
    functions=["rms_norm"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.rms_norm(x, self.weight)
