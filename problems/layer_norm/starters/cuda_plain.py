"""One warp a row, which it reads three times."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void normalize(const float* x, const float* weight, const float* bias, float* y, int width) {
  x += size_t(blockIdx.x) * width, y += size_t(blockIdx.x) * width;
  float sum = 0, squares = 0;
  for (int j = threadIdx.x; j < width; j += 32) sum += x[j];
  const float mean = warp_sum(sum) / width;
  for (int j = threadIdx.x; j < width; j += 32) squares += (x[j] - mean) * (x[j] - mean);
  const float scale = rsqrtf(warp_sum(squares) / width + 1e-5f);
  for (int j = threadIdx.x; j < width; j += 32) y[j] = (x[j] - mean) * scale * weight[j] + bias[j];
}

torch::Tensor layer_norm(torch::Tensor x, torch::Tensor weight, torch::Tensor bias) {
  auto y = torch::empty_like(x);
  normalize<<<x.size(0), 32>>>(x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
                               y.data_ptr<float>(), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="layer_norm",
    cpp_sources="torch::Tensor layer_norm(torch::Tensor x, torch::Tensor weight, torch::Tensor bias);",
    cuda_sources=CUDA,
    functions=["layer_norm"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.layer_norm(x, self.weight, self.bias)
