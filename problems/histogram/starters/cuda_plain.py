"""Each block counts in shared memory, a byte at a time."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void count(const uint8_t* x, unsigned long long* counts, int64_t size) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int64_t at = blockIdx.x * 256 + threadIdx.x; at < size; at += gridDim.x * 256) atomicAdd(&own[x[at]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

void histogram(torch::Tensor x, torch::Tensor counts) {
  count<<<1024, 256>>>(x.data_ptr<uint8_t>(), (unsigned long long*)counts.data_ptr<int64_t>(), x.numel());
}
"""

kernels = load_inline(
    name="histogram",
    cpp_sources="void histogram(torch::Tensor x, torch::Tensor counts);",
    cuda_sources=CUDA,
    functions=["histogram"],
)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        counts = x.new_zeros(256, dtype=torch.int64)
        kernels.histogram(x, counts)
        return counts
