"""One warp a row, which it reads twice."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__device__ float warp_max(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, lanes));
  return value;
}

__device__ float warp_sum(float value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

__global__ void losses(const float* logits, const int64_t* labels, float* loss, int width) {
  const float* row = logits + size_t(blockIdx.x) * width;
  float peak = -INFINITY, sum = 0;
  for (int j = threadIdx.x; j < width; j += 32) peak = fmaxf(peak, row[j]);
  peak = warp_max(peak);
  for (int j = threadIdx.x; j < width; j += 32) sum += expf(row[j] - peak);
  sum = warp_sum(sum);
  const int64_t label = labels[blockIdx.x];
  if (threadIdx.x == 0) loss[blockIdx.x] = label < 0 ? 0 : logf(sum) + (peak - row[label]);
}

torch::Tensor cross_entropy(torch::Tensor logits, torch::Tensor labels) {
  auto loss = torch::empty({logits.size(0)}, logits.options());
  losses<<<logits.size(0), 32>>>(logits.data_ptr<float>(), labels.data_ptr<int64_t>(), loss.data_ptr<float>(),
                                 logits.size(1));
  return loss;
}
"""

kernels = load_inline(
    name="cross_entropy",
    cpp_sources="torch::Tensor cross_entropy(torch::Tensor logits, torch::Tensor labels);",
    cuda_sources=CUDA,
    functions=["cross_entropy"],
)


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return kernels.cross_entropy(logits, labels)
