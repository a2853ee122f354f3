"""One block a sample, and one thread for each unit of a layer."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void dense(const float* x, const float* w, const float* b, float* y, int inputs, float least) {
  x += size_t(blockIdx.x) * inputs;
  float sum = b[threadIdx.x];
  for (int i = 0; i < inputs; ++i) sum += x[i] * w[i * blockDim.x + threadIdx.x];
  y[size_t(blockIdx.x) * blockDim.x + threadIdx.x] = fmaxf(sum, least);
}

torch::Tensor layer(torch::Tensor x, torch::Tensor w, torch::Tensor b, bool relu) {
  auto y = torch::empty({x.size(0), w.size(1)}, x.options());
  dense<<<x.size(0), w.size(1)>>>(x.data_ptr<float>(), w.data_ptr<float>(), b.data_ptr<float>(), y.data_ptr<float>(),
                                  x.size(1), relu ? 0 : -INFINITY);
  return y;
}
"""

kernels = load_inline(
    name="mlp",
    cpp_sources="torch::Tensor layer(torch::Tensor x, torch::Tensor w, torch::Tensor b, bool relu);",
    cuda_sources=CUDA,
    functions=["layer"],
)


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, w1: torch.Tensor, b1: torch.Tensor, w2: torch.Tensor, b2: torch.Tensor
    ) -> torch.Tensor:
        return kernels.layer(kernels.layer(x, w1, b1, True), w2, b2, False)
