"""For the CPU board: each row is blurred down and then across while it is in the cache."""

# device: cpu

import torch
from torch.utils.cpp_extension import load_inline

CPP = """
#include <algorithm>
#include <vector>

torch::Tensor blur(torch::Tensor x, torch::Tensor weights) {
  TORCH_CHECK(x.is_cpu(), "this solution is for the device `cpu`");
  auto y = torch::empty_like(x);
  const int64_t images = x.size(0), height = x.size(1), width = x.size(2);
  const float* in = x.data_ptr<float>();
  float* out = y.data_ptr<float>();
  float taps[9];
  std::copy_n(weights.data_ptr<float>(), 9, taps);
  std::vector<float> padded(width + 8);
  float* line = padded.data() + 4;
  for (int64_t image = 0; image < images; ++image) {
    for (int64_t row = 0; row < height; ++row, out += width) {
      const float* rows[9];
      for (int u = 0; u < 9; ++u)
        rows[u] = in + (image * height + std::clamp<int64_t>(row + u - 4, 0, height - 1)) * width;
#pragma GCC ivdep
      for (int64_t j = 0; j < width; ++j) {
        float sum = 0;
        for (int u = 0; u < 9; ++u) sum += taps[u] * rows[u][j];
        line[j] = sum;
      }
      std::fill_n(line - 4, 4, line[0]);
      std::fill_n(line + width, 4, line[width - 1]);
#pragma GCC ivdep
      for (int64_t j = 0; j < width; ++j) {
        float sum = 0;
        for (int v = 0; v < 9; ++v) sum += taps[v] * line[j + v - 4];
        out[j] = sum;
      }
    }
  }
  return y;
}
"""

kernels = load_inline(name="blur_two_passes", cpp_sources=CPP, functions=["blur"], extra_cflags=["-O3"])


class ModelNew(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.blur(x, self.taps)
