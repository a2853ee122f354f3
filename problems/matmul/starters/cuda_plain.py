"""One thread an output, with tiles in shared memory."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
constexpr int kTile = 16;

__global__ void product(const float* a, const float* b, float* c, int m, int k, int n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int down = threadIdx.y, across = threadIdx.x, i = blockIdx.y * kTile + down, j = blockIdx.x * kTile + across;
  float sum = 0;
  for (int start = 0; start < k; start += kTile) {
    left[down][across] = i < m && start + across < k ? a[i * k + start + across] : 0;
    right[down][across] = j < n && start + down < k ? b[(start + down) * n + j] : 0;
    __syncthreads();
    for (int step = 0; step < kTile; ++step) sum += left[down][step] * right[step][across];
    __syncthreads();
  }
  if (i < m && j < n) c[i * n + j] = sum;
}

torch::Tensor matmul(torch::Tensor a, torch::Tensor b) {
  const int m = a.size(0), k = a.size(1), n = b.size(1);
  auto c = torch::empty({m, n}, a.options());
  product<<<dim3((n + kTile - 1) / kTile, (m + kTile - 1) / kTile), dim3(kTile, kTile)>>>(
      (float*)a.data_ptr(), (float*)b.data_ptr(), (float*)c.data_ptr(), m, k, n);
  return c;
}
"""

kernels = load_inline(
    name="matmul",
    cpp_sources="torch::Tensor matmul(torch::Tensor a, torch::Tensor b);",
    cuda_sources=CUDA,
    functions=["matmul"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return kernels.matmul(a, b)
