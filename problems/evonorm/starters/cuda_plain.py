"""PyTorch finds the variances, and one thread an element does the rest."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void finish(const float* x, const float* variance, const float* gamma, const float* beta, const float* v,
                       float* y, int count, int area, int channels) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, plane = at / area, c = plane % channels;
  if (at < count) y[at] = (x[at] * rsqrtf(variance[plane] + 1e-6f) * gamma[c] + beta[c]) / (1 + expf(-v[c] * x[at]));
}

torch::Tensor evonorm(torch::Tensor x, torch::Tensor var, std::vector<torch::Tensor> weights) {
  auto y = torch::empty_like(x);
  finish<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), var.data_ptr<float>(), weights[0].data_ptr<float>(),
                                           weights[1].data_ptr<float>(), weights[2].data_ptr<float>(),
                                           y.data_ptr<float>(), x.numel(), x.size(2) * x.size(3), x.size(1));
  return y;
}
"""

kernels = load_inline(
    name="evonorm",
    cpp_sources="torch::Tensor evonorm(torch::Tensor x, torch::Tensor var, std::vector<torch::Tensor> weights);",
    cuda_sources=CUDA,
    functions=["evonorm"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor, use_b0: bool = False) -> None:
        super().__init__()
        self.weights = (gamma, beta, v)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return kernels.evonorm(x, x.var(dim=(2, 3), correction=0), list(self.weights))
