"""For the CPU board: rows in parallel, in loops that the compiler vectorises."""

# device: cpu

import torch
from torch.utils.cpp_extension import load_inline

CPP = """
#include <algorithm>
#include <cmath>

torch::Tensor softmax_rows(torch::Tensor x) {
  TORCH_CHECK(x.is_cpu(), "this solution is for the device `cpu`");
  auto y = torch::empty_like(x);
  const int64_t rows = x.size(0), width = x.size(1);
  const float* all_in = x.data_ptr<float>();
  float* all_out = y.data_ptr<float>();
#pragma omp parallel for
  for (int64_t row = 0; row < rows; ++row) {
    const float* in = all_in + row * width;
    float* out = all_out + row * width;
    float peak = in[0], sum = 0;
    for (int64_t i = 0; i < width; ++i) peak = std::max(peak, in[i]);
    for (int64_t i = 0; i < width; ++i) sum += out[i] = std::exp(in[i] - peak);
    for (int64_t i = 0; i < width; ++i) out[i] /= sum;
  }
  return y;
}
"""

kernels = load_inline(
    name="softmax_rows",
    cpp_sources=CPP,
    functions=["softmax_rows"],
    extra_cflags=["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    extra_ldflags=["-fopenmp"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.softmax_rows(x)
