"""One block factors a small matrix in shared memory. Large ones are left to PyTorch."""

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
__device__ float like(float, float re) { return re; }
__device__ Complex like(Complex, float re) { return {re, 0}; }  // nvcc leaves `im` unset in Complex{re}
__device__ float quotient(float a, float b) { return a / b; }
__device__ Complex quotient(Complex a, Complex b) {
  const float norm = b.re * b.re + b.im * b.im;
  return {(a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm};
}
__device__ float size(float a) { return fabsf(a); }
__device__ float size(Complex a) { return fabsf(a.re) + fabsf(a.im); }

// The largest value in the warp and, of equals, the lowest index.
__device__ void warp_best(float& value, int& index) {
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    const float other = __shfl_xor_sync(~0u, value, lanes);
    const int place = __shfl_xor_sync(~0u, index, lanes);
    if (other > value || (other == value && place < index)) value = other, index = place;
  }
}

template <typename T>
__global__ void factor_each(const T* a, int* pivots, T* lower, T* upper, int height, int width) {
  extern __shared__ float memory[];
  T* held = (T*)memory;
  const int steps = min(height, width), pitch = width | 1;  // odd, so that a column is spread over the banks
  a += size_t(blockIdx.x) * height * width;
  lower += size_t(blockIdx.x) * height * steps, upper += size_t(blockIdx.x) * steps * width;
  for (int at = threadIdx.x; at < height * width; at += blockDim.x) held[at / width * pitch + at % width] = a[at];
  __syncthreads();
  for (int k = 0; k < steps; ++k) {
    if (threadIdx.x < 32) {
      float best = -1;
      int row = k;
      for (int i = k + threadIdx.x; i < height; i += 32)
        if (size(held[i * pitch + k]) > best) best = size(held[i * pitch + k]), row = i;
      warp_best(best, row);
      if (threadIdx.x == 0) pivots[size_t(blockIdx.x) * steps + k] = row + 1;
      for (int j = threadIdx.x; j < width; j += 32) {
        const T moved = held[row * pitch + j];
        held[row * pitch + j] = held[k * pitch + j], held[k * pitch + j] = moved;
      }
    }
    __syncthreads();
    for (int i = k + 1 + threadIdx.x; i < height; i += blockDim.x) {
      T* row = held + i * pitch;
      const T l = row[k] = quotient(row[k], held[k * pitch + k]);
      for (int j = k + 1; j < width; ++j) row[j] = less_product(row[j], l, held[k * pitch + j]);
    }
    __syncthreads();
  }
  for (int at = threadIdx.x; at < height * width; at += blockDim.x) {
    const int i = at / width, j = at % width;
    if (j < steps) lower[i * steps + j] = i > j ? held[i * pitch + j] : like(T{}, i == j);
    if (i < steps) upper[at] = i <= j ? held[i * pitch + j] : T{};
  }
}

template <typename T>
static void launch(torch::Tensor a, std::vector<torch::Tensor> out) {
  const int height = a.size(-2), width = a.size(-1);
  factor_each<<<a.numel() / (height * width), height > 32 ? 64 : 32, height * (width | 1) * sizeof(T)>>>(
      (T*)a.data_ptr(), out[0].data_ptr<int>(), (T*)out[1].data_ptr(), (T*)out[2].data_ptr(), height, width);
}

void factor(torch::Tensor a, bool is_complex, std::vector<torch::Tensor> out) {
  is_complex ? launch<Complex>(a, out) : launch<float>(a, out);
}
"""

kernels = load_inline(
    name="lu_pivoted",
    cpp_sources="void factor(torch::Tensor a, bool is_complex, std::vector<torch::Tensor> out);",
    cuda_sources=CUDA,
    functions=["factor"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        (*batch, height, width), steps = a.shape, min(a.shape[-2:])
        if height * (width + 1) * a.itemsize <= 48 << 10:
            lower, upper = a.new_empty(*batch, height, steps), a.new_empty(*batch, steps, width)
            pivots = a.new_empty(*batch, steps, dtype=torch.int32)
            kernels.factor(a, a.is_complex(), [pivots, lower, upper])
            return pivots, lower, upper
        packed, pivots, _ = torch.linalg.lu_factor_ex(a)
        lower = packed[..., :steps].tril(-1)
        lower.diagonal(dim1=-2, dim2=-1).fill_(1)
        return pivots, lower, packed[..., :steps, :].triu()
