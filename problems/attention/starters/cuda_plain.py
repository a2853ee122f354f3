"""One warp a query, with a running softmax and no tensor cores."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <cuda_fp16.h>

__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

// A row of 64 halves is one pair for each lane.
__global__ void attend(const half2* q, const half2* k, const half2* v, half2* y, int length) {
  const size_t head = size_t(blockIdx.y) * length * 32 + threadIdx.x;
  const float2 query = __half22float2(q[head + blockIdx.x * 32]);
  float2 mixed = {0, 0};
  float peak = -INFINITY, total = 0;
  for (int j = 0; j <= blockIdx.x; ++j) {
    const float2 key = __half22float2(k[head + j * 32]), value = __half22float2(v[head + j * 32]);
    const float score = warp_sum(query.x * key.x + query.y * key.y) / 8, higher = fmaxf(peak, score);
    const float fading = expf(peak - higher), weight = expf(score - higher);
    mixed = {mixed.x * fading + weight * value.x, mixed.y * fading + weight * value.y};
    total = total * fading + weight, peak = higher;
  }
  y[head + blockIdx.x * 32] = __floats2half2_rn(mixed.x / total, mixed.y / total);
}

torch::Tensor attention(torch::Tensor q, torch::Tensor k, torch::Tensor v) {
  auto y = torch::empty_like(q);
  attend<<<dim3(q.size(2), q.size(0) * q.size(1)), 32>>>((half2*)q.data_ptr(), (half2*)k.data_ptr(),
                                                         (half2*)v.data_ptr(), (half2*)y.data_ptr(), q.size(2));
  return y;
}
"""

kernels = load_inline(
    name="attention",
    cpp_sources="torch::Tensor attention(torch::Tensor q, torch::Tensor k, torch::Tensor v);",
    cuda_sources=CUDA,
    functions=["attention"],
)


class ModelNew(torch.nn.Module):
    def forward(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return kernels.attention(q, k, v)
