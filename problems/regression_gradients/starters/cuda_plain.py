"""One warp a sample finds its residual, and PyTorch reads x again for the gradient."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void predict(const float* x, const float* w, float* predictions, int features) {
  x += size_t(blockIdx.x) * features;
  float sum = 0;
  for (int j = threadIdx.x; j < features; j += 32) sum += x[j] * w[j];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) predictions[blockIdx.x] = sum;
}

torch::Tensor project(torch::Tensor x, torch::Tensor w) {
  auto predictions = torch::empty({x.size(0)}, x.options());
  predict<<<x.size(0), 32>>>(x.data_ptr<float>(), w.data_ptr<float>(), predictions.data_ptr<float>(), x.size(1));
  return predictions;
}
"""

kernels = load_inline(
    name="regression_gradients",
    cpp_sources="torch::Tensor project(torch::Tensor x, torch::Tensor w);",
    cuda_sources=CUDA,
    functions=["project"],
)


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, b: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        residuals = kernels.project(x, w) + b - y
        return 2 * residuals @ x / len(x), 2 * residuals.mean()
