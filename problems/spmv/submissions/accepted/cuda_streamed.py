"""A block streams its rows' entries through shared memory, whatever the rows' lengths, and then sums them."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
constexpr int kRows = 64, kChunk = 2048;  // four threads sum a row

__global__ void multiply(const int* __restrict__ starts, const int* __restrict__ columns,
                         const float* __restrict__ values, const float* __restrict__ x, float* y, int rows) {
  __shared__ float products[kChunk];
  const int top = blockIdx.x * kRows, row = min(top + int(threadIdx.x) / 4, rows - 1);
  const int last = starts[min(top + kRows, rows)], begin = starts[row], end = starts[row + 1];
  float sum = 0;
  for (int first = starts[top]; first < last; first += kChunk) {
#pragma unroll
    for (int step = 0; step < kChunk; step += 256) {
      const int entry = min(first + step + int(threadIdx.x), last - 1);
      products[step + threadIdx.x] = __ldcs(values + entry) * x[__ldcs(columns + entry)];
    }
    __syncthreads();
    const int stop = min(end - first, kChunk);
    for (int at = max(begin - first, 0) + threadIdx.x % 4; at < stop; at += 4) sum += products[at];
    __syncthreads();
  }
  sum += __shfl_xor_sync(~0u, sum, 1);
  sum += __shfl_xor_sync(~0u, sum, 2);
  if (threadIdx.x % 4 == 0) y[row] = sum;
}

torch::Tensor spmv(std::vector<torch::Tensor> csr, torch::Tensor x) {
  const int rows = csr[0].numel() - 1;
  auto y = torch::empty({rows}, x.options());
  multiply<<<(rows + kRows - 1) / kRows, 256>>>(
      csr[0].data_ptr<int>(), csr[1].data_ptr<int>(), csr[2].data_ptr<float>(), x.data_ptr<float>(),
      y.data_ptr<float>(), rows);
  return y;
}
"""

kernels = load_inline(
    name="spmv",
    cpp_sources="torch::Tensor spmv(std::vector<torch::Tensor> csr, torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["spmv"],
)


class ModelNew(torch.nn.Module):
    def forward(
        self, starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
    ) -> torch.Tensor:
        return kernels.spmv([starts, columns, values], x)
