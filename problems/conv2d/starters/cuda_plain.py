"""One thread an output."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void convolve(const float* x, const float* weight, float* y, int channels, int side) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x, out = blockIdx.y, area = side * side;
  if (pixel >= area) return;
  x += size_t(blockIdx.z) * channels * area, weight += out * channels * 9;
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int i = pixel / side + tap / 3 - 1, j = pixel % side + tap % 3 - 1;
    if (i < 0 || i >= side || j < 0 || j >= side) continue;
    for (int c = 0; c < channels; ++c) sum += weight[c * 9 + tap] * x[c * area + i * side + j];
  }
  y[(size_t(blockIdx.z) * channels + out) * area + pixel] = sum;
}

torch::Tensor conv2d(torch::Tensor x, torch::Tensor weight) {
  const int channels = x.size(1), side = x.size(2);
  auto y = torch::empty_like(x);
  convolve<<<dim3((side * side + 127) / 128, channels, x.size(0)), 128>>>(
      x.data_ptr<float>(), weight.data_ptr<float>(), y.data_ptr<float>(), channels, side);
  return y;
}
"""

kernels = load_inline(
    name="conv2d",
    cpp_sources="torch::Tensor conv2d(torch::Tensor x, torch::Tensor weight);",
    cuda_sources=CUDA,
    functions=["conv2d"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.conv2d(x, self.weight)
