"""Both passes in one kernel: down in registers, and then across in shared memory."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
constexpr int kThreads = 128, kWide = kThreads - 8, kHigh = 24;

__global__ void blur_tiles(const float* __restrict__ x, const float* __restrict__ given, float* __restrict__ y,
                           int height, int width) {
  __shared__ float down[kHigh][kThreads];
  const int top = blockIdx.y * kHigh, j = blockIdx.x * kWide + threadIdx.x;
  x += size_t(blockIdx.z) * height * width + min(max(j - 4, 0), width - 1), y += size_t(blockIdx.z) * height * width;
  float taps[9], column[kHigh + 8];
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) taps[tap] = given[tap];
#pragma unroll
  for (int i = 0; i < kHigh + 8; ++i) column[i] = x[min(max(top + i - 4, 0), height - 1) * width];
#pragma unroll
  for (int i = 0; i < kHigh; ++i) {
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) sum += taps[tap] * column[i + tap];
    down[i][threadIdx.x] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= kWide || j >= width) return;
  for (int i = 0; i < kHigh && top + i < height; ++i) {
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) sum += taps[tap] * down[i][threadIdx.x + tap];
    y[(top + i) * width + j] = sum;
  }
}

torch::Tensor blur(torch::Tensor x, torch::Tensor taps) {
  const int height = x.size(1), width = x.size(2);
  auto y = torch::empty_like(x);
  blur_tiles<<<dim3((width + kWide - 1) / kWide, (height + kHigh - 1) / kHigh, x.size(0)), kThreads>>>(
      x.data_ptr<float>(), taps.data_ptr<float>(), y.data_ptr<float>(), height, width);
  return y;
}
"""

kernels = load_inline(
    name="gaussian_blur",
    cpp_sources="torch::Tensor blur(torch::Tensor x, torch::Tensor taps);",
    cuda_sources=CUDA,
    functions=["blur"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.blur(x, self.taps)
