"""One thread a row, so neighbouring threads read far apart."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void multiply(const int* starts, const int* columns, const float* values, const float* x, float* y,
                         int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int entry = starts[row]; entry < starts[row + 1]; ++entry) sum += values[entry] * x[columns[entry]];
  y[row] = sum;
}

torch::Tensor spmv(std::vector<torch::Tensor> csr, torch::Tensor x) {
  const int rows = csr[0].numel() - 1;
  auto y = torch::empty({rows}, x.options());
  multiply<<<(rows + 255) / 256, 256>>>(
      csr[0].data_ptr<int>(), csr[1].data_ptr<int>(), csr[2].data_ptr<float>(), x.data_ptr<float>(),
      y.data_ptr<float>(), rows);
  return y;
}
"""

kernels = load_inline(
    name="spmv",
    cpp_sources="torch::Tensor spmv(std::vector<torch::Tensor> csr, torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["spmv"],
)


class ModelNew(torch.nn.Module):
    def forward(
        self, starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
    ) -> torch.Tensor:
        return kernels.spmv([starts, columns, values], x)
