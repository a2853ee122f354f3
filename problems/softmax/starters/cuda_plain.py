"""One warp a row, which it reads three times."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_max(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, lanes));
  return value;
}

__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void softmax_rows(const float* x, float* y, int width) {
  x += size_t(blockIdx.x) * width, y += size_t(blockIdx.x) * width;
  float peak = -INFINITY, sum = 0;
  for (int j = threadIdx.x; j < width; j += 32) peak = fmaxf(peak, x[j]);
  peak = warp_max(peak);
  for (int j = threadIdx.x; j < width; j += 32) sum += expf(x[j] - peak);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < width; j += 32) y[j] = expf(x[j] - peak) / sum;
}

torch::Tensor softmax(torch::Tensor x) {
  auto y = torch::empty_like(x);
  softmax_rows<<<x.size(0), 32>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="softmax", cpp_sources="torch::Tensor softmax(torch::Tensor x);", cuda_sources=CUDA, functions=["softmax"]
)


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.softmax(x)
