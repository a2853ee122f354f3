"""One warp a row, which it reads once for each of the k values."""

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

__global__ void choose(const float* x, float* values, int64_t* indices, int width, int k) {
  x += size_t(blockIdx.x) * width;
  float last = INFINITY;
  int last_index = -1;
  for (int rank = 0; rank < k; ++rank) {
    float best = -INFINITY;
    int index = width;
    for (int j = threadIdx.x; j < width; j += 32) {
      const bool is_left = x[j] < last || (x[j] == last && j > last_index);
      if (is_left && x[j] > best) best = x[j], index = j;
    }
    warp_best(best, index);
    if (threadIdx.x == 0) values[blockIdx.x * k + rank] = best, indices[blockIdx.x * k + rank] = index;
    last = best, last_index = index;
  }
}

void top_k(torch::Tensor x, torch::Tensor values, torch::Tensor indices) {
  choose<<<x.size(0), 32>>>(x.data_ptr<float>(), values.data_ptr<float>(), indices.data_ptr<int64_t>(), x.size(1),
                            values.size(1));
}
"""

kernels = load_inline(
    name="top_k",
    cpp_sources="void top_k(torch::Tensor x, torch::Tensor values, torch::Tensor indices);",
    cuda_sources=CUDA,
    functions=["top_k"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values, indices = x.new_empty(len(x), self.k), x.new_empty(len(x), self.k, dtype=torch.int64)
        kernels.top_k(x, values, indices)
        return values, indices
