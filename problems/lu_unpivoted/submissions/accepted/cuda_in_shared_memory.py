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

template <typename T>
__global__ void factor_each(const T* a, T* lower, T* upper, int height, int width) {
  extern __shared__ float memory[];
  T* held = (T*)memory;
  const int steps = min(height, width), pitch = width | 1;  // odd, so that a column is spread over the banks
  a += size_t(blockIdx.x) * height * width;
  lower += size_t(blockIdx.x) * height * steps, upper += size_t(blockIdx.x) * steps * width;
  for (int at = threadIdx.x; at < height * width; at += blockDim.x) held[at / width * pitch + at % width] = a[at];
  __syncthreads();
  for (int k = 0; k < steps; ++k) {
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
      (T*)a.data_ptr(), (T*)out[0].data_ptr(), (T*)out[1].data_ptr(), height, width);
}

void factor(torch::Tensor a, bool is_complex, std::vector<torch::Tensor> out) {
  is_complex ? launch<Complex>(a, out) : launch<float>(a, out);
}
"""

kernels = load_inline(
    name="lu_unpivoted",
    cpp_sources="void factor(torch::Tensor a, bool is_complex, std::vector<torch::Tensor> out);",
    cuda_sources=CUDA,
    functions=["factor"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        (*batch, height, width), steps = a.shape, min(a.shape[-2:])
        if height * (width + 1) * a.itemsize <= 48 << 10:
            lower, upper = a.new_empty(*batch, height, steps), a.new_empty(*batch, steps, width)
            kernels.factor(a, a.is_complex(), [lower, upper])
            return lower, upper
        packed = torch.linalg.lu_factor_ex(a, pivot=False).LU
        lower = packed[..., :steps].tril(-1)
        lower.diagonal(dim1=-2, dim2=-1).fill_(1)
        return lower, packed[..., :steps, :].triu()
