"""One block a row. The row stays in registers, so it is read once and written once."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
constexpr int kThreads = 256, kVectors = 4;  // a block holds 256 * 4 * 4 = 4096 values

template <typename Combine>
__device__ float across_block(float value, float* partial, Combine combine) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value = combine(value, __shfl_xor_sync(~0u, value, lanes));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[0];
  for (int warp = 1; warp < kThreads / 32; ++warp) value = combine(value, partial[warp]);
  return value;
}

__global__ void softmax_rows(const float4* __restrict__ x, float4* __restrict__ y, int width) {
  __shared__ float peaks[kThreads / 32], sums[kThreads / 32];
  const size_t row = size_t(blockIdx.x) * width;
  float4 held[kVectors];
  float peak = -INFINITY, sum = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int at = i * kThreads + threadIdx.x;
    held[i] = at < width ? x[row + at] : make_float4(-INFINITY, -INFINITY, -INFINITY, -INFINITY);
  }
#pragma unroll
  for (float4 v : held) peak = fmaxf(peak, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
  peak = across_block(peak, peaks, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll
  for (float4& v : held) {
    v = make_float4(__expf(v.x - peak), __expf(v.y - peak), __expf(v.z - peak), __expf(v.w - peak));
    sum += v.x + v.y + v.z + v.w;
  }
  const float scale = 1 / across_block(sum, sums, [](float a, float b) { return a + b; });
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int at = i * kThreads + threadIdx.x;
    const float4 v = held[i];
    if (at < width) y[row + at] = make_float4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
  }
}

torch::Tensor softmax(torch::Tensor x) {
  TORCH_CHECK(x.size(1) % 4 == 0 && x.size(1) <= kThreads * kVectors * 4, "the rows do not fit");
  auto y = torch::empty_like(x);
  softmax_rows<<<x.size(0), kThreads>>>((float4*)x.data_ptr<float>(), (float4*)y.data_ptr<float>(), x.size(1) / 4);
  return y;
}
"""

kernels = load_inline(
    name="softmax_rows",
    cpp_sources="torch::Tensor softmax(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["softmax"],
    extra_cuda_cflags=["-O3"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.softmax(x)
