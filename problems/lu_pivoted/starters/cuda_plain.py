"""A column at a time. The kernel updates the rest of the matrix, and PyTorch does all else."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
struct Complex {
  float re, im;
};
__device__ float less_product(float a, float l, float u) { return a - l * u; }
__device__ Complex less_product(Complex a, Complex l, Complex u) {
  return {a.re - (l.re * u.re - l.im * u.im), a.im - (l.re * u.im + l.im * u.re)};
}

template <typename T>
__global__ void eliminate(T* a, int height, int width, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, i = at / width, j = at % width;
  a += size_t(blockIdx.y) * height * width;
  if (i > k && j > k && i < height) a[at] = less_product(a[at], a[i * width + k], a[k * width + j]);
}

void update(torch::Tensor a, bool is_complex, int k) {
  const int height = a.size(1), width = a.size(2);
  const dim3 grid((height * width + 255) / 256, a.size(0));
  if (is_complex) eliminate<<<grid, 256>>>((Complex*)a.data_ptr(), height, width, k);
  else eliminate<<<grid, 256>>>((float*)a.data_ptr(), height, width, k);
}
"""

kernels = load_inline(
    name="lu_pivoted",
    cpp_sources="void update(torch::Tensor a, bool is_complex, int k);",
    cuda_sources=CUDA,
    functions=["update"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        packed, (height, width), steps = a.clone(), a.shape[-2:], min(a.shape[-2:])
        flat = packed.view(-1, height, width)
        pivots, batch = a.new_empty(*a.shape[:-2], steps, dtype=torch.int32), torch.arange(len(flat), device=a.device)
        for k in range(steps):
            rows = k + flat[:, k:, k].abs().argmax(1)
            flat[batch, rows], flat[:, k] = flat[:, k].clone(), flat[batch, rows]
            pivots.view(-1, steps)[:, k] = rows + 1
            flat[:, k + 1 :, k] /= flat[:, k, k, None].clone()
            kernels.update(flat, a.is_complex(), k)
        lower = packed[..., :steps].tril(-1)
        lower.diagonal(dim1=-2, dim2=-1).fill_(1)
        return pivots, lower, packed[..., :steps, :].triu()
