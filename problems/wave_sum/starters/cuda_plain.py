"""Each warp sums its share, and PyTorch adds those up."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void partial_sums(const float* x, float* sums, int64_t count) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int64_t at = thread; at < count; at += gridDim.x * blockDim.x)
    sum += sinf(x[at]) * expf(-x[at] * x[at]) + log1pf(fabsf(x[at]));
  sum = warp_sum(sum);
  if (thread % 32 == 0) sums[thread / 32] = sum;
}

torch::Tensor wave_sums(torch::Tensor x) {
  auto sums = torch::empty({1024 * 8}, x.options());
  partial_sums<<<1024, 256>>>(x.data_ptr<float>(), sums.data_ptr<float>(), x.numel());
  return sums;
}
"""

kernels = load_inline(
    name="wave_sum", cpp_sources="torch::Tensor wave_sums(torch::Tensor x);", cuda_sources=CUDA, functions=["wave_sums"]
)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.wave_sums(x).sum()
