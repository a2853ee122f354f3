"""One thread an output, with tiles in shared memory and no tensor cores."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;
constexpr int kTile = 16;

__global__ void product(const bf16* a, const bf16* b, bf16* c, int m, int k, int n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int down = threadIdx.y, across = threadIdx.x, i = blockIdx.y * kTile + down, j = blockIdx.x * kTile + across;
  float sum = 0;
  for (int start = 0; start < k; start += kTile) {
    left[down][across] = i < m && start + across < k ? __bfloat162float(a[i * k + start + across]) : 0;
    right[down][across] = j < n && start + down < k ? __bfloat162float(b[(start + down) * n + j]) : 0;
    __syncthreads();
    for (int step = 0; step < kTile; ++step) sum += left[down][step] * right[step][across];
    __syncthreads();
  }
  if (i < m && j < n) c[i * n + j] = __float2bfloat16(sum);
}

torch::Tensor gemm(torch::Tensor a, torch::Tensor b) {
  const int m = a.size(0), k = a.size(1), n = b.size(1);
  auto c = torch::empty({m, n}, a.options());
  product<<<dim3((n + kTile - 1) / kTile, (m + kTile - 1) / kTile), dim3(kTile, kTile)>>>(
      (bf16*)a.data_ptr(), (bf16*)b.data_ptr(), (bf16*)c.data_ptr(), m, k, n);
  return c;
}
"""

kernels = load_inline(
    name="gemm_bf16",
    cpp_sources="torch::Tensor gemm(torch::Tensor a, torch::Tensor b);",
    cuda_sources=CUDA,
    functions=["gemm"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return kernels.gemm(a, b)
