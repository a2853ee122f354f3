"""One warp a row."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void sum_rows(const float* x, float* y, int width) {
  x += size_t(blockIdx.x) * width;
  float sum = 0;
  for (int j = threadIdx.x; j < width; j += 32) sum += tanhf(x[j]) * cosf(x[j]);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

torch::Tensor row_sums(torch::Tensor x) {
  auto y = torch::empty({x.size(0)}, x.options());
  sum_rows<<<x.size(0), 32>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="row_sums", cpp_sources="torch::Tensor row_sums(torch::Tensor x);", cuda_sources=CUDA, functions=["row_sums"]
)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.row_sums(x)
