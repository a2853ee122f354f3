"""One thread a pixel, with all 81 taps."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void blur_pixels(const float* x, const float* taps, float* y, int height, int width) {
  const int i = blockIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= width) return;
  x += size_t(blockIdx.z) * height * width, y += size_t(blockIdx.z) * height * width;
  float sum = 0;
  for (int u = 0; u < 9; ++u)
    for (int v = 0; v < 9; ++v)
      sum += taps[u] * taps[v] * x[min(max(i + u - 4, 0), height - 1) * width + min(max(j + v - 4, 0), width - 1)];
  y[i * width + j] = sum;
}

torch::Tensor blur(torch::Tensor x, torch::Tensor taps) {
  auto y = torch::empty_like(x);
  blur_pixels<<<dim3((x.size(2) + 127) / 128, x.size(1), x.size(0)), 128>>>(
      x.data_ptr<float>(), taps.data_ptr<float>(), y.data_ptr<float>(), x.size(1), x.size(2));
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
