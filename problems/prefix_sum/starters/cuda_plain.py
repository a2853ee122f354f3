"""One warp a row, 32 values at a time."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void scan_rows(const float* x, float* y, int width) {
  x += size_t(blockIdx.x) * width, y += size_t(blockIdx.x) * width;
  float carried = 0;
  for (int start = 0; start < width; start += 32) {
    const int j = start + threadIdx.x;
    float sum = j < width ? x[j] : 0;
    for (int lanes = 1; lanes < 32; lanes *= 2) {
      const float before = __shfl_up_sync(~0u, sum, lanes);
      if (threadIdx.x >= lanes) sum += before;
    }
    if (j < width) y[j] = carried + sum;
    carried += __shfl_sync(~0u, sum, 31);
  }
}

torch::Tensor prefix_sum(torch::Tensor x) {
  auto y = torch::empty_like(x);
  scan_rows<<<x.size(0), 32>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="prefix_sum",
    cpp_sources="torch::Tensor prefix_sum(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["prefix_sum"],
)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.prefix_sum(x)
