"""One warp a token chooses the experts, and PyTorch does the rest."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
// The largest value in the warp and, of equals, the lowest index.
__device__ void warp_best(float& value, int& index) {
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    const float other = __shfl_xor_sync(~0u, value, lanes);
    const int place = __shfl_xor_sync(~0u, index, lanes);
    if (other > value || (other == value && place < index)) value = other, index = place;
  }
}

__global__ void choose_experts(const float* logits, int64_t* experts, int k) {
  const float* row = logits + size_t(blockIdx.x) * 64;
  float low = row[threadIdx.x], high = row[threadIdx.x + 32];
  for (int rank = 0; rank < k; ++rank) {
    float best = fmaxf(low, high);
    int expert = threadIdx.x + (high > low ? 32 : 0);
    warp_best(best, expert);
    if (expert == threadIdx.x) low = -INFINITY;
    if (expert == threadIdx.x + 32) high = -INFINITY;
    if (threadIdx.x == 0) experts[size_t(blockIdx.x) * k + rank] = expert;
  }
}

void choose(torch::Tensor logits, torch::Tensor experts) {
  choose_experts<<<logits.size(0), 32>>>(logits.data_ptr<float>(), experts.data_ptr<int64_t>(), experts.size(1));
}
"""

kernels = load_inline(
    name="moe_routing",
    cpp_sources="void choose(torch::Tensor logits, torch::Tensor experts);",
    cuda_sources=CUDA,
    functions=["choose"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        experts = logits.new_empty(len(logits), self.k, dtype=torch.int64)
        kernels.choose(logits, experts)
        return experts, logits.gather(1, experts).softmax(1), torch.bincount(experts.flatten(), minlength=64)
